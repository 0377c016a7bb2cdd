// How much waits for staff, for the menu and the tab's title.

import { get, withQuery } from "../core/api.js";
import { watch } from "../core/watch.js";

export const PAGE = 100;
const justAsked = new Map();

/** The menu and the list ask at the same moment, and mostly for the same. They then share one request. */
export function readInbox(query) {
  const address = withQuery("v1/inbox", query);
  if (!justAsked.has(address)) {
    justAsked.set(address, get(address));
    setTimeout(() => justAsked.delete(address));
  }
  return justAsked.get(address);
}

export const waiting = {
  /** Call `show(count as text)` after each reading. Polls in a hidden tab too, whose title shows the count. */
  follow(show) {
    async function read() {
      const { items, more } = await readInbox({ limit: PAGE });
      show(items.length ? `${items.length}${more ? "+" : ""}` : "");
    }
    const unknown = () => show("?");
    waiting.refresh = watch(undefined, read, () => true, unknown).refresh;
  },
};
