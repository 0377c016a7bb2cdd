// The chat view: one's own conversations.

import { get, may, me, randomName } from "../core/api.js";
import { h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { bar, detailBar, pagedList, place, row, split } from "../core/panes.js";
import { badge, empty, time } from "../core/parts.js";
import { t } from "../core/words.js";
import { conversation } from "./conversation.js";

const JOBS_A_PAGE = 100;

export function chat(signal) {
  const list = pagedList(signal, {
    load: conversations,
    build: ({ thread, title, created, status }) =>
      row(place("chat", { thread }), title, time(created), status === "needs_approval" && badge(status)),
    nothing: () => empty("chat", t("No conversations yet"), t("Those that you start are kept here.")),
    polls: () => false,
  });
  const start = h("a.button", { href: place("chat", { new: 1 }) }, icon("plus"), t("New"));
  return split([bar(t("Chat"), start), list.nodes], ({ thread }, shown) => titled(thread, shown, list.refresh));
}

/** The API lists jobs, newest first, so a conversation is named after the oldest of its jobs on the page. */
async function conversations(before) {
  const jobs = await get("v1/jobs", { user: me.user, graphs: "desk", limit: JOBS_A_PAGE, before });
  const found = new Map();
  for (const { thread, text, created, status } of jobs) {
    const newer = found.get(thread);
    found.set(thread, { thread, created, ...newer, title: text, ...(status === "needs_approval" && { status }) });
  }
  return { items: [...found.values()], next: jobs.length === JOBS_A_PAGE && jobs.at(-1).job_id };
}

function titled(given, signal, changed) {
  const name = given ?? randomName();
  const title = h("span", given ? "" : t("New conversation"));
  const sent = () => history.replaceState(null, "", place("chat", { thread: name }));
  const { thread, nodes } = conversation(name, signal, { welcome, sent });
  thread.addEventListener("change", () => {
    title.textContent = thread.messages.find(({ role }) => role === "user")?.text ?? t("New conversation");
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
