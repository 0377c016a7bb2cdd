// A job that has not ended: its words as they come, and what it is doing or waiting for.

import { path, post } from "../core/api.js";
import { h, redraw } from "../core/dom.js";
import { form } from "../core/parts.js";
import { t } from "../core/words.js";
import { seesTools, toolMark } from "./answer.js";

export const confirmations = (job) => job.approvals.filter(({ approver }) => approver === "user");

/** Returns the element, and `draw`, which brings it up to date. Only the thread's `owner` gets buttons. */
export function progress(thread, id, owner) {
  const [words, tools] = [h("p.verbatim", { "aria-live": "off" }), h("div.meta")];
  const [label, meter] = [h("span"), h("progress", { "aria-label": t("Progress") })];
  const cancel = h("button.quiet", { hidden: !owner });
  const doing = h("div.doing", label, meter, cancel);
  const stop = form("form", () => post(path`v1/jobs/${id}/cancel`).then(thread.refresh), doing);

  function draw() {
    const [job, live] = [thread.jobs.get(id), thread.live.get(id)];
    const calls = seesTools() ? [...(live?.calls.values() ?? [])] : [];
    const running = calls.filter(({ status }) => status === "running");
    const paused = job.status === "needs_approval" || job.status === "needs_input";
    const said = live?.text ?? "";
    const isKept = thread.messages.some(({ job_id, interim, text }) => job_id === id && interim && text.trim() === said.trim());
    write(words, paused || isKept ? "" : said);
    write(label, activity(job, live, running, owner));
    write(cancel, paused ? t("Withdraw") : t("Stop"));
    doing.classList.toggle("paused", paused || Boolean(live?.delay));
    meter.hidden = !live?.progress;
    meter.value = live?.progress?.fraction ?? 0;
    redraw(
      tools,
      calls.filter((call) => !running.includes(call)).map((call) => [call, () => toolMark(call)]),
    );
  }
  return { node: h("div.said", words, tools, stop), draw };
}

function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function activity(job, live, running, owner) {
  if (confirmations(job).length) return owner ? t("Waiting for you") : t("Waiting for the customer to confirm");
  if (job.status === "needs_approval") return t("Waiting for staff to approve");
  if (job.status === "needs_input") return owner ? t("Waiting for you") : t("Needs input");
  if (live?.delay) return t("The assistant is delayed. Your message is kept, and the answer will come here.");
  const step = [seesTools() && live?.progress?.name, live?.progress?.note].filter(Boolean).join(": ");
  if (step) return step;
  if (running.length) return t("Running {tool}", { tool: running.map(({ name }) => name).join(", ") });
  return t("Working on it");
}
