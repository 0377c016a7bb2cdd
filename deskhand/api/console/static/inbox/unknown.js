// Settling a write that was cut off, so that nobody knows whether it happened.

import { get, jobOf, path, post } from "../core/api.js";
import { h, redrawOne } from "../core/dom.js";
import { detailBar, place, sheet } from "../core/panes.js";
import { facts, form, notice, time } from "../core/parts.js";
import { watch } from "../core/watch.js";
import { fullTime, t } from "../core/words.js";

export function unknownOutcome(id, signal, { next, changed }) {
  const [card, outcome] = [h("div"), notice()];
  const { refresh, fault } = watch(signal, async () => {
    const call = await get(path`v1/calls/${id}`);
    redrawOne(card, call, () => (call.status === "unknown" ? question(call, settle) : settled(call)));
  });

  async function settle(happened) {
    await post(path`v1/unsettled/${id}/settle`, { happened: happened === "yes" }).catch((error) => {
      if (error.status !== 409) throw error;
      outcome.tell(t("Your decision came too late, and did not count."), "bad");
    });
    await Promise.all([refresh(), changed({ isDone: true })]);
  }
  return [detailBar(t("Unknown outcome"), next), sheet(fault, outcome.node, card)];
}

function about(call) {
  const { id, user, thread } = call;
  return [
    facts([
      [t("User"), user],
      [t("Started"), time(call.began, fullTime)],
      [t("Request"), call.text || null],
      ...Object.entries(call.arguments),
      [t("Part of"), call.part_of && facts([[t("Tool"), call.part_of.name], ...Object.entries(call.part_of.arguments)])],
      [t("Idempotency key"), h("code", id)],
      [t("Error"), call.error],
      [t("Late result"), call.result],
    ]),
    h(
      "div.meta",
      h("a", { href: place("inbox", { user, thread }) }, t("Open conversation")),
      h("a", { href: place("jobs", { id: jobOf(id) }) }, t("Timeline")),
    ),
  ];
}

function question(call, settle) {
  return form(
    "form.card",
    settle,
    h("p.lead", t("Did {tool} go through for {user}?", { tool: call.name, user: call.user })),
    h(
      "p.muted",
      t("The call was cut off. Look in the system that it writes to. Until you answer, this user cannot use the tool."),
    ),
    about(call),
    h(
      "div.actions",
      h("button", { value: "yes" }, t("It happened")),
      h("button", { value: "no" }, t("It did not happen")),
    ),
  );
}

function settled(call) {
  const names = { by: call.settled?.by, tool: call.name };
  const said = call.settled?.happened ? t("{by} says that {tool} went through.", names) : t("{by} says that {tool} did not go through.", names);
  return h("div.card", h("p.lead", call.settled ? said : t("This no longer waits for a decision.")), about(call));
}
