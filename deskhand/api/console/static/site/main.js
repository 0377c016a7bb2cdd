// The chat that other sites embed: the console's conversation, for one visitor, with a token in place of a cookie.

import { conversation } from "../chat/conversation.js";
import { get, me, randomName, visitor } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { places } from "../core/memory.js";
import { empty, time } from "../core/parts.js";
import { watch } from "../core/watch.js";
import { language, t } from "../core/words.js";
import { askForToken, onPageMessage, tellPage } from "./page.js";

// A site's backend may keep other threads under the customer's name, which are not for this chat.
const PREFIX = "site-";
const isOurs = ({ thread }) => thread.startsWith(PREFIX);
const OPEN = "open conversation";
const READ = 50;
const EARLIER_SHOWN = 4;

const title = new URLSearchParams(location.search).get("title") ?? "";
const main = h("main");
const startNew = barButton(t("New conversation"), "plus", () => show());
startNew.hidden = true;
let showing;

function barButton(label, name, onclick) {
  return h("button.quiet", { "aria-label": label, title: label, onclick }, icon(name));
}

async function start() {
  visitor.token = await askForToken();
  if (!visitor.token) return fill(main, empty("chat", t("Sign in to chat"), t("We can help once you have signed in.")));
  Object.assign(me, await get("v1/me"));
  const jobs = await get("v1/jobs", { graphs: "desk", limit: READ });
  show(places.get(OPEN) ?? jobs.find(isOurs)?.thread);
}

function show(name = PREFIX + randomName()) {
  // So that the site's next page opens the same one, with its draft.
  places.set(OPEN, name);
  showing?.abort();
  showing = new AbortController();
  const { thread, nodes } = conversation(name, showing.signal, { welcome });
  const [scroll] = nodes;
  // Or Safari's keyboard could not scroll a conversation that has no link.
  Object.assign(scroll, { tabIndex: 0, role: "group", ariaLabel: t("Chat") });
  let heard;
  thread.addEventListener("change", () => {
    const { messages } = thread;
    startNew.hidden = !messages.length;
    const last = JSON.stringify(messages.findLast(({ role }) => role !== "user") ?? null);
    if (heard && last !== heard) tellPage("news");
    heard = last;
  });
  fill(main, nodes);
  focusBox();
}

function welcome() {
  const earlier = h("div");
  const open = ({ thread, title, updated }) => h("button", { onclick: () => show(thread) }, h("span.clip", title), time(updated));
  async function list() {
    const threads = (await get("v1/threads", { graphs: "desk", limit: READ })).filter(isOurs).slice(0, EARLIER_SHOWN);
    fill(earlier, threads.length > 0 && h("section.stack.earlier", h("h2.label", t("Earlier conversations")), threads.map(open)));
  }
  watch(showing.signal, list, () => false);
  return [empty("chat", t("How can we help?"), t("Ask in your own words.")), earlier];
}

/** Never from the page around. On a touch screen, a keyboard would cover the conversation. */
function focusBox() {
  if (document.hasFocus() && matchMedia("(pointer: fine)").matches) main.querySelector("textarea")?.focus();
}

/** A token that names someone else, after a sign-in or a sign-out in another tab, starts the chat afresh. */
visitor.renew = async () => {
  const token = await askForToken();
  const reply = token && (await fetch("v1/me", { headers: { Authorization: `Bearer ${token}` }, credentials: "omit" }));
  if (reply && !reply.ok) return;
  if (reply && (await reply.json()).user === me.user) return void (visitor.token = token);
  if (me.user) await new Promise(() => location.reload());
};

document.documentElement.lang = language;
document.title = title;
addEventListener("keydown", ({ key, isComposing }) => key === "Escape" && !isComposing && tellPage("close"));
onPageMessage("focus", () => {
  window.focus();
  focusBox();
});

const starting = new AbortController();
const { fault } = watch(
  starting.signal,
  () => start().then(() => starting.abort()),
  () => false,
);
const close = barButton(t("Close the chat"), "cross", () => tellPage("close"));
fill(document.body, h("header", h("h1.clip", title), startNew, close), fill(main, fault));
