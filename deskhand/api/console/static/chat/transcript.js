// What has been said on a thread, as its owner or as staff see it.

import { ended } from "../core/api.js";
import { h, redraw } from "../core/dom.js";
import { SPEAKERS, t } from "../core/words.js";
import { footer, hasOutcome, outcome } from "./answer.js";
import { confirmationCard } from "./confirmation.js";
import { sentFiles } from "./files.js";
import { markdown } from "./markdown.js";
import { confirmations, progress } from "./progress.js";

export function transcript(thread, { owner }) {
  const node = h("div.transcript", { role: "log", "aria-label": t("Conversation") });
  let running = new Map();

  function said(role, ...content) {
    const own = role === (owner ? "user" : "staff");
    const name = role === "user" ? !owner && thread.address.user : SPEAKERS[role];
    return h(`div.said.${role}${own ? ".own" : ""}`, name && h("span.label", name), content);
  }

  function* entries() {
    const { messages, jobs, earlier } = thread;
    if (earlier) yield ["earlier", () => h("button.quiet", { onclick: () => thread.showEarlier() }, t("Show earlier"))];
    const lastOf = new Map(messages.map((message) => [message.job_id, message]));
    for (const [at, message] of messages.entries()) {
      const { role, text, job_id, files, interim, confirmation } = message;
      const job = lastOf.get(job_id) === message && jobs.get(job_id);
      // An answer is drawn with its files, and a question to the owner as its cards. Staff read the question.
      const drawnElsewhere = interim
        ? !owner && confirmation?.verdict === null
        : job && role === "assistant" && (ended(job) || (owner && confirmations(job).length > 0));
      const words = () => (role === "assistant" ? markdown(text) : h("p.bubble", text));
      const build = () => said(role, sentFiles(thread, files), confirmation ? confirmationCard(thread, message) : words());
      if (!drawnElsewhere) yield [[role === "assistant" && !interim ? job_id : earlier + at, message], build];
      if (job && ended(job) && hasOutcome(job)) yield [job_id, () => said("assistant", outcome(job), footer(job))];
    }
    for (const [id, { node }] of running) yield [["running", id], () => node];
  }

  const drawRunning = () => running.forEach(({ draw }) => draw());
  thread.addEventListener("live", drawRunning);
  thread.addEventListener("change", () => {
    const open = [...thread.jobs.values()].filter((job) => !ended(job));
    running = new Map(open.map(({ job_id: id }) => [id, running.get(id) ?? progress(thread, id, owner)]));
    drawRunning();
    redraw(node, [...entries()]);
  });
  return node;
}
