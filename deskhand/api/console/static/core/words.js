// The browser's language. A sentence is written in English where it is used, and looked up in chinese.js.

import { CHINESE } from "./chinese.js";

// The chat on another site speaks that page's language.
const wanted = new URLSearchParams(location.search).get("lang") ?? navigator.language;
const chinese = wanted.toLowerCase().startsWith("zh");
export const language = chinese ? "zh" : "en";
const locale = navigator.language.startsWith(language) ? navigator.language : language;

export function t(sentence, values = {}) {
  return ((chinese && CHINESE[sentence]) || sentence).replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

/** Each state's name and tone. */
export const STATES = {
  queued: [t("Queued")],
  running: [t("Running"), "good"],
  waiting: [t("Waiting")],
  needs_approval: [t("Needs approval"), "warn"],
  needs_input: [t("Needs input"), "warn"],
  done: [t("Done"), "good"],
  handed_off: [t("Handed off"), "warn"],
  failed: [t("Failed"), "bad"],
  cancelled: [t("Cancelled")],
  ok: [t("Done"), "good"],
  error: [t("Failed"), "bad"],
  unknown: [t("Unknown outcome"), "bad"],
  asking: [t("Needs approval"), "warn"],
  paused: [t("Paused")],
  stopped: [t("Stopped")],
  cut_off: [t("Cut off"), "bad"],
  approved: [t("Approved"), "good"],
  rejected: [t("Rejected"), "bad"],
  withdrawn: [t("Withdrawn")],
  expired: [t("Expired")],
  pending: [t("Waiting")],
  put_off: [t("Put off")],
  replied: [t("Replied")],
  open: [t("Open"), "warn"],
  in_progress: [t("In progress"), "warn"],
  resolved: [t("Resolved"), "good"],
  closed: [t("Closed")],
  low: [t("Low")],
  normal: [t("Normal")],
  high: [t("High"), "bad"],
  urgent: [t("Urgent"), "bad"],
};

export const SPEAKERS = { customer: t("Customer"), assistant: t("Assistant"), staff: t("Staff") };

export const stateName = (state) => STATES[state]?.[0] ?? state;

export const number = (value, options) => value.toLocaleString(locale, { maximumFractionDigits: 1, ...options });

function measure(value, units) {
  const [unit, size] = units.findLast(([, size]) => value >= size) ?? units[0];
  return number(value / size, { style: "unit", unit, maximumFractionDigits: value / size < 10 ? 1 : 0 });
}

export const duration = (ms) =>
  measure(ms, [
    ["millisecond", 1],
    ["second", 1e3],
    ["minute", 6e4],
    ["hour", 36e5],
  ]);
export const bytes = (size) =>
  measure(size, [
    ["byte", 1],
    ["kilobyte", 1e3],
    ["megabyte", 1e6],
  ]);

const RELATIVE = new Intl.RelativeTimeFormat(locale, { style: "short", numeric: "auto" });

/** Such as "5 min ago" or "in 3 days". */
export function fromNow(date) {
  const minutes = (date - Date.now()) / 6e4;
  if (Math.abs(minutes) < 1) return RELATIVE.format(0, "second");
  if (Math.abs(minutes) < 120) return RELATIVE.format(Math.trunc(minutes), "minute");
  if (Math.abs(minutes) < 48 * 60) return RELATIVE.format(Math.trunc(minutes / 60), "hour");
  return RELATIVE.format(Math.round(minutes / 1440), "day");
}

export const fullTime = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" }).format;

export function shortTime(date, now = new Date()) {
  if (date.toDateString() === now.toDateString()) return date.toLocaleTimeString(locale, { timeStyle: "short" });
  const year = date.getFullYear() === now.getFullYear() ? undefined : "numeric";
  return date.toLocaleDateString(locale, { year, month: "short", day: "numeric" });
}
