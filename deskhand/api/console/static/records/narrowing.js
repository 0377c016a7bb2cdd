// The controls that go in `filters`, and paging a list by its last item.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { field } from "../core/parts.js";
import { t } from "../core/words.js";

export const PAGE = 25;

export const searchBox = (label) => h("input.wide", { name: "query", type: "search", placeholder: label, "aria-label": label });

export const nameBox = (name, label, tag = "input") => h(tag, { name, placeholder: label, "aria-label": label, autocapitalize: "off" });

/** `options` has each value's label. */
export function choice(name, label, options, tag = "select.wide") {
  const listed = Object.entries(options).map(([value, text]) => h("option", { value }, text));
  return h(tag, { name, "aria-label": label }, listed);
}

export function dayBoxes() {
  const day = (name, label) => field(label, h("input", { name, type: "date", max: "9999-12-30" }));
  return [day("since", t("From")), day("until", t("To"))];
}

/** The filters' values, with the days as instants in the browser's zone. */
export function withInstants({ since, until, ...rest }) {
  const instant = (day, clock) => day && new Date(`${day}T${clock}`).toISOString();
  return { ...rest, since: instant(since, "00:00"), until: instant(until, "24:00") };
}

/** A page for `pagedList`, from a route whose `before` is the `cursor` field of the previous page's last item. */
export async function pageOf(address, query, cursor) {
  const found = await get(address, { ...query, limit: PAGE + 1 });
  return { items: found.slice(0, PAGE), next: found.length > PAGE && found[PAGE - 1][cursor] };
}
