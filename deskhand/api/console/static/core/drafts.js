// What someone has typed and not yet sent. It outlives a click away, a reload and the end of a session.

import { randomName } from "./api.js";
import { drafts } from "./memory.js";
import { number, t } from "./words.js";

/** The control that shows each draft now. It may be newer than the one whose words are being saved. */
const shown = new Map();

addEventListener("hashchange", () => shown.forEach(({ control }, name) => control.isConnected || shown.delete(name)));
// Another tab has typed, or has sent the draft.
addEventListener("storage", () => shown.forEach(({ restore }) => restore()));

/**
 * Keep what is typed or chosen in `control` under `name`, which says what it is for, such as `comment TKT-1`.
 * The control's present value is its untouched one.
 */
export function draft(name, control) {
  const untouched = control.value;
  const stored = () => drafts.get(name) ?? {};
  let saved;

  function keep() {
    const { attempt } = stored();
    drafts.set(name, control.value === untouched && !attempt ? undefined : { text: control.value, attempt });
    saved = stored().text;
  }

  function write(text) {
    control.value = text;
    control.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function restore() {
    const { text } = stored();
    if (text === saved) return;
    saved = text;
    control.value = text ?? untouched;
  }

  /**
   * Run `save(text, key)`, then take that text out of the control, leaving what was typed meanwhile.
   * Until a save succeeds, the same text and `rest` (any JSON that is sent with it) get the same idempotency key.
   */
  async function send(save, rest) {
    const text = control.value;
    const content = JSON.stringify([text.trim(), rest]);
    const before = stored().attempt ?? entry.attempt;
    const attempt = (entry.attempt = before?.content === content ? before : { content, key: randomName() });
    drafts.set(name, { text, attempt });
    const result = await save(text, attempt.key);
    entry.attempt = undefined;
    const typed = shown.get(name)?.control.value ?? stored().text ?? text;
    replace(typed.startsWith(text) ? typed.slice(text.length) : typed);
    return result;
  }

  function replace(text) {
    drafts.set(name, undefined);
    (shown.get(name) ?? entry).write(text);
  }

  const entry = { control, write, restore };
  shown.set(name, entry);
  restore();
  control.addEventListener("input", keep);
  return { send, write, clear: () => replace(untouched) };
}

/** In place of `maxlength`, which cuts a paste without a word: the text stays whole, and its form says why it waits. */
export function limited(control, most) {
  function check() {
    const length = [...control.value].length;
    const counts = { length: number(length), most: number(most) };
    control.setCustomValidity(length > most ? t("This has {length} characters. Shorten it to {most}.", counts) : "");
  }
  control.addEventListener("input", (event) => {
    const wasValid = control.validity.valid;
    check();
    if (wasValid && event.isTrusted) control.reportValidity();
  });
  // After a draft has been put back.
  queueMicrotask(check);
  return control;
}
