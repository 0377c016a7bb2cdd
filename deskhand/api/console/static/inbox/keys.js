// Working through the inbox by keyboard. No key decides anything: it leads to a button, which Enter presses.

import { h } from "../core/dom.js";
import { t } from "../core/words.js";

export function listenToKeys(view, signal, { next, previous }) {
  const focus = (selector) => [...view.querySelectorAll(selector)].find((node) => node.checkVisibility())?.focus();
  const KEYS = {
    j: next,
    k: previous,
    a: () => focus(".detail .actions button"),
    r: () => focus(".detail :is(button[value=reject], .composer textarea, .answer textarea)"),
    "/": () => focus("[type=search]"),
  };

  function onkeydown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (event.target.matches("input, select, textarea")) {
      if (event.key !== "Escape") return;
      event.preventDefault();
      focus(event.target.closest(".detail") ? ".detail h2" : "h1");
    } else if (Object.hasOwn(KEYS, event.key)) {
      event.preventDefault();
      KEYS[event.key]();
    }
  }
  addEventListener("keydown", onkeydown, { signal });
}

export function keyHelp() {
  const keys = [
    ["J", t("Next item")],
    ["K", t("Previous item")],
    ["A", t("Go to the buttons")],
    ["R", t("Go to Reject, or to the reply")],
    ["/", t("Search")],
    ["Esc", t("Leave a field")],
  ];
  return h(
    "dl.facts.keys",
    keys.map(([key, what]) => [h("dt", h("kbd", key)), h("dd", what)]),
  );
}
