// The chat view: one's own conversations.

import { ended, get, may, me, randomName } from "../core/api.js";
import { h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { drafts } from "../core/memory.js";
import { bar, detailBar, here, pagedList, place, row, split } from "../core/panes.js";
import { badge, empty, pill, time } from "../core/parts.js";
import { t } from "../core/words.js";
import { conversation } from "./conversation.js";

const PAGE = 50;
// Each look makes a worker save and query, so a list on which nothing waits looks less often.
const QUIET_MS = 30_000;
const NEW_THREAD = "new thread";
const TELLING = ["needs_approval", "needs_input", "handed_off"];

export function chat(signal) {
  let nextLook = 0;
  async function load(before) {
    const page = await conversations(before);
    const awaitsNews = page.items.some((each) => !ended(each) || each.status === "handed_off");
    nextLook = awaitsNews ? 0 : Date.now() + QUIET_MS;
    return page;
  }
  const list = pagedList(signal, {
    load,
    polls: () => !document.hidden && Date.now() >= nextLook,
    build: ({ thread, title, updated, status, hasNews }) =>
      row(place("chat", { thread }), title, time(updated), TELLING.includes(status) && badge(status), hasNews && pill(t("News"), "good")),
    nothing: () => empty("chat", t("No conversations yet"), t("Those that you start are kept here.")),
  });
  const start = h("a.button", { href: place("chat", { new: 1 }) }, icon("plus"), t("New"));
  return split([bar(t("Chat"), start), list.nodes], ({ thread }, shown) => titled(thread, shown, list.refresh));
}

async function conversations(before) {
  const threads = await get("v1/threads", { user: me.user, graphs: "desk", limit: PAGE, before });
  const items = threads.map((each) => ({ ...each, hasNews: hasNews(each) }));
  return { items, next: threads.length === PAGE && threads.at(-1).updated };
}

/** Whether it has changed since this browser last had it open, or first listed it. */
function hasNews({ thread, updated }) {
  const seen = drafts.get(`seen ${thread}`);
  if (seen && here().query.thread !== thread) return seen !== updated;
  if (seen !== updated) drafts.set(`seen ${thread}`, updated);
  return false;
}

/** The name is kept until a message is sent, so that a draft, and a message that is sent again, stay on one thread. */
function unusedName() {
  const name = drafts.get(NEW_THREAD) ?? randomName();
  drafts.set(NEW_THREAD, name);
  return name;
}

function titled(given, signal, changed) {
  const name = given ?? unusedName();
  const title = h("span", given ? "" : t("New conversation"));
  function sent() {
    if (drafts.get(NEW_THREAD) === name) drafts.set(NEW_THREAD, undefined);
    if (!signal.aborted) history.replaceState(history.state, "", place("chat", { thread: name }));
  }
  const { thread, nodes } = conversation(name, signal, { welcome, sent });
  thread.addEventListener("change", () => {
    title.textContent = thread.title ?? t("New conversation");
    changed();
  });
  return [detailBar(title), ...nodes];
}

function welcome(suggest) {
  const ideas = [
    ...(may("customer", "staff") ? [t("Where is my order?"), t("Show my open tickets")] : []),
    ...(may("analyst", "staff") ? [t("What can you measure?"), t("Chart revenue by month")] : []),
  ];
  const buttons = ideas.map((idea) => h("button", { onclick: () => suggest(idea) }, idea));
  const node = empty("chat", t("How can we help?"), t("Ask in your own words."), h("div.actions", buttons));
  node.classList.add("welcome");
  return node;
}
