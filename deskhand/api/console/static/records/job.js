// One job: what went in, what it waits for, each of its steps, and what came out.

import { outcome } from "../chat/answer.js";
import { sentFiles } from "../chat/files.js";
import { ended, get, may, path, post, unlessMissing } from "../core/api.js";
import { h, redraw, redrawOne } from "../core/dom.js";
import { detailBar, place, sheet } from "../core/panes.js";
import { asText, badge, facts, form, notice, section, time } from "../core/parts.js";
import { watch } from "../core/watch.js";
import { fullTime, number, t } from "../core/words.js";
import { interruptCard } from "./interrupts.js";
import { drawTimeline } from "./timeline.js";

/** `changed({isDone})` is called after each action, and `next` is a button for the bar. */
export function jobDetail(id, signal, { next, changed }) {
  const [about, waits, given, steps, result] = [h("div"), h("div.stack"), h("div"), h("div.timeline"), h("div")];
  const timeline = section(t("Timeline"), steps);
  timeline.hidden = true;
  const told = notice();
  let job, files;

  async function load() {
    // The job first: if it has ended, the trace that is read next is whole.
    job = await get(path`v1/jobs/${id}`);
    const trace = await get(path`v1/jobs/${id}/trace`);
    files ??= job.graph ? await filesSentWith(job) : [];
    drawTimeline(steps, trace);
    timeline.hidden = false;
    redrawOne(about, job, () => summary(job, cancel));
    redraw(waits, [
      ...job.interrupts.map((each) => [each, () => interruptCard(job, each, resume)]),
      ...job.approvals.map((each) => [each.id + each.approver, () => approvalNote(each)]),
    ]);
    redrawOne(given, id, () => input(job, trace[0].data.input, files));
    redrawOne(result, ended(job), () => output(job));
  }

  async function cancel() {
    const wasOpen = await post(path`v1/jobs/${id}/cancel`);
    told.tell(wasOpen ? t("You have cancelled this job.") : t("It had already ended."));
    await Promise.all([refresh(), changed({ isDone: true })]);
  }

  async function resume(body) {
    try {
      await post(path`v1/jobs/${id}/resume`, body);
      told.tell(t("Your answer was sent."), "good");
    } catch (error) {
      if (error.status !== 409) throw error;
      told.tell(t("This no longer waited, so your answer did not count."), "bad");
    }
    await refresh();
    await changed({ isDone: !job.interrupts.length });
  }

  const { refresh, fault } = watch(signal, load, () => !document.hidden && !ended(job));
  return [detailBar(t("Job"), next), sheet(fault, told.node, waits, about, given, timeline, result)];
}

const addressOf = ({ user, thread }) => ({ user, thread });

async function filesSentWith(job) {
  const messages = await get("v1/thread/messages", addressOf(job)).catch(unlessMissing);
  return (messages ?? []).filter(({ job_id }) => job_id === job.job_id).flatMap(({ files }) => files);
}

const json = (value) => h("pre", { tabindex: 0 }, asText(value));

function input(job, value, files) {
  if (value == null && !files.length) return h("div");
  return section(t("Input"), value != null && json(value), sentFiles({ address: addressOf(job) }, files));
}

function output(job) {
  const said = job.answer || job.error || job.files.length > 0 || job.sources.length > 0;
  return h(
    "div.stack",
    job.graph !== "desk" && job.output != null && section(t("Output"), json(job.output)),
    said && section(t("Answer"), h("div.said", outcome(job))),
    job.status === "failed" && h("p.meta", t("Search the workers' log for {id} to see the cause.", { id: job.job_id })),
  );
}

function approvalNote({ id, approver, summary }) {
  const who =
    approver === "user" ? t("Waiting for the customer to confirm") : t("Waiting for the role {approver}", { approver });
  const decide = may("staff") && approver !== "user" && may(approver);
  return h(
    "div.card",
    h("h3.label", who),
    h("p.verbatim", summary),
    decide && h("a", { href: place("inbox", { approval: id }) }, t("Decide it in the inbox")),
  );
}

function summary(job, cancel) {
  const { user, usage } = job;
  const tokens = { input: number(usage.input_tokens), output: number(usage.output_tokens) };
  return form(
    "form.stack",
    cancel,
    h("p.lead", job.text || job.graph),
    facts([
      [t("Status"), badge(job.status)],
      [t("User"), user],
      [t("Sent"), time(job.created, fullTime)],
      [t("Graph"), job.graph === "desk" ? null : job.graph],
      [t("Agent"), job.agent],
      [t("Model"), job.model],
      [t("Tokens"), usage.input_tokens ? t("{input} in, {output} out", tokens) : null],
      ["ID", h("code", job.job_id)],
    ]),
    h(
      "div.actions",
      may("staff") && h("a.button", { href: place("inbox", addressOf(job)) }, t("Open conversation")),
      !ended(job) && h("button", t("Cancel job")),
    ),
  );
}
