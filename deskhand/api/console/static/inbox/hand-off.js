// Someone else's conversation: taking it over, replying and releasing it.

import { composer } from "../chat/composer.js";
import { Thread } from "../chat/thread.js";
import { transcript } from "../chat/transcript.js";
import { me, post } from "../core/api.js";
import { h, redrawOne } from "../core/dom.js";
import { detailBar, place } from "../core/panes.js";
import { empty, form } from "../core/parts.js";
import { t } from "../core/words.js";
import { waiting } from "./waiting.js";

export function handOff(address, signal, finish) {
  const thread = new Thread(address, signal);
  const [reason, controls] = [h("div.reason"), h("div")];
  const reply = (message) => post("v1/thread/reply", { ...address, ...message }).then(thread.refresh);
  const box = composer(t("Reply to {user}", address), reply, { address });
  box.node.hidden = true;

  async function act(action) {
    await post(`v1/thread/${action}`, address);
    if (action === "release") return finish(t("Released to the assistant"));
    if (action === "finish") return finish(t("Finished"));
    waiting.refresh();
    await thread.refresh();
    box.node.querySelector("textarea").focus();
  }

  thread.addEventListener("change", () => {
    const { holder, since, summary, ticket } = thread.about ?? {};
    box.node.hidden = holder !== me.user;
    redrawOne(reason, summary && [summary, ticket], () => h("p.verbatim", ticketLink(ticket), " ", summary));
    redrawOne(controls, [Boolean(thread.about), holder, since, ticket], () =>
      thread.about
        ? form("form.stack", act, holding(holder, since, ticket))
        : empty("chat", t("No such conversation"), t("It may have passed its retention time.")),
    );
  });

  return [
    detailBar(t("Conversation with {user}", address)),
    reason,
    h("div.scroll.latest", h("div.sheet", thread.fault, transcript(thread, { owner: false }))),
    h("div.sheet.dock", controls, box.node),
  ];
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
