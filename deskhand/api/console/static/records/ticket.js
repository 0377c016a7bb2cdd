// One ticket: its history, and changing it.

import { get, may, path, post } from "../core/api.js";
import { h, redraw, redrawOne } from "../core/dom.js";
import { detailBar, sheet } from "../core/panes.js";
import { badge, facts, field, form, stateOptions, time, toast } from "../core/parts.js";
import { watch } from "../core/watch.js";
import { SPEAKERS, fullTime, t } from "../core/words.js";

const CHOICES = {
  status: ["open", "in_progress", "resolved", "closed"],
  priority: ["low", "normal", "high", "urgent"],
};
const FOR_STAFF = ["in_progress", "urgent"];

export function ticket(id, signal, changed) {
  const address = path`v1/tickets/${id}`;
  const [about, history] = [h("div"), h("ol.history")];
  let pages = 1;
  const readEarlier = () => {
    pages += 1;
    refresh();
  };
  const earlier = h("button.quiet", { hidden: true, onclick: readEarlier }, t("Show earlier"));
  const editor = changeForm(async (change) => {
    await post(address, change);
    await Promise.all([refresh(), changed()]);
  });

  const { refresh, fault } = watch(signal, async () => {
    const read = await Promise.all(Array.from({ length: pages }, (_, at) => get(address, { page: pages - at })));
    const [now] = read[0].tickets;
    redrawOne(about, now, () => summary(now));
    redraw(
      history,
      read
        .flatMap((page) => page.history)
        .filter((each) => each.comment || each.new_status || each.new_priority)
        .map((each, at) => [[at, each], () => entry(each)]),
    );
    earlier.hidden = !read[0].next_page;
    editor.show(now);
  });
  return [detailBar(id), sheet(fault, about, earlier, history, editor.node)];
}

function summary({ subject, status, priority, customer, order_id, opened_at }) {
  return h(
    "div.stack",
    h("p.lead", subject),
    facts([
      [t("Status"), badge(status)],
      [t("Priority"), badge(priority)],
      [t("Customer"), customer],
      [t("Order"), order_id],
      [t("Opened"), time(opened_at, fullTime)],
    ]),
  );
}

function entry({ at, by, comment, new_status, new_priority }) {
  const changes = [new_status, new_priority].filter(Boolean).map(badge);
  return h(
    "li",
    h("div.meta", h("strong", SPEAKERS[by]), time(at, fullTime), changes),
    comment && h("p.verbatim", comment),
  );
}

/** Only what was changed is sent, so that a comment does not undo what a colleague has set meanwhile. */
function changeForm(save) {
  const comment = h("textarea.tall", { maxlength: 4000 });
  const [status, priority] = Object.entries(CHOICES).map(([name, states]) =>
    h("select", { name }, stateOptions(states)),
  );
  const selects = [status, priority];
  for (const option of selects.flatMap((select) => [...select.options])) {
    option.disabled = FOR_STAFF.includes(option.value) && !may("staff");
  }
  let stored;
  const touched = () => selects.filter(({ name, value }) => stored && value !== stored[name]);

  async function submit() {
    const change = Object.fromEntries(touched().map(({ name, value }) => [name, value]));
    if (comment.value.trim()) change.comment = comment.value;
    if (!Object.keys(change).length) throw new Error(t("Write a comment, or change the status or the priority."));
    await save(change);
    comment.value = "";
    toast(t("Saved"));
  }

  const node = form(
    "form.card",
    submit,
    field(t("Comment"), comment),
    h("div.inline", field(t("Status"), status), field(t("Priority"), priority), h("button.primary", t("Save"))),
  );
  node.hidden = true;

  function show(now) {
    const kept = touched();
    for (const select of selects) if (!kept.includes(select)) select.value = now[select.name];
    stored = now;
    node.hidden = false;
  }
  return { node, show };
}
