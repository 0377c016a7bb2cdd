// Someone else's conversation: taking it over, replying and releasing it.

import { composer } from "../chat/composer.js";
import { Thread } from "../chat/thread.js";
import { transcript } from "../chat/transcript.js";
import { get, me, post } from "../core/api.js";
import { h, redrawOne } from "../core/dom.js";
import { detailBar, place } from "../core/panes.js";
import { empty, form, notice } from "../core/parts.js";
import { onTick } from "../core/watch.js";
import { t } from "../core/words.js";

/** `changed({isDone})` is called after each action, and `next` is a button for the bar. */
export function handOff(address, signal, { next, changed = () => {} } = {}) {
  const thread = new Thread(address, signal);
  const [reason, controls, told] = [h("div.reason"), h("div"), notice()];
  const box = composer(t("Reply to {user}", address), reply, { address });
  const words = box.node.querySelector("textarea");
  box.node.hidden = true;
  let before;

  async function reply(message) {
    await post("v1/thread/reply", { ...address, ...message }).finally(thread.refresh);
    changed();
  }

  async function act(action) {
    try {
      await post(`v1/thread/${action}`, address);
    } catch (error) {
      if (error.status !== 409) throw error;
    }
    await thread.refresh();
    const { holder } = thread.about ?? {};
    if (action === "finish") told.tell(t("You have finished this hand-off."), "good");
    if (action === "take-over" && holder === me.user) words.focus();
    else if (action === "take-over" && holder) told.tell(t("{holder} took this over first.", { holder }), "bad");
    await changed({ isDone: holder !== me.user });
  }

  thread.addEventListener("change", () => {
    const { holder, since, summary, ticket, released_by } = thread.about ?? {};
    if (before?.since && !since) told.tell(...released(released_by));
    else if (before?.holder === me.user && holder && holder !== me.user) told.tell(t("{holder} has taken this over from you.", { holder }));
    else if (since && (!before?.since || holder === me.user)) told.tell();
    before = thread.about;
    // A reply that is half written stays in sight.
    box.node.hidden = holder !== me.user && !words.value;
    redrawOne(reason, summary && [summary, ticket], () => h("p.verbatim", ticketLink(ticket), " ", summary));
    redrawOne(controls, [Boolean(thread.about), holder, since, ticket], () =>
      thread.about
        ? form("form.stack", act, holding(holder, since, ticket))
        : empty("chat", t("No such conversation"), t("It may have passed its retention time.")),
    );
  });
  // No event tells of the end of a hand-off that nobody held, nor who holds it now.
  onTick(signal, async () => {
    if (document.hidden) return;
    const about = await get("v1/thread", address).catch(() => null);
    if (!about || JSON.stringify(about) !== JSON.stringify(thread.about)) thread.refresh();
  });

  const said = h("div.sheet", transcript(thread, { owner: false }));
  return [
    detailBar(t("Conversation with {user}", address), next),
    reason,
    h("div.scroll.latest", { tabindex: 0, role: "group", "aria-label": t("Conversation") }, said),
    h("div.sheet.dock", thread.fault, told.node, controls, box.node),
  ];
}

function released(by) {
  if (by === me.user) return [t("You have released this to the assistant."), "good"];
  return [by ? t("{by} has released this to the assistant.", { by }) : t("This hand-off has ended, and the assistant answers again.")];
}

/** A project's own hand-off may give the id of a ticket in another system. */
function ticketLink(id) {
  return /^TKT-\d+$/.test(id) ? h("a", { href: place("tickets", { id }) }, id) : h("strong", id);
}

function holding(holder, since, ticket) {
  const state = !holder
    ? t("The assistant answers until you take over.")
    : holder === me.user
      ? t("You hold this conversation. The assistant is silent.")
      : t("{holder} holds this conversation.", { holder });
  return h(
    "div.actions",
    !holder && h("button.primary", { value: "take-over" }, t("Take over")),
    since && h("button", { value: "release" }, t("Release")),
    ticket && h("button", { value: "finish" }, t("Finish and resolve the ticket")),
    h("span.meta", state),
  );
}
