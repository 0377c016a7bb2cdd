// The inbox view: unknown outcomes, approvals and hand-offs in one list.

import { h } from "../core/dom.js";
import { bar, drawRows, place, row, split } from "../core/panes.js";
import { badge, empty, pill, time, toast } from "../core/parts.js";
import { t } from "../core/words.js";
import { approval } from "./approval.js";
import { handOff } from "./hand-off.js";
import { unknownOutcome } from "./unknown.js";
import { waiting } from "./waiting.js";

export function inbox(signal) {
  const rows = h("div.rows");
  const readMore = h("button.quiet", { hidden: true, onclick: waiting.readMore }, t("Show more"));
  const nothing = () => empty("check", t("All clear"), t("Nothing is waiting for a person."));
  waiting.follow(signal, () => {
    drawRows(rows, waiting.items, itemRow, nothing);
    readMore.hidden = !waiting.hasMore();
  });
  return split([bar(t("Inbox")), h("div.scroll", waiting.fault, rows, readMore)], detail);
}

function itemRow({ call, approval, thread }) {
  if (call) return row(place("inbox", { call: call.id }), call.name, badge("unknown"));
  if (approval) {
    const { id, summary, tool, user } = approval;
    return row(place("inbox", { approval: id }), summary || tool, pill(t("Approval"), "warn"), h("span.clip", user));
  }
  const { user, holder, summary, since } = thread;
  return row(
    place("inbox", { user, thread: thread.thread }),
    summary ?? t("Conversation with {user}", { user }),
    holder ? pill(t("Taken over")) : pill(t("Hand-off"), "good"),
    h("span.clip", holder ? `${user} · ${holder}` : user),
    time(since),
  );
}

function detail(query, signal) {
  function finish(what) {
    toast(what);
    waiting.refresh();
    if (!signal.aborted) location.hash = place("inbox");
  }
  if (query.approval) return approval(query.approval, signal);
  if (query.call) return unknownOutcome(query.call, signal, finish);
  if (query.thread && query.user) return handOff({ thread: query.thread, user: query.user }, signal, finish);
  return empty("inbox", t("Inbox"), t("Approvals, hand-offs and unknown outcomes come here. Choose one to decide it."));
}
