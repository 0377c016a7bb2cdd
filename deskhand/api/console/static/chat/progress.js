// A job that has not ended: its words as they come, what it is doing, and what it asks the user to confirm.

import { path, post, visitor } from "../core/api.js";
import { h, redraw } from "../core/dom.js";
import { facts, form } from "../core/parts.js";
import { t } from "../core/words.js";
import { toolMark } from "./answer.js";

export const confirmations = (job) => job.approvals.filter(({ approver }) => approver === "user");

/** Returns the element, and `draw`, which brings it up to date. Only the thread's `owner` gets buttons. */
export function progress(thread, id, owner) {
  const [words, tools, asks] = [h("p.verbatim", { "aria-live": "off" }), h("div.meta"), h("div.stack")];
  const [label, meter] = [h("span"), h("progress", { "aria-label": t("Progress") })];
  const cancel = h("button.quiet", { hidden: !owner });
  const doing = h("div.doing", label, meter, cancel);
  const stop = form("form", () => post(path`v1/jobs/${id}/cancel`).then(thread.refresh), doing);

  function draw() {
    const [job, live] = [thread.jobs.get(id), thread.live.get(id)];
    // A visitor of another site is shown no tool's name.
    const calls = visitor.token ? [] : [...(live?.calls.values() ?? [])];
    const running = calls.filter(({ status }) => status === "running");
    const paused = job.status === "needs_approval" || job.status === "needs_input";
    write(words, paused ? "" : (live?.text ?? ""));
    write(label, activity(job, live, running, owner));
    write(cancel, paused ? t("Withdraw") : t("Stop"));
    doing.classList.toggle("paused", paused);
    meter.hidden = !live?.progress;
    meter.value = live?.progress?.fraction ?? 0;
    redraw(
      tools,
      calls.filter((call) => !running.includes(call)).map((call) => [call, () => toolMark(call)]),
    );
    redraw(asks, owner ? confirmations(job).map((each) => [each, () => confirmation(thread, each)]) : []);
  }
  return { node: h("div.said", words, tools, asks, stop), draw };
}

function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function activity(job, live, running, owner) {
  if (confirmations(job).length) return owner ? t("Waiting for you") : t("Waiting for the customer to confirm");
  if (job.status === "needs_approval") return t("Waiting for staff to approve");
  if (job.status === "needs_input") return owner ? t("Waiting for you") : t("Needs input");
  if (live?.progress && !visitor.token) return [live.progress.name, live.progress.note].filter(Boolean).join(": ");
  if (running.length) return t("Running {tool}", { tool: running.map(({ name }) => name).join(", ") });
  return t("Working on it");
}

function confirmation(thread, { id, summary, arguments: given }) {
  return form(
    "form.card",
    (verdict) => post(path`v1/approvals/${id}/${verdict}`).then(thread.refresh),
    h("h3.label", t("Shall I go ahead?")),
    h("p.lead", summary),
    !visitor.token && facts(Object.entries(given)),
    h(
      "div.actions",
      h("button.primary", { value: "approve" }, t("Confirm")),
      h("button", { value: "reject" }, t("Decline")),
    ),
  );
}
