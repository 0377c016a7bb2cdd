// Deciding an approval, with the conversation that led to it.

import { sentFiles } from "../chat/files.js";
import { Thread } from "../chat/thread.js";
import { transcript } from "../chat/transcript.js";
import { get, may, me, path, post } from "../core/api.js";
import { fill, h, redrawOne } from "../core/dom.js";
import { draft } from "../core/drafts.js";
import { detailBar, place, sheet } from "../core/panes.js";
import { field, form, more, notice, relativeTime, section } from "../core/parts.js";
import { watch } from "../core/watch.js";
import { t } from "../core/words.js";
import { argumentsEditor } from "./arguments.js";
import { decided, decisionText } from "./verdict.js";

export function approval(id, signal, { next, changed }) {
  const [card, notes, files, context] = [h("div"), h("div"), h("div"), h("div")];
  const open = h("a", { hidden: true }, t("Open conversation"));
  const outcome = notice();
  let thread, call;

  const { refresh, fault } = watch(signal, async () => {
    call = await get(path`v1/calls/${id}`);
    const asked = call.approval;
    // Notes are drawn apart, so that one which arrives does not take the focus from an edit.
    redrawOne(card, asked ? [{ ...asked, notes: null }, call.since] : call, () =>
      !asked ? decided(call) : mayDecide(asked) ? decision(call, notes, decide) : passedOn(call),
    );
    redrawOne(notes, asked?.notes.length > 0 && asked.notes, () =>
      section(
        t("The customer has since written"),
        asked.notes.map((note) => h("p.note.warn", note)),
      ),
    );
    thread ??= followThread();
  });

  function followThread() {
    const thread = new Thread({ user: call.user, thread: call.thread }, signal);
    thread.addEventListener("change", refresh);
    thread.addEventListener("change", () => {
      const sent = thread.files;
      redrawOne(files, sent.length > 0 && sent, () => section(t("Files"), sentFiles(thread, sent)));
    });
    Object.assign(open, { hidden: false, href: place("inbox", thread.address) });
    fill(context, section(t("Conversation"), thread.fault, transcript(thread, { owner: false }), open));
    return thread;
  }

  // The page stays, because an edit is checked only when the call runs, and may yet be refused.
  async function decide(verdict, body) {
    outcome.tell();
    try {
      await post(path`v1/approvals/${id}/${verdict}`, body);
    } catch (error) {
      if (error.status !== 409) throw error;
      await refresh();
      const first = call.decision ?? call.edits.at(-1);
      const text = first?.by === me.user ? t("You had already decided this.") : t("Your decision came too late, and did not count.");
      outcome.tell(`${text} ${first ? decisionText(first) : error.message}`, "bad");
    }
    await Promise.all([refresh(), changed({ isDone: true })]);
  }
  return [detailBar(t("Approval"), next), sheet(fault, outcome.node, card, files, context)];
}

const mayDecide = ({ approver }) => approver !== "user" && may(approver);

function passedOn({ approval: { approver, summary }, edits }) {
  const who =
    approver === "user" ? t("Waiting for the customer to confirm") : t("Waiting for the role {approver}", { approver });
  const earlier = edits.map((each) => h("p", decisionText(each)));
  return h("div.card", h("p.lead", summary), earlier, h("p.note.warn", who));
}

function decision({ approval: asked, since, expires, edits }, notes, decide) {
  const { id, summary, tool, user, arguments: given, omitted, refusal } = asked;
  const editor = argumentsEditor(given, omitted, id);
  const reason = h("textarea", { rows: 1 });
  draft(`reason ${id}`, reason);
  const why = more(t("Give a reason for rejecting"), field(t("The customer may be told this"), reason));
  why.open = Boolean(reason.value);
  const approve = h("button.primary", { value: "approve" });
  const edited = h("span.meta", t("The summary does not show your changes."));

  function showEdited() {
    edited.hidden = !Object.keys(editor.changes()).length;
    approve.textContent = edited.hidden ? t("Approve") : t("Approve with changes");
  }

  const node = form(
    "form.card",
    (verdict) => decide(verdict, verdict === "approve" ? { arguments: editor.changes() } : { reason: reason.value }),
    h(
      "div.meta",
      h("code", tool),
      h("span", t("for {user}", { user })),
      since && h("span", t("Asked"), " ", relativeTime(since)),
      expires && h("span", t("Expires"), " ", relativeTime(expires)),
    ),
    h("p.lead", summary),
    edits.map((each) => h("p.muted", decisionText(each))),
    refusal && h("p.note.bad", t("This has come back: {refusal}", { refusal })),
    notes,
    editor.node,
    why,
    h("div.actions", approve, h("button", { value: "reject", formnovalidate: true }, t("Reject")), edited),
  );
  showEdited();
  node.addEventListener("input", showEdited);
  // Enter in a field would press the first button, and an approval cannot be taken back.
  node.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("input, select")) event.preventDefault();
  });
  return node;
}
