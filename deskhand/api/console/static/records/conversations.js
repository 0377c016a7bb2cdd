// The conversations view: everyone's, to search, read and take over.

import { h } from "../core/dom.js";
import { bar, filters, pagedList, place, row, split } from "../core/panes.js";
import { badge, empty, time } from "../core/parts.js";
import { t } from "../core/words.js";
import { handOff } from "../inbox/hand-off.js";
import { nameBox, pageOf, searchBox } from "./narrowing.js";

export function conversations(signal) {
  const narrowed = filters(() => list.restart(), searchBox(t("Search what was said")), nameBox("user", t("User"), "input.wide"));
  const list = pagedList(signal, {
    load: (before) => pageOf("v1/threads", { ...narrowed.values(), before }, "updated"),
    build: ({ user, thread, title, status, updated }) =>
      row(place("conversations", { user, thread }), title || thread, badge(status), h("span.clip", user), time(updated)),
    nothing: () =>
      empty("conversations", t("No conversations found"), t("To search for a phone number or an address, give the user too.")),
  });
  return split([bar(t("Conversations")), narrowed.node, list.nodes], ({ user, thread }, shown) =>
    thread
      ? handOff({ user, thread }, shown, { changed: list.refresh })
      : empty("conversations", t("Conversations"), t("Choose one to read it, or to take it over.")),
  );
}
