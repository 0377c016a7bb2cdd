// Changing a ticket: a comment or a private note, and its status, priority and assignee.

import { may, me } from "../core/api.js";
import { h } from "../core/dom.js";
import { draft, limited } from "../core/drafts.js";
import { drafts } from "../core/memory.js";
import { field, form, stateOptions, toast } from "../core/parts.js";
import { t } from "../core/words.js";

const STATUSES = ["open", "in_progress", "resolved", "closed"];
const PRIORITIES = ["low", "normal", "high", "urgent"];
const FOR_STAFF = ["in_progress", "urgent"];

/** `save(body)` posts a change. Call `show(ticket)` with each reading of the ticket. */
export function ticketForm(id, save) {
  const box = limited(h("textarea.tall"), 4000);
  const words = draft(`comment ${id}`, box);
  const fields = ticketFields(id);
  const submit = h("button.primary");
  const readers = may("staff") && readersChoice(id);
  const kind = () => (readers ? readers.chosen() : "comment");

  async function send() {
    const [changes, hasWords] = [fields.changes(), box.value.trim()];
    const hasChanges = Object.keys(changes).length > 0;
    if (!hasWords && !hasChanges) throw new Error(t("Write a comment, or change the status or the priority."));
    // Apart, so that a refused change does not cost the words, and the words keep their key whatever else changes.
    if (hasWords) await words.send((text, key) => save({ [kind()]: text, key }), kind());
    if (readers && !box.value.trim()) readers.reset();
    label();
    if (hasChanges) await save(changes);
    toast(t("Saved"));
  }

  function label() {
    const named = kind() === "note" ? t("Save private note") : t("Send to the customer");
    submit.textContent = readers && box.value.trim() ? named : t("Save");
  }

  const node = form("form.card.ticket", send, readers?.node, field(t("Comment"), box), fields.node, h("div.actions", submit));
  node.hidden = true;
  node.addEventListener("input", label);

  function show(ticket) {
    fields.show(ticket);
    label();
    node.hidden = false;
  }
  return { node, show };
}

/** Whether staff write a `note` or a `comment`. Each new text starts as a note, which can harm nobody. */
function readersChoice(id) {
  const name = `readers ${id}`;
  const choices = [
    ["note", t("Private note"), t("Only staff can read it")],
    ["comment", t("Reply"), t("The customer will read it")],
  ];
  const start = drafts.get(name) ?? "note";
  const node = h(
    "div.readers",
    { role: "radiogroup", "aria-label": t("Who can read it"), oninput: () => drafts.set(name, chosen()) },
    choices.map(([value, title, text]) =>
      h("label", h("input", { type: "radio", name: "readers", value, checked: value === start }), h("strong", title), h("span", text)),
    ),
  );
  const chosen = () => node.querySelector(":checked").value;

  function reset() {
    node.querySelector("input").checked = true;
    drafts.set(name, undefined);
  }
  return { node, chosen, reset };
}

/** Only what was changed is sent, so that saving does not undo what a colleague has set meanwhile. */
function ticketFields(id) {
  const name = `fields ${id}`;
  const status = h("select", { name: "status" }, stateOptions(STATUSES));
  const priority = h("select", { name: "priority" }, stateOptions(PRIORITIES));
  const assignee = may("staff") && limited(h("input", { name: "assignee", placeholder: t("Nobody"), autocapitalize: "off" }), 320);
  const controls = [status, priority, assignee].filter(Boolean);
  let stored;
  const isChanged = (control) => control.value.trim() !== (stored[control.name] ?? "");
  const changes = () => Object.fromEntries(controls.filter(isChanged).map((each) => [each.name, each.value.trim()]));

  function keep() {
    drafts.set(name, controls.some(isChanged) ? changes() : undefined);
    for (const control of controls) control.classList.toggle("changed", isChanged(control));
  }

  function takeIt() {
    assignee.value = me.user;
    keep();
  }

  function show(now) {
    const kept = stored ? changes() : (drafts.get(name) ?? {});
    stored = now;
    priority.disabled = !may("staff") && now.priority === "urgent";
    for (const control of controls) {
      const value = (control.disabled ? null : kept[control.name]) ?? now[control.name] ?? "";
      if (control.value.trim() !== value) control.value = value;
      for (const option of may("staff") ? [] : control.options) {
        option.disabled = FOR_STAFF.includes(option.value) && option.value !== now[control.name];
      }
    }
    keep();
  }

  const node = h(
    "div.inline",
    { oninput: keep },
    field(t("Status"), status),
    field(t("Priority"), priority),
    assignee && [field(t("Assignee"), assignee), h("button", { type: "button", onclick: takeIt }, t("Assign to me"))],
  );
  return { node, changes, show };
}
