// Deciding an approval, with the conversation that led to it.

import { sentFiles } from "../chat/files.js";
import { Thread } from "../chat/thread.js";
import { transcript } from "../chat/transcript.js";
import { get, jobOf, may, path, post } from "../core/api.js";
import { fill, h, redrawOne } from "../core/dom.js";
import { detailBar, place, sheet } from "../core/panes.js";
import { badge, facts, field, form, more, section, toast } from "../core/parts.js";
import { watch } from "../core/watch.js";
import { t } from "../core/words.js";
import { argumentsEditor } from "./arguments.js";
import { waiting } from "./waiting.js";

export function approval(id, signal) {
  const [card, notes, files, context] = [h("div"), h("div"), h("div"), h("div")];
  const open = h("a.button", { hidden: true }, t("Open conversation"));
  let thread;

  const { refresh, fault } = watch(signal, async () => {
    const job = await get(path`v1/jobs/${jobOf(id)}`);
    const asked = job.approvals.find((each) => each.id === id);
    const call = job.calls.find((each) => each.id === id);
    // Notes are drawn apart, so that one which arrives does not wipe an edit.
    redrawOne(card, asked ? { ...asked, notes: null } : [call], () =>
      !asked ? result(call) : mayDecide(asked) ? decision(asked, notes, decided) : passedOn(asked),
    );
    redrawOne(notes, asked?.notes.length > 0 && asked.notes, () =>
      section(
        t("The customer has since written"),
        asked.notes.map((note) => h("p.note.warn", note)),
      ),
    );
    if (thread) return;
    thread = new Thread({ user: job.user, thread: job.thread }, signal);
    thread.addEventListener("change", refresh);
    thread.addEventListener("change", () => {
      const sent = thread.files;
      redrawOne(files, sent.length > 0 && sent, () => section(t("Files"), sentFiles(thread, sent)));
    });
    Object.assign(open, { hidden: false, href: place("inbox", thread.address) });
    fill(context, section(t("Conversation"), thread.fault, transcript(thread, { owner: false })));
  });
  const bar = detailBar(t("Approval"), open);

  // The page stays, because an edit is checked only when the call runs, and may yet be refused.
  async function decided(what) {
    toast(what);
    bar.querySelector("h2").focus();
    await Promise.all([refresh(), waiting.refresh()]);
  }
  return [bar, sheet(fault, card, files, context)];
}

const mayDecide = ({ approver }) => approver !== "user" && may(approver);

function passedOn({ approver, summary }) {
  const who =
    approver === "user" ? t("Waiting for the customer to confirm") : t("Waiting for the role {approver}", { approver });
  return h("div.card", h("p.lead", summary), h("p.note.warn", who));
}

function result(call) {
  if (!call) return h("p.note", t("This no longer waits for a decision."));
  const about = facts([
    ...Object.entries(call.arguments),
    [t("Approved by"), call.approved_by],
    [t("Error"), call.error],
    [t("Result"), call.result],
  ]);
  return h("div.card", h("div.meta", h("code", call.name), badge(call.status)), about);
}

function decision({ id, summary, tool, user, arguments: given, omitted, refusal }, notes, decided) {
  const editor = argumentsEditor(given, omitted);
  const reason = h("textarea", { rows: 1 });
  const approve = h("button.primary", { value: "approve" }, t("Approve"));
  const edited = h("span.meta", { hidden: true }, t("The summary does not show your changes."));

  async function decide(verdict) {
    const body = verdict === "approve" ? { arguments: editor.changes() } : { reason: reason.value };
    await post(path`v1/approvals/${id}/${verdict}`, body);
    await decided(verdict === "reject" ? t("Rejected") : isEdited() ? t("Checking your changes") : t("Approved"));
  }

  const isEdited = () => Object.keys(editor.changes()).length > 0;
  const node = form(
    "form.card",
    decide,
    h("div.meta", h("code", tool), t("for {user}", { user })),
    h("p.lead", summary),
    refusal && h("p.note.bad", t("This has come back: {refusal}", { refusal })),
    notes,
    editor.node,
    more(t("Give a reason for rejecting"), field(t("The customer may be told this"), reason)),
    h("div.actions", approve, h("button", { value: "reject", formnovalidate: true }, t("Reject")), edited),
  );
  node.addEventListener("input", () => {
    edited.hidden = !isEdited();
    approve.textContent = isEdited() ? t("Approve with changes") : t("Approve");
  });
  // Enter in a field would press the first button, and an approval cannot be taken back.
  node.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("input, select")) event.preventDefault();
  });
  return node;
}
