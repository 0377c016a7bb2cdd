// The chat view: one's own conversations.

import { get, may, me, randomName } from "../core/api.js";
import { h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { drafts } from "../core/memory.js";
import { bar, detailBar, pagedList, place, row, split } from "../core/panes.js";
import { badge, empty, time } from "../core/parts.js";
import { t } from "../core/words.js";
import { conversation } from "./conversation.js";

const JOBS_A_PAGE = 100;
const NEW_THREAD = "new thread";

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
