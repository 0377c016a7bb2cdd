// Small pieces that every view uses.

import { h, redrawOne } from "./dom.js";
import { icon } from "./icons.js";
import { STATES, fromNow, fullTime, shortTime, stateName } from "./words.js";

export const pill = (text, tone) => h(tone ? `span.badge.${tone}` : "span.badge", text);
export const badge = (state) => pill(stateName(state), STATES[state]?.[1]);
export const field = (label, control) => h("label", label, control);
export const more = (label, ...content) => h("details.more", h("summary", label), content);
export const section = (title, ...content) => h("section.stack", h("h3.label", title), content);
export const stateOptions = (states) => states.map((value) => h("option", { value }, stateName(value)));

export function empty(name, title, text, ...rest) {
  return h("div.empty", icon(name), h("strong", title), h("p", text), rest);
}

export function time(iso, format = shortTime) {
  const date = new Date(iso);
  return iso && h("time", { datetime: iso, title: fullTime(date) }, format(date));
}

/** An age or a deadline, which keeps itself current. */
export function relativeTime(iso) {
  const node = time(iso, fromNow);
  node?.classList.add("relative");
  return node;
}

setInterval(() => {
  for (const node of document.querySelectorAll("time.relative")) node.textContent = fromNow(new Date(node.dateTime));
}, 30_000);

export const isNested = (value) => typeof value === "object" && value !== null && !JSON.isRawJSON?.(value);
export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

/** Names and values, leaving out those that are not there. A value is an element or any JSON. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value != null);
  return h(
    "dl.facts",
    given.map(([name, value]) => [h("dt", name), h("dd", shown(value))]),
  );
}

function shown(value) {
  if (value instanceof Node) return value;
  if (Array.isArray(value) && !value.some(isNested)) return value.map(asText).join(", ") || "[]";
  if (!isNested(value)) return asText(value);
  return h("pre", { tabindex: 0 }, asText(value));
}

export function table(columns, rows) {
  const head = h(
    "thead",
    h(
      "tr",
      columns.map((name) => h("th", name)),
    ),
  );
  return framed(
    h(
      "table",
      head,
      h(
        "tbody",
        rows.map((row) =>
          h(
            "tr",
            row.map((cell) => h("td", cell)),
          ),
        ),
      ),
    ),
  );
}

/** A table in a box that scrolls, with its columns of figures set to the right. */
export function framed(node) {
  const [head, ...rows] = node.rows;
  for (const { cellIndex } of head.cells) {
    const column = rows.map((row) => row.cells[cellIndex]);
    if (column.every((cell) => /^([-+]?[$€£¥]?\d[\d,.]*%?)?$/.test(cell.textContent))) {
      for (const cell of [head.cells[cellIndex], ...column]) cell.classList.add("number");
    }
  }
  return h("div.table", { tabindex: 0 }, node);
}

const SECOND_CLICK_MS = 1000;
let lastClick = {};

/** Once a form has been sent, another may slide under the pointer. The second click of two was not meant for it. */
function ignoreStrayClick(event) {
  if (!event.detail || !event.target.closest("button")) return;
  const { form, x, y, until } = lastClick;
  const isStray = form !== event.currentTarget && Date.now() < until && Math.hypot(event.x - x, event.y - y) < 8;
  if (isStray) event.preventDefault();
  else lastClick = { form: event.currentTarget, x: event.x, y: event.y, until: Date.now() + SECOND_CLICK_MS };
}

/** A form whose `submit(value of the button)` runs once at a time, and that shows why it was refused. */
export function form(name, submit, ...content) {
  const error = h("p.error", { role: "alert" });
  const node = h(name, { onclick: ignoreStrayClick }, content, error);
  // Not `disabled`, which would drop the keyboard's focus.
  const mark = (state) => node.querySelectorAll("button").forEach((button) => (button.ariaDisabled = state));
  let busy = false;
  node.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    error.textContent = "";
    mark("true");
    try {
      await submit(event.submitter?.value);
    } catch (refusal) {
      error.textContent = refusal.message;
    }
    if (lastClick.form === node) lastClick.until = Date.now() + SECOND_CLICK_MS;
    busy = false;
    mark(null);
  });
  return node;
}

/**
 * A line for what came of an action, or what a colleague did first. Unlike a toast it stays, and unlike a form's
 * error it outlives the form. `tell(text, tone)` replaces it, and `tell()` clears it.
 */
export function notice() {
  const node = h("div", { role: "status" });
  const tell = (text, tone = "warn") => redrawOne(node, text && [text, tone], () => h(`p.note.${tone}`, text));
  return { node, tell };
}

export const toasts = h("p.toast", { role: "status" });
let fading;

export function toast(text) {
  toasts.textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => (toasts.textContent = ""), 3000);
}
