// One's own conversation: what has been said, who has it, and the box to write in.

import { me } from "../core/api.js";
import { h, redrawOne } from "../core/dom.js";
import { t } from "../core/words.js";
import { composer } from "./composer.js";
import { submitJob } from "./files.js";
import { Thread } from "./thread.js";
import { transcript } from "./transcript.js";

/** `welcome(suggest)` builds what stands there before the first message, and `sent` is called after each. */
export function conversation(name, signal, { welcome, sent }) {
  const thread = new Thread({ thread: name, user: me.user }, signal);
  const [opening, held] = [h("div"), h("div", { role: "status" })];
  const box = composer(t("Write a message"), send, { address: thread.address, files: true });
  const sheet = h("div.sheet", thread.fault, opening, transcript(thread, { owner: true }));
  const scroll = h("div.scroll.latest", sheet);
  box.takesDropsOn(scroll);

  async function send(message) {
    await submitJob({ ...thread.address, ...message });
    sent?.();
    scroll.scrollTop = 0;
    thread.refresh();
  }

  thread.addEventListener("change", () => {
    const { about, messages } = thread;
    redrawOne(opening, !messages.length, () => h("div", welcome(box.suggest)));
    const news = about?.holder
      ? t("A member of our staff is with you.")
      : about?.since && t("Our staff have been told, and will answer here.");
    redrawOne(held, news, () => h("p.note.warn", news));
  });
  return { thread, nodes: [scroll, h("div.sheet.dock", held, box.node)] };
}
