// The audit trail: every write, and who decided it.

import { get, jobOf } from "../core/api.js";
import { h, redrawOne } from "../core/dom.js";
import { bar, detailBar, filters, pagedList, place, row, sheet, split } from "../core/panes.js";
import { badge, empty, facts, section, time } from "../core/parts.js";
import { watch } from "../core/watch.js";
import { fullTime, t } from "../core/words.js";
import { dayBoxes, nameBox, pageOf, withInstants } from "./narrowing.js";

export function audit(signal) {
  const narrowed = filters(() => list.restart(), nameBox("user", t("User")), nameBox("tool", t("Tool")), dayBoxes());
  const list = pagedList(signal, {
    load: (before) => pageOf("v1/audit", { ...withInstants(narrowed.values()), before }, "call_id"),
    build: ({ call_id: id, created, status, user, ...rest }) =>
      row(place("audit", { id, created }), title(rest), badge(status), h("span.clip", user), time(created)),
    nothing: () => empty("audit", t("No records found"), t("Each write and each decision has one. Names must match exactly.")),
  });
  return split([bar(t("Audit trail")), narrowed.node, list.nodes], ({ id, created }, shown) =>
    id ? detail(id, created, shown) : empty("audit", t("Audit trail"), t("Choose a record to see what ran, and who decided it.")),
  );
}

/** A summary tells of what was asked, so it does not stand for a call that an approver has changed. */
function title({ tool, summary, asked }) {
  if (asked) return t("{tool}, changed by its approver", { tool });
  return summary ? `${tool}: ${summary}` : tool;
}

function detail(id, created, signal) {
  const about = h("div");
  const { fault } = watch(signal, async () => {
    // The trail is read by time, so the address has the record's.
    const until = new Date(Date.parse(created) + 1).toJSON();
    const record = (await get("v1/audit", { since: created, until, limit: 1000 })).find((each) => each.call_id === id);
    redrawOne(about, [record], () => (record ? described(record) : empty("audit", t("No records found"), id)));
  });
  return [detailBar(t("Audit record")), sheet(fault, about)];
}

function described(record) {
  const { user, thread, call_id: id } = record;
  const listed = (title, values) => values && section(title, facts(Object.entries(values)));
  return h(
    "div.stack.record",
    h("p.lead", title(record)),
    facts([
      [t("Status"), badge(record.status)],
      [t("Tool"), record.tool],
      [t("User"), user],
      [t("Sent"), time(record.created, fullTime)],
      [t("Ended"), time(record.ended, fullTime)],
      [t("Error"), record.error],
      [t("Settled by"), record.settled_by],
      ["ID", h("code", id)],
      [t("Digest of the rules"), record.rules && h("code", record.rules)],
    ]),
    record.approver &&
      section(
        t("Decision"),
        facts([
          [t("Approver's role"), record.approver],
          [t("Shown to the approver"), record.summary],
          [t("Verdict"), badge(record.verdict ?? "pending")],
          [t("Decided by"), record.decided_by],
          [t("Decided"), time(record.decided, fullTime)],
          [t("Reason"), record.reason || null],
          [t("Earlier decisions"), record.edits],
        ]),
      ),
    listed(t("Arguments"), record.arguments),
    listed(t("Before the approver's changes"), record.asked),
    // A forgotten user's record leads nowhere.
    thread &&
      h(
        "div.actions",
        h("a.button", { href: place("jobs", { id: jobOf(id) }) }, t("Open job")),
        h("a.button", { href: place("conversations", { user, thread }) }, t("Open conversation")),
      ),
  );
}
