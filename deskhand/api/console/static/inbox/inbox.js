// The inbox view: all that waits for a person in one list, and stepping through it.

import { h } from "../core/dom.js";
import { places } from "../core/memory.js";
import { bar, drawRows, filters, place, split } from "../core/panes.js";
import { empty } from "../core/parts.js";
import { watch } from "../core/watch.js";
import { t } from "../core/words.js";
import { jobDetail } from "../records/job.js";
import { approval } from "./approval.js";
import { handOff } from "./hand-off.js";
import { keyHelp, listenToKeys } from "./keys.js";
import { expiresSoon, itemRow, placeOf } from "./rows.js";
import { unknownOutcome } from "./unknown.js";
import { PAGE, readInbox, waiting } from "./waiting.js";

const MOST = 1000;
const KEPT_LIMIT = "inbox limit";
const KINDS = {
  "": t("Any kind"),
  approval: t("Approvals"),
  hand_off: t("Hand-offs"),
  unknown: t("Unknown outcomes"),
  interrupt: t("Interrupts"),
  pending: t("Waiting for others"),
};
const HOLDERS = { "": t("Anyone"), nobody: t("Not taken"), me: t("Held by me"), others: t("Held by others") };

export function inbox(signal) {
  const rows = h("div.rows");
  const showMore = h("button.quiet.show-more", { hidden: true, onclick: () => readUpTo(limit + PAGE) }, t("Show more"));
  const cut = h("p.meta.show-more", { hidden: true }, t("There are more. Search for them, or decide these first."));
  const narrowed = filters(() => readUpTo(PAGE), searchBox(), choice("kind", t("Kind"), KINDS), choice("holder", t("Holder"), HOLDERS));
  let limit = places.get(KEPT_LIMIT) ?? PAGE;
  /** The addresses of the rows: as they are, and as they were when the open item was last among them. */
  let [listed, around] = [[], []];

  const { refresh, fault } = watch(signal, async () => {
    const asked = narrowed.values();
    const { items, more } = await readInbox({ ...asked, limit });
    const isNarrowed = Object.values(asked).some(Boolean);
    const shown = items.map((item) => ({ ...item, isUrgent: expiresSoon(item) }));
    drawRows(rows, shown, itemRow, isNarrowed ? noMatch : allClear, isNarrowed);
    showMore.hidden = !more || limit === MOST;
    cut.hidden = !more || limit < MOST;
    listed = items.map(placeOf);
    noteOrder();
  });

  function readUpTo(wanted) {
    limit = Math.min(MOST, wanted);
    places.set(KEPT_LIMIT, limit);
    return refresh();
  }

  function noteOrder() {
    if (listed.includes(location.hash)) around = listed;
  }

  /** Open the next row that is still there, or with -1 the previous. Past the end, an item that is done leads to the first. */
  async function step(by) {
    if (by > 0 && listed.at(-1) === location.hash && !showMore.hidden) await readUpTo(limit + PAGE);
    const order = by > 0 ? around : around.toReversed();
    const beyond = order.includes(location.hash) ? order.slice(order.indexOf(location.hash) + 1) : [];
    const fallback = listed.includes(location.hash) ? location.hash : (listed[0] ?? place("inbox"));
    location.hash = beyond.find((address) => listed.includes(address)) ?? fallback;
  }

  const view = split([bar(t("Inbox")), narrowed.node, h("div.scroll", fault, rows, showMore, cut)], (query, shown) => {
    noteOrder();
    const next = h("button", { onclick: () => step(1), "aria-keyshortcuts": "J" }, t("Next item"));
    function changed({ isDone } = {}) {
      if (isDone && !shown.aborted) next.focus();
      waiting.refresh();
      return refresh();
    }
    return detail(query, shown, { next, changed });
  });
  listenToKeys(view.node, signal, { next: () => step(1), previous: () => step(-1) });

  function show(query, shown) {
    view.show(query, shown);
    rows.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }
  return { node: view.node, show };
}

const allClear = () => empty("check", t("All clear"), t("Nothing is waiting for a person."));
const noMatch = () => empty("inbox", t("Nothing matches"), t("Other items may be waiting. Clear the search and the filters."));

function searchBox() {
  const label = t("Search the inbox");
  return h("input.wide", { name: "query", type: "search", placeholder: label, "aria-label": label });
}

function choice(name, label, options) {
  return h(
    "select",
    { name, "aria-label": label },
    Object.entries(options).map(([value, text]) => h("option", { value }, text)),
  );
}

/** `list` has `next`, a button for the item's bar, and `changed({isDone})`, which is called after each action. */
function detail(query, signal, list) {
  if (query.approval) return approval(query.approval, signal, list);
  if (query.call) return unknownOutcome(query.call, signal, list);
  if (query.job) return jobDetail(query.job, signal, list);
  if (query.thread && query.user) return handOff({ thread: query.thread, user: query.user }, signal, list);
  const text = t("Approvals, hand-offs, interrupts and unknown outcomes come here. Choose one to decide it.");
  return empty("inbox", t("Inbox"), text, keyHelp());
}
