// A list beside what is open. The address says which: #view?name=value.

import { withQuery } from "./api.js";
import { fill, h, redraw } from "./dom.js";
import { icon } from "./icons.js";
import { places } from "./memory.js";
import { t } from "./words.js";
import { watch } from "./watch.js";

export const place = (view, query) => withQuery(`#${view}`, query);

export function here() {
  const [, view, query] = location.hash.match(/^#?([^?]*)(.*)/);
  return { view, query: Object.fromEntries(new URLSearchParams(query)) };
}

export const bar = (title, ...rest) => h("header.bar", h("h1.clip", { tabindex: -1 }, title), rest);

export function detailBar(title, ...rest) {
  const back = h(
    "a.button.quiet.back",
    { href: place(here().view), "aria-label": t("Back to the list") },
    icon("back"),
  );
  return h("header.bar", back, h("h2.clip", { tabindex: -1 }, title), rest);
}

export const sheet = (...content) => h("div.scroll", h("div.sheet", content));

/** A view. `detail(query, signal)` gives the content of the second pane. */
export function split(list, detail) {
  const pane = h("section.pane.detail");
  const node = h("div.split", h("section.pane.list", list), pane);
  function show(query, signal) {
    node.classList.toggle("open", Object.keys(query).length > 0);
    fill(pane, detail(query, signal));
    markCurrent(node);
  }
  return { node, show };
}

function markCurrent(within) {
  for (const row of within.querySelectorAll("a.row")) row.ariaCurrent = row.hash === location.hash ? "true" : null;
}

export const row = (href, title, ...meta) => h("a.row", { href }, h("span.clip", title), h("span.meta", meta));

/** Draw a list: `build(item)` gives a row, and `nothing()` what stands in for none, which may depend on `why`. */
export function drawRows(node, items, build, nothing, why = null) {
  redraw(node, items.length ? items.map((item) => [item, () => build(item)]) : [[why, nothing]]);
  markCurrent(node);
}

/** A list that pages, and keeps its page. `load(cursor)` gives `items`, and `next` if there is another page. */
export function pagedList(signal, { load, build, nothing, polls, turns = [t("Newer"), t("Older")] }) {
  const rows = h("div.rows");
  const name = `pages ${here().view}`;
  let cursors = [undefined, ...(places.get(name) ?? [])];
  let next;
  const turn = (to) => {
    cursors = to;
    places.set(name, to.slice(1));
    next = null;
    older.ariaDisabled = true;
    scroll.scrollTop = 0;
    return refresh();
  };
  const newer = h("button.quiet", { onclick: () => cursors.length > 1 && turn(cursors.slice(0, -1)) }, turns[0]);
  const older = h("button.quiet", { onclick: () => next && turn([...cursors, next]) }, turns[1]);
  const pager = h("div.pager", { hidden: true }, newer, older);

  async function draw() {
    const asked = cursors;
    const page = await load(asked.at(-1)).catch((error) => {
      // A page that was kept may begin at something that has since been removed.
      if (error.status !== 404 || asked.length === 1) throw error;
      turn([undefined]);
    });
    if (asked !== cursors) return;
    next = page.next;
    drawRows(rows, page.items, build, nothing);
    newer.ariaDisabled = cursors.length === 1;
    older.ariaDisabled = !next;
    pager.hidden = !next && cursors.length === 1;
  }

  const { refresh, fault } = watch(signal, draw, polls);
  const scroll = h("div.scroll", fault, rows);
  return { nodes: [scroll, pager], refresh, restart: () => turn([undefined]) };
}

/** Controls that narrow a list, and keep their values. `changed` runs once typing has paused. */
export function filters(changed, ...controls) {
  let pause;
  const later = (ms) => {
    clearTimeout(pause);
    pause = setTimeout(changed, ms);
  };
  const onsubmit = (event) => {
    event.preventDefault();
    later(0);
  };
  const kept = `filters ${here().view}`;
  const oninput = () => {
    places.set(kept, values());
    later(200);
  };
  const node = h("form.filters", { role: "search", oninput, onsubmit }, controls);
  for (const [name, value] of Object.entries(places.get(kept) ?? {})) {
    const control = node.elements.namedItem(name);
    if (control) control[control.type === "checkbox" ? "checked" : "value"] = value;
  }
  const values = () => Object.fromEntries([...new FormData(node)].map(([name, value]) => [name, value.trim()]));
  return { node, values };
}
