// The box to write in. Enter sends, and Shift+Enter starts a new line.

import { randomName } from "../core/api.js";
import { h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { form } from "../core/parts.js";
import { t } from "../core/words.js";

/** `send({text, key})`. A text that is sent again after a failure keeps its key, so it arrives once. */
export function composer(label, send) {
  let unsent;
  const box = h("textarea", { rows: 1, placeholder: label, "aria-label": label, onkeydown });
  const node = form("form.composer", submit, box, h("button.primary", { "aria-label": t("Send") }, icon("send")));

  async function submit() {
    const typed = box.value;
    if (!typed.trim()) return;
    if (unsent?.text !== typed.trim()) unsent = { text: typed.trim(), key: randomName() };
    await send(unsent);
    unsent = null;
    if (box.value.startsWith(typed)) box.value = box.value.slice(typed.length);
  }

  function onkeydown(event) {
    // In an input method for Chinese, Enter picks a word. Safari tells of that only by the key code.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    node.requestSubmit();
  }

  function suggest(text) {
    box.value = text;
    box.focus();
  }
  return { node, suggest };
}
