// One ticket, with its history.

import { get, may, path, post } from "../core/api.js";
import { h, redraw, redrawOne } from "../core/dom.js";
import { places } from "../core/memory.js";
import { detailBar, sheet } from "../core/panes.js";
import { badge, facts, pill, time } from "../core/parts.js";
import { watch } from "../core/watch.js";
import { SPEAKERS, fullTime, t } from "../core/words.js";
import { ticketForm } from "./ticket-form.js";

export function ticket(id, signal, changed) {
  const address = path`v1/tickets/${id}`;
  const [about, history] = [h("div"), h("ol.history")];
  let pages = places.get(`earlier ${id}`) ?? 1;
  const readEarlier = () => {
    pages += 1;
    places.set(`earlier ${id}`, pages);
    refresh();
  };
  const earlier = h("button.quiet", { hidden: true, onclick: readEarlier }, t("Show earlier"));
  const editor = ticketForm(id, async (change) => {
    await post(address, change);
    await Promise.all([refresh(), changed()]);
  });

  const { refresh, fault } = watch(signal, async () => {
    const asked = Array.from({ length: pages }, (_, at) => get(address, { page: pages - at, internal: may("staff") }));
    const read = await Promise.all(asked);
    const [now] = read[0].tickets;
    redrawOne(about, now, () => summary(now));
    redraw(
      history,
      read
        .flatMap((page) => page.history)
        .filter((each) => each.comment || each.new_status || each.new_priority || isInternal(each))
        .map((each, at) => [[at, each], () => entry(each)]),
    );
    earlier.hidden = !read[0].next_page;
    editor.show(now);
  });
  return [detailBar(id), sheet(fault, about, earlier, history, editor.node)];
}

function summary({ subject, status, priority, customer, assignee, order_id, external_id, opened_at }) {
  return h(
    "div.stack",
    h("p.lead", subject),
    facts([
      [t("Status"), badge(status)],
      [t("Priority"), badge(priority)],
      [t("Customer"), customer],
      [t("Assignee"), assignee],
      [t("Order"), order_id],
      [t("Old helpdesk id"), external_id],
      [t("Opened"), time(opened_at, fullTime)],
    ]),
  );
}

const isInternal = ({ note, new_assignee }) => note != null || new_assignee != null;

function entry(change) {
  const { at, by, author, comment, note, new_status, new_priority, new_assignee: assignee } = change;
  // A hand-off's summary is stored under its customer's name, though the assistant wrote it, and for staff alone.
  const isSummary = by === "assistant";
  const text = note ?? comment;
  const isPrivate = Boolean(note) || isSummary;
  return h(
    isPrivate ? "li.private" : "li",
    h(
      "div.meta",
      author && !isSummary ? [h("strong", author), h("span", SPEAKERS[by])] : h("strong", SPEAKERS[by]),
      time(at, fullTime),
      isPrivate && pill(t("Private note"), "warn"),
      may("staff") && by === "staff" && comment && pill(t("The customer can read this")),
      [new_status, new_priority].filter(Boolean).map(badge),
      assignee != null && pill(assignee ? t("Assigned to {assignee}", { assignee }) : t("Unassigned")),
    ),
    text && h("p.verbatim", text),
  );
}
