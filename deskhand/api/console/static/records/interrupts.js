// What a graph has asked with `interrupt()`, and answering it.

import { parse } from "../core/api.js";
import { h } from "../core/dom.js";
import { draft } from "../core/drafts.js";
import { asText, field, form } from "../core/parts.js";
import { t } from "../core/words.js";

/** `resume(body)` sends the answer. */
export function interruptCard(job, { id, value }, resume) {
  const asked = typeof value === "string" ? h("p.lead", value) : h("pre", { tabindex: 0 }, asText(value));
  if (id.startsWith("breakpoint-")) {
    const goOn = h("div.actions", h("button.primary", t("Continue")));
    return form("form.card", () => resume({ interrupt: id }), h("h3.label", t("Stopped at a breakpoint")), asked, goOn);
  }

  const answer = h("textarea.tall", { required: true });
  const format = h("select", h("option", { value: "text" }, t("text")), h("option", { value: "json" }, "JSON"));
  const kept = draft(`answer ${job.job_id} ${id}`, answer);
  draft(`format ${job.job_id} ${id}`, format);
  const send = (text, key) => resume({ interrupt: id, key, value: format.value === "json" ? asJson(text) : text });
  return form(
    "form.card.answer",
    () => kept.send(send, format.value),
    h("h3.label", t("The graph asks")),
    asked,
    field(t("Your answer"), answer),
    h("div.inline.actions", field(t("Send as"), format), h("button.primary", t("Resume"))),
    h("p.meta", t("For true, false, a number or an object, choose JSON.")),
  );
}

function asJson(text) {
  try {
    return parse(text);
  } catch {
    throw new Error(t("This is not valid JSON."));
  }
}
