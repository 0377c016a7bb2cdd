// All that waits for staff. The menu's count and the inbox share one reading of it.

import { get, may } from "../core/api.js";
import { watch } from "../core/watch.js";

const [PAGE, MOST] = [100, 1000];
const news = new EventTarget();
let limit = PAGE;

export const waiting = {
  items: [],
  /** Whether a list was longer than what was read of it. */
  isCut: false,

  /** Call `listener` after each reading. Polls in a hidden tab too, whose title shows the count. */
  follow(signal, listener) {
    news.addEventListener("read", listener, { signal });
    if (waiting.refresh) waiting.refresh();
    else
      Object.assign(
        waiting,
        watch(undefined, read, () => true),
      );
  },

  hasMore: () => waiting.isCut && limit < MOST,

  readMore() {
    limit = Math.min(MOST, limit + PAGE);
    waiting.refresh();
  },
};

async function read() {
  const lists = await Promise.all(["unsettled", "approvals", "hand-offs"].map((name) => get(`v1/${name}`, { limit })));
  const [unsettled, approvals, handOffs] = lists;
  waiting.isCut = lists.some(({ length }) => length === limit);
  waiting.items = [
    ...unsettled.map((call) => ({ call })),
    ...approvals.filter(({ approver }) => approver !== "user" && may(approver)).map((approval) => ({ approval })),
    ...handOffs.map((thread) => ({ thread })),
  ];
  news.dispatchEvent(new Event("read"));
}
