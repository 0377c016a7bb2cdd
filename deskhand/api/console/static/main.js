// The frame, and which view the address opens in it.

import { chat } from "./chat/chat.js";
import { get, may, me, post } from "./core/api.js";
import { banner } from "./core/banner.js";
import { fill, h } from "./core/dom.js";
import { icon } from "./core/icons.js";
import { forgetAll, forgetOthersAndOld, places } from "./core/memory.js";
import { here, place } from "./core/panes.js";
import { toast, toasts } from "./core/parts.js";
import { keepScroll } from "./core/scrolling.js";
import { watch } from "./core/watch.js";
import { language, t } from "./core/words.js";
import { inbox } from "./inbox/inbox.js";
import { waiting } from "./inbox/waiting.js";
import { audit } from "./records/audit.js";
import { conversations } from "./records/conversations.js";
import { health } from "./records/health.js";
import { jobs } from "./records/jobs.js";
import { schedules } from "./records/schedules.js";
import { tickets } from "./records/tickets.js";
import { unanswered } from "./records/unanswered.js";

// The roles only tidy the menu: the API decides what a key may do.
const VIEWS = [
  { name: "chat", title: t("Chat"), build: chat },
  { name: "inbox", title: t("Inbox"), build: inbox, roles: ["staff"] },
  { name: "tickets", title: t("Tickets"), build: tickets },
  { name: "conversations", title: t("Conversations"), build: conversations, roles: ["staff"] },
  { name: "jobs", title: t("Jobs"), build: jobs, roles: ["staff", "analyst"] },
  { name: "schedules", title: t("Schedules"), build: schedules, roles: ["staff"] },
  { name: "audit", title: t("Audit trail"), build: audit, roles: ["staff"] },
  { name: "unanswered", title: t("Unanswered"), build: unanswered, roles: ["staff"] },
  { name: "health", title: t("Health"), build: health, roles: ["staff", "monitor"] },
];

/** No agent serves a monitor, who has no tickets either. */
const onlyMonitors = () => `${me.roles}` === "monitor";

const main = h("main");
const count = h("span.count");
const links = new Map();
let current, viewing, showing;

function start() {
  forgetOthersAndOld();
  for (const view of VIEWS.filter(({ roles }) => (roles ? may(...roles) : !onlyMonitors()))) {
    links.set(view, h("a", { href: place(view.name) }, icon(view.name), view.title, view.name === "inbox" && count));
  }
  if (may("staff")) {
    waiting.follow((text) => {
      count.textContent = text;
      entitle();
    });
  }
  const skip = h("button.skip", { onclick: focusContent }, t("Skip to the content"));
  fill(document.body, skip, rail(), banner(), main, toasts);
  // Signing in again leads here with no view in the address.
  history.replaceState("seen", "", location.hash || places.get("address"));
  addEventListener("hashchange", route);
  addEventListener("pagehide", () => places.set("address", location.hash));
  route();
}

function rail() {
  const roles = me.roles.includes("*") ? t("every role") : me.roles.join(", ");
  const leave = { onclick: signOut, title: t("Sign out"), "aria-label": t("Sign out") };
  return h(
    "header.rail",
    h("div.brand", h("img", { src: "static/icon.svg", alt: "", width: 26, height: 26 }), "Deskhand"),
    h("nav", [...links.values()]),
    h(
      "div.me",
      h("div", h("strong.clip", me.user), h("span.clip.muted", roles)),
      h("button.quiet", leave, icon("leave")),
    ),
  );
}

function signOut() {
  function leave() {
    forgetAll();
    location.assign("./");
  }
  post("signout").then(leave, (error) => (error.status === 401 ? leave() : toast(error.message)));
}

function route() {
  const { view: name, query } = here();
  const view = [...links.keys()].find((each) => each.name === name);
  if (!view) return location.replace(onlyMonitors() ? place("health") : place("chat", { new: 1 }));
  showing?.abort();
  showing = new AbortController();
  if (current?.view !== view) {
    viewing?.abort();
    viewing = new AbortController();
    current = { view, ...view.build(viewing.signal) };
    fill(main, current.node);
    for (const box of main.querySelectorAll(".scroll")) keepScroll(box, `scroll ${name}`, viewing.signal);
    for (const [each, link] of links) link.ariaCurrent = each === view ? "page" : null;
    // On a phone the menu scrolls sideways. `scrollIntoView` would also move where Tab starts from.
    const link = links.get(view);
    link.parentNode.scrollLeft = link.offsetLeft - link.parentNode.clientWidth / 2;
  }
  current.show?.(query, showing.signal);
  keepPlace();
  entitle();
  focusContent();
}

/** An item that is opened by a link starts afresh, and one that Back or a reload leads to is as it was left. */
function keepPlace() {
  const name = `scroll ${location.hash}`;
  if (!history.state) places.set(name, undefined);
  history.replaceState("seen", "");
  places.set("address", location.hash);
  const box = main.querySelector(".detail .scroll");
  if (box) keepScroll(box, name, showing.signal);
}

function entitle() {
  document.title = `${count.textContent && `(${count.textContent}) `}${current?.view.title ?? ""} · Deskhand`;
}

function focusContent() {
  // On a touch screen, focusing the box would cover the conversation with a keyboard.
  const box = matchMedia("(pointer: fine)").matches ? [".open .composer textarea"] : [];
  const wanted = [...box, ".open .detail h2", "h1"].map((selector) => main.querySelector(selector));
  wanted.find((node) => node?.checkVisibility())?.focus({ preventScroll: true });
}

document.documentElement.lang = language;
const starting = new AbortController();
const { fault } = watch(starting.signal, async () => {
  Object.assign(me, await get("v1/me"));
  starting.abort();
  start();
});
document.body.append(fill(main, fault));
