// How much waits for staff, for the menu and the tab's title.

import { get } from "../core/api.js";
import { watch } from "../core/watch.js";

export const waiting = {
  /** Call `show(count as text)` after each reading. Polls in a hidden tab too, whose title shows the count. */
  follow(show) {
    async function read() {
      const { items, more } = await get("v1/inbox");
      show(items.length ? `${items.length}${more ? "+" : ""}` : "");
    }
    const unknown = () => show("?");
    waiting.refresh = watch(undefined, read, () => true, unknown).refresh;
  },
};
