// What a job ended with: its charts, words and files, and the queries behind its figures.

import { may, path } from "../core/api.js";
import { h } from "../core/dom.js";
import { picture, saves } from "../core/downloads.js";
import { icon } from "../core/icons.js";
import { place } from "../core/panes.js";
import { asText, facts, isNested, more, table } from "../core/parts.js";
import { bytes, stateName, t } from "../core/words.js";
import { markdown } from "./markdown.js";
import { sources } from "./sources.js";

const IMAGE = /\.(svg|png|jpe?g|gif|webp)$/i;

/** The names of tools mean nothing to a customer. */
export const seesTools = () => may("staff", "analyst", "developer");

/** A message to a thread that staff hold ends its job with nothing to show. */
export const hasOutcome = (job) =>
  Boolean(job.answer || (job.calls.length && seesTools()) || job.status !== "handed_off");

export function outcome(job) {
  const address = ({ name }) => path`v1/jobs/${job.job_id}/files/${name}`;
  const download = (file) =>
    h(
      "a.button",
      saves(address(file), file.name),
      icon("download"),
      h("span.clip", file.name),
      h("span.badge", bytes(file.size)),
    );
  return [
    job.answer && markdown(job.answer),
    sources(job),
    job.files.filter(({ name }) => IMAGE.test(name)).map((file) => chart(address(file), file.name)),
    job.status === "failed" && h("p.note.bad", job.error ?? t("Failed")),
    job.status === "cancelled" && h("p.muted", t("Stopped.")),
    h("div.actions", job.files.map(download)),
    job.calls.filter((call) => !call.parent && hasRows(call.result)).map(evidence),
  ];
}

/** On a phone a drawing is there twice: shrunk, for its shape, and at full size, for its words. */
function chart(address, name) {
  const image = picture("img.chart", address, name);
  if (!/\.svg$/i.test(name)) return image;
  const frame = h("div.pans", { tabindex: 0, role: "group", "aria-label": name }, image);
  return h("div.drawing", picture("img.overview", address, ""), h("p.muted", t("At full size. Scroll sideways:")), frame);
}

export function footer(job) {
  if (!seesTools()) return null;
  const timeline = may("staff", "analyst") && h("a", { href: place("jobs", { id: job.job_id }) }, t("Timeline"));
  return h("div.meta", job.calls.filter((call) => !call.parent).map(toolMark), timeline);
}

export function toolMark({ name, status }) {
  const ok = status === "ok";
  return h(ok ? "span.tool.ok" : "span.tool", icon(ok ? "check" : "cross"), name, !ok && ` · ${stateName(status)}`);
}

const hasRows = (result) => Array.isArray(result?.rows) && result.rows.every(isNested);

function evidence({ name, arguments: asked, result: { rows, totals, start, end, timezone, definitions, notes } }) {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const cells = rows.map((row) => columns.map((column) => asText(row[column] ?? "")));
  const query = facts([
    [t("Tool"), name],
    ...Object.entries(asked),
    [t("Dates"), start && `${start} – ${end} (${timezone})`],
    [t("Overall"), totals],
    ...Object.entries(definitions ?? {}),
    [t("Notes"), notes && [notes].flat().join("\n")],
  ]);
  return more(t("Query and table"), h("div.stack", query, rows.length ? table(columns, cells) : t("No rows.")));
}
