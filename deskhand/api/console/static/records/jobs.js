// The jobs view: every request, and what came of it.

import { outcome } from "../chat/answer.js";
import { ended, get, may, path, post } from "../core/api.js";
import { h, redrawOne } from "../core/dom.js";
import { bar, detailBar, filters, pagedList, place, row, sheet, split } from "../core/panes.js";
import { badge, empty, facts, field, form, section, stateOptions, time } from "../core/parts.js";
import { watch } from "../core/watch.js";
import { fullTime, number, t } from "../core/words.js";
import { drawTimeline } from "./timeline.js";

const PAGE = 25;
const OPEN = ["queued", "running", "waiting", "needs_approval", "needs_input"];
const STATUSES = [...OPEN, "done", "handed_off", "failed", "cancelled"];

export function jobs(signal) {
  const exact = (name, label) => h("input", { name, placeholder: label, "aria-label": label, autocapitalize: "off" });
  const day = (name, label) => field(label, h("input", { name, type: "date", max: "9999-12-30" }));
  const anyStatus = h("option", { value: "" }, t("Any status"));
  const narrowed = filters(
    () => list.restart(),
    h(
      may("staff") ? "select.wide" : "select",
      { name: "status", "aria-label": t("Status") },
      anyStatus,
      stateOptions(STATUSES),
    ),
    may("staff") && exact("user", t("User")),
    exact("tool", t("Tool")),
    day("since", t("From")),
    day("until", t("To")),
  );
  const list = pagedList(signal, {
    async load(before) {
      const { since, until, ...rest } = narrowed.values();
      const days = { since: instant(since, "00:00"), until: instant(until, "24:00") };
      const found = await get("v1/jobs", { ...rest, ...days, before, limit: PAGE + 1 });
      const items = found
        .slice(0, PAGE)
        .map(({ job_id, text, graph, status, user, created }) => ({ job_id, text: text || graph, status, user, created }));
      return { items, next: found.length > PAGE && items.at(-1).job_id };
    },
    build: ({ job_id: id, text, status, user, created }) =>
      row(place("jobs", { id }), text, badge(status), h("span.clip", user), time(created)),
    nothing: () => empty("jobs", t("No jobs found"), t("Each message to the desk is a job. Names must match exactly.")),
  });
  return split([bar(t("Jobs")), narrowed.node, list.nodes], ({ id }, shown) =>
    id ? detail(id, shown, list.refresh) : empty("jobs", t("Jobs"), t("Choose one to see its model and tool calls.")),
  );
}

/** A time of that day in the browser's zone. */
const instant = (day, clock) => day && new Date(`${day}T${clock}`).toISOString();

function detail(id, signal, changed) {
  const [about, steps, result] = [h("div"), h("div.timeline"), h("div")];
  const timeline = section(t("Timeline"), steps);
  timeline.hidden = true;
  const cancel = () => post(path`v1/jobs/${id}/cancel`).then(() => Promise.all([refresh(), changed()]));
  let job;

  async function load() {
    // The job first: if it has ended, the trace that is read next is whole.
    job = await get(path`v1/jobs/${id}`);
    drawTimeline(steps, await get(path`v1/jobs/${id}/trace`));
    timeline.hidden = false;
    redrawOne(about, job, () => summary(job, cancel));
    redrawOne(result, ended(job) && Boolean(job.answer || job.error), () =>
      section(t("Answer"), h("div.said", outcome(job))),
    );
  }

  const { refresh, fault } = watch(signal, load, () => !document.hidden && !ended(job));
  return [detailBar(t("Job")), sheet(fault, about, timeline, result)];
}

function summary(job, cancel) {
  const { user, thread, usage } = job;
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
      may("staff") && h("a.button", { href: place("inbox", { user, thread }) }, t("Open conversation")),
      !ended(job) && h("button", t("Cancel job")),
    ),
  );
}
