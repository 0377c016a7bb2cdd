// A job's trace: a line for each step, with a bar for when it ran. A line opens to show its data.

import { h, redraw } from "../core/dom.js";
import { badge, facts } from "../core/parts.js";
import { duration, t } from "../core/words.js";

const KINDS = {
  input: t("Request"),
  route: t("Route"),
  node: t("Node"),
  model: t("Model"),
  retry: t("Retry"),
  call: t("Tool"),
  approval: t("Approval"),
  interrupt: t("Interrupt"),
  hand_off: t("Hand-off"),
  answer: t("End"),
};

const flat = (steps, depth) =>
  steps.flatMap(({ steps: inner, ...step }) => [{ ...step, depth }, ...flat(inner, depth + 1)]);

export function drawTimeline(node, trace) {
  const steps = flat(trace, 0);
  redraw(
    node,
    steps.map((step, at) => [[at, step], () => line(step)]),
  );
  // Set apart from the lines, so that one which is open stays open while the job goes on.
  const total = steps.reduce((latest, { at, ms }) => Math.max(latest, at + ms), 1);
  node.querySelectorAll(".span").forEach((span, index) => {
    const { at, ms } = steps[index];
    span.hidden = at === null;
    span.style.setProperty("--from", `${(100 * at) / total}%`);
    span.style.setProperty("--length", `${(100 * ms) / total}%`);
  });
}

function line({ kind, name, at, ms, data, depth }) {
  const { fault, ...shown } = data;
  const status = fault === "cut_off" ? fault : (data.verdict ?? data.status ?? (data.error && "error"));
  const state = kind === "answer" ? name : status;
  const what = h(
    "span.what",
    h("strong", KINDS[kind] ?? kind),
    kind !== "answer" && h("span.clip.muted", name),
    state && state !== "ok" && badge(state),
  );
  what.style.setProperty("--depth", depth);
  return h(
    `details.step.${kind}`,
    h("summary", what, h("span.track", h("span.span")), h("span.number", ms !== null && duration(ms))),
    facts([
      [t("Began after"), at === null ? null : duration(at)],
      ...Object.entries(shown).filter(([, value]) => value !== ""),
      [t("Log"), fault === "logged" ? t("Search the workers' log for {id} to see the cause.", data) : null],
    ]),
  );
}
