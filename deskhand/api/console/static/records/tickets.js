// The tickets view: a customer's own, or all for staff.

import { get, unlessMissing } from "../core/api.js";
import { h } from "../core/dom.js";
import { bar, filters, pagedList, place, row, split } from "../core/panes.js";
import { badge, empty, time } from "../core/parts.js";
import { t } from "../core/words.js";
import { ticket } from "./ticket.js";

export function tickets(signal) {
  const search = t("Search by words or ticket number");
  const narrowed = filters(
    () => list.restart(),
    h("input.wide", { name: "query", type: "search", maxlength: 200, placeholder: search, "aria-label": search }),
    h(
      "select.wide",
      { name: "status", "aria-label": t("Show") },
      h("option", { value: "" }, t("All tickets")),
      h("option", { value: "open" }, t("Open or in progress")),
      h("option", { value: "closed" }, t("Resolved or closed")),
    ),
  );
  const list = pagedList(signal, {
    async load(page) {
      // A ticket's number finds that ticket, and the pages are then those of its history.
      const found = await get("v1/tickets", { ...narrowed.values(), page }).catch(unlessMissing);
      return { items: found?.tickets ?? [], next: !found?.history && found?.next_page };
    },
    build: ({ ticket_id: id, subject, status, priority, opened_at }) =>
      row(
        place("tickets", { id }),
        subject,
        badge(status),
        ["high", "urgent"].includes(priority) && badge(priority),
        h("span.clip", id),
        time(opened_at),
      ),
    nothing: () => empty("tickets", t("No tickets found"), t("Try other words, or ask in the chat to open one.")),
    // A search reads every ticket, which is too much to repeat unasked.
    polls: () => !document.hidden && !narrowed.values().query,
  });
  return split([bar(t("Tickets")), narrowed.node, list.nodes], ({ id }, shown) =>
    id ? ticket(id, shown, list.refresh) : empty("tickets", t("Tickets"), t("Choose one to read its history.")),
  );
}
