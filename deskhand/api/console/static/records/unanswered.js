// The questions that found no help article, each beside its conversation.

import { h } from "../core/dom.js";
import { bar, pagedList, place, split } from "../core/panes.js";
import { empty, time } from "../core/parts.js";
import { t } from "../core/words.js";
import { handOff } from "../inbox/hand-off.js";
import { pageOf } from "./narrowing.js";

export function unanswered(signal) {
  const list = pagedList(signal, {
    load: (before) => pageOf("v1/unanswered", { before }, "call_id"),
    build: ({ call_id: id, user, thread, text, query, created }) =>
      h(
        "a.row",
        { href: place("unanswered", { user, thread, id }) },
        h("span.excerpt", text || query),
        h("span.meta", h("span.clip", t("Searched for “{query}”", { query }))),
        h("span.meta", h("span.clip", user), time(created)),
      ),
    nothing: () => empty("unanswered", t("No such questions"), t("A question that finds no help article is listed here.")),
  });
  return split([bar(t("Unanswered")), list.nodes], ({ user, thread }, shown) =>
    thread
      ? handOff({ user, thread }, shown)
      : empty("unanswered", t("Questions that found no help article"), t("They show which article to write next. Choose one to read its conversation.")),
  );
}
