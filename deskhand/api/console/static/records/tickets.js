// The tickets view: a customer's own, or all for staff.

import { get, may, me, unlessMissing } from "../core/api.js";
import { h } from "../core/dom.js";
import { bar, filters, pagedList, place, row, split } from "../core/panes.js";
import { badge, empty, time } from "../core/parts.js";
import { t } from "../core/words.js";
import { choice, nameBox, searchBox } from "./narrowing.js";
import { ticket } from "./ticket.js";

export function tickets(signal) {
  const narrowed = filters(
    () => list.restart(),
    searchBox(may("staff") ? t("Words, number or customer") : t("Search by words or ticket number")),
    choice("status", t("Show"), { "": t("All tickets"), open: t("Open or in progress"), closed: t("Resolved or closed") }),
    may("staff") && [
      nameBox("customer", t("Customer")),
      choice("whose", t("Assigned to"), { "": t("Anyone's"), mine: t("Mine"), nobody: t("Unassigned") }, "select"),
    ],
  );
  const list = pagedList(signal, {
    async load(page) {
      const { whose, ...rest } = narrowed.values();
      const assigned = { mine: { assignee: me.user }, nobody: { unassigned: true } }[whose];
      // A ticket's number finds that ticket, and the pages are then those of its history.
      const found = await get("v1/tickets", { ...rest, ...assigned, page, internal: may("staff") }).catch(unlessMissing);
      return { items: found?.tickets ?? [], next: !found?.history && found?.next_page };
    },
    build: ticketRow,
    nothing: () =>
      empty(
        "tickets",
        t("No tickets found"),
        may("staff") ? t("Try other words or filters. A name in a filter must match exactly.") : t("Try other words, or ask in the chat to open one."),
      ),
    // A search by staff reads every ticket's customer, which is too much to repeat unasked.
    polls: () => !document.hidden && !narrowed.values().query,
  });
  return split([bar(t("Tickets")), narrowed.node, list.nodes], ({ id }, shown) =>
    id ? ticket(id, shown, list.refresh) : empty("tickets", t("Tickets"), t("Choose one to read its history.")),
  );
}

function ticketRow({ ticket_id: id, external_id, subject, status, priority, customer, assignee, opened_at }) {
  const pressing = ["high", "urgent"].includes(priority) && badge(priority);
  const node = row(place("tickets", { id }), subject, badge(status), pressing, h("span.clip", id), time(opened_at));
  const people = may("staff") ? [customer, assignee && t("Assigned to {assignee}", { assignee })] : [];
  const rest = [...people, external_id && t("was {id}", { id: external_id })].filter(Boolean);
  if (rest.length) node.append(h("span.meta.wraps", rest.map((text) => h("span.clip", text))));
  return node;
}
