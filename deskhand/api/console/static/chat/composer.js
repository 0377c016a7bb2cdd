// The box to write in. Enter sends, and Shift+Enter starts a new line.

import { randomName } from "../core/api.js";
import { h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { form } from "../core/parts.js";
import { t } from "../core/words.js";
import { filePicker } from "./files.js";

/**
 * `send({text, key})`, with `files` too if it takes them.
 * A message that is sent again after a failure keeps its key, so it arrives once.
 */
export function composer(label, send, { files: takesFiles = false } = {}) {
  let unsent;
  const picker = takesFiles ? filePicker() : null;
  const box = h("textarea", { rows: 1, placeholder: label, "aria-label": label, onkeydown });
  const button = h("button.primary", { "aria-label": t("Send") }, icon("send"));
  const node = form("form.composer", submit, picker?.list, box, picker?.button, button, picker?.fault);
  picker?.listens(node);

  async function submit() {
    const typed = box.value;
    const [text, files] = [typed.trim(), picker?.chosen()];
    if (!text && !files?.length) return;
    if (unsent?.text !== text || unsent.files !== files) unsent = { text, files, key: randomName() };
    await send(unsent);
    unsent = null;
    picker?.remove(files);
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
  return { node, suggest, takesDropsOn: picker?.listens };
}
