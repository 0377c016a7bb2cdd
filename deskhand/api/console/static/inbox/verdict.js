// Who decided what on a call, and what came of it.

import { h } from "../core/dom.js";
import { asText, badge, facts, time } from "../core/parts.js";
import { fullTime, t } from "../core/words.js";

const ENDINGS = ["ok", "error", "rejected", "withdrawn", "expired", "unknown", "put_off"];

export const hasEnded = (call) => ENDINGS.includes(call.status);

export function decisionText({ verdict, by, arguments: changes }) {
  const who = { by: by || t("the customer") };
  if (verdict === "rejected") return t("Rejected by {by}.", who);
  if (verdict === "expired") return t("It expired before anyone decided.");
  if (verdict === "withdrawn") return t("The request was withdrawn.");
  if (verdict === "replied") return t("The customer has answered in words.");
  if (!changes) return t("Approved by {by}.", who);
  const listed = Object.entries(changes).map(([name, value]) => `${name} = ${asText(value)}`);
  return t("Approved by {by}, with changes: {changes}.", { ...who, changes: listed.join(", ") });
}

/** A call that no longer waits for a decision. */
export function decided(call) {
  const { name, user, summary, decision, status } = call;
  return h(
    "div.card",
    h("div.meta", h("code", name), t("for {user}", { user }), badge(hasEnded(call) ? status : "running")),
    h("p.lead", decision ? decisionText(decision) : t("This no longer waits for a decision.")),
    facts([
      [t("Request"), summary],
      [t("Decided"), time(call.decided, fullTime)],
      [t("Reason"), decision?.reason || null],
      ...Object.entries(call.arguments),
      [t("Error"), status === "rejected" && decision?.verdict === "rejected" ? null : call.error],
      [t("Result"), call.result],
    ]),
  );
}
