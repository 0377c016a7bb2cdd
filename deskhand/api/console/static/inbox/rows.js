// An item of the inbox as a row.

import { h } from "../core/dom.js";
import { place, row } from "../core/panes.js";
import { badge, pill, relativeTime } from "../core/parts.js";
import { t } from "../core/words.js";

const SOON_MS = 3600 * 1000;

export function placeOf({ kind, id, user, thread }) {
  if (kind === "hand_off") return place("inbox", { user, thread });
  return place("inbox", { [{ unknown: "call", approval: "approval" }[kind] ?? "job"]: id });
}

export const expiresSoon = ({ expires }) => Boolean(expires) && new Date(expires) - Date.now() < SOON_MS;

function kindPill({ kind, holder, waits_for }) {
  if (kind === "unknown") return badge("unknown");
  if (kind === "approval") return pill(t("Approval"), "warn");
  if (kind === "interrupt") return badge("needs_input");
  if (kind === "hand_off") return holder ? pill(t("Held by {holder}", { holder })) : pill(t("Hand-off"), "good");
  if (!waits_for) return badge("waiting");
  return pill(waits_for === "user" ? t("With the customer") : t("With the role {role}", { role: waits_for }));
}

export function itemRow(item) {
  const { title, user, since, expires, has_news } = item;
  const node = row(
    placeOf(item),
    title || t("Conversation with {user}", { user }),
    kindPill(item),
    h("span.clip", user),
    relativeTime(since),
  );
  const news = has_news && pill(t("Customer has written"), "bad");
  const expiry = expires && h(expiresSoon(item) ? "span.badge.bad" : "span", t("Expires"), " ", relativeTime(expires));
  if (news || expiry) node.append(h("span.meta", news, expiry));
  return node;
}
