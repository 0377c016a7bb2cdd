// The jobs view: every request, and what came of it.

import { get, may, path, unlessMissing } from "../core/api.js";
import { h } from "../core/dom.js";
import { bar, filters, pagedList, place, row, split } from "../core/panes.js";
import { badge, empty, stateOptions, time } from "../core/parts.js";
import { t } from "../core/words.js";
import { jobDetail } from "./job.js";
import { PAGE, dayBoxes, nameBox, withInstants } from "./narrowing.js";

const OPEN = ["queued", "running", "waiting", "needs_approval", "needs_input"];
const STATUSES = [...OPEN, "done", "handed_off", "failed", "cancelled"];

export function jobs(signal) {
  const anyStatus = h("option", { value: "" }, t("Any status"));
  const narrowed = filters(
    () => list.restart(),
    nameBox("id", t("Job ID"), "input.wide"),
    h(may("staff") ? "select" : "select.wide", { name: "status", "aria-label": t("Status") }, anyStatus, stateOptions(STATUSES)),
    may("staff") && nameBox("user", t("User")),
    nameBox("tool", t("Tool")),
    nameBox("graphs", t("Graph")),
    dayBoxes(),
  );
  const list = pagedList(signal, {
    async load(before) {
      const { id, ...rest } = withInstants(narrowed.values());
      const found = await (id ? withId(id) : get("v1/jobs", { ...rest, before, limit: PAGE + 1 }));
      const items = found
        .slice(0, PAGE)
        .map(({ job_id, text, graph, status, user, created }) => ({ job_id, text: text || graph, status, user, created }));
      return { items, next: found.length > PAGE && items.at(-1).job_id };
    },
    build: ({ job_id: id, text, status, user, created }) =>
      row(place("jobs", { id }), text, badge(status), h("span.clip", user), time(created)),
    nothing: () => empty("jobs", t("No jobs found"), t("Each message to the desk is a job. Names must match exactly.")),
  });
  return split([bar(t("Jobs")), narrowed.node, list.nodes], ({ id }, shown) =>
    id
      ? jobDetail(id, shown, { changed: list.refresh })
      : empty("jobs", t("Jobs"), t("Choose one to see its model and tool calls.")),
  );
}

/** The id may come inside a pasted sentence, or as part of a call's. It overrides the other filters. */
async function withId(typed) {
  const [id] = typed.normalize("NFKC").toLowerCase().match(/[0-9a-f]{20}/) ?? [];
  const job = id && (await get(path`v1/jobs/${id}`).catch(unlessMissing));
  return job ? [job] : [];
}
