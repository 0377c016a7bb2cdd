// The box to write in. Enter sends, and Shift+Enter starts a new line.

import { h } from "../core/dom.js";
import { draft, limited } from "../core/drafts.js";
import { icon } from "../core/icons.js";
import { form } from "../core/parts.js";
import { t } from "../core/words.js";
import { filePicker } from "./files.js";

// As in engine/checks.py.
const MAX_TEXT = 100_000;

/**
 * `send({text, key})`, with `files` too if it takes them.
 * What is typed is kept as a draft for the thread at `address`.
 * A message that is sent again after a failure keeps its key, so it arrives once.
 */
export function composer(label, send, { address, files: takesFiles = false }) {
  const picker = takesFiles ? filePicker() : null;
  const box = limited(h("textarea", { rows: 1, placeholder: label, "aria-label": label, onkeydown }), MAX_TEXT);
  const button = h("button.primary", { "aria-label": t("Send") }, icon("send"));
  const node = form("form.composer", submit, picker?.list, box, picker?.button, button, picker?.fault);
  picker?.listens(node);
  const kept = draft(`message ${JSON.stringify([address.user, address.thread])}`, box);

  async function submit() {
    const [text, files] = [box.value.trim(), picker?.chosen()];
    if (!text && !files?.length) return;
    const fileMarks = files?.map(({ name, size, lastModified }) => [name, size, lastModified]);
    await kept.send((_, key) => send({ text, files, key }), fileMarks);
    picker?.remove(files);
  }

  function onkeydown(event) {
    // In an input method for Chinese, Enter picks a word. Safari tells of that only by the key code.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    node.requestSubmit();
  }

  function suggest(text) {
    kept.write(text);
    box.focus();
  }
  return { node, suggest, takesDropsOn: picker?.listens };
}
