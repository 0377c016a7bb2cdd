// What the user is asked to confirm. Once decided, the card keeps its place and size, so no other slides under the pointer.

import { path, post, visitor } from "../core/api.js";
import { h } from "../core/dom.js";
import { facts, form, pill } from "../core/parts.js";
import { stateName, t } from "../core/words.js";

const VERDICTS = { approved: [t("Confirmed"), "good"], rejected: [t("Declined")] };

export function confirmationCard(thread, { text, confirmation: { id, arguments: given, verdict } }) {
  const question = [h("h3.label", t("Shall I go ahead?")), h("p.lead", text), !visitor.token && facts(Object.entries(given))];
  if (verdict) return h("div.card.decided", question, h("div.actions", pill(...(VERDICTS[verdict] ?? [stateName(verdict)]))));
  return form(
    "form.card",
    (choice) => post(path`v1/approvals/${id}/${choice}`).finally(thread.refresh),
    question,
    h(
      "div.actions",
      h("button.primary", { value: "approve" }, t("Confirm")),
      h("button", { value: "reject" }, t("Decline")),
    ),
  );
}
