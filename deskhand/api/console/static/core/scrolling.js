// Coming back to where a box was scrolled to.

import { places } from "./memory.js";

/** The content comes later than the box, so the position is set as it grows, until it fits or the user takes over. */
export function keepScroll(box, name, signal) {
  let wanted = places.get(name) ?? 0;
  let isRestoring = true;

  function restore() {
    // A phone hides the list while an item is open.
    if (!box.clientHeight) isRestoring = true;
    else if (isRestoring) {
      box.scrollTop = wanted;
      isRestoring = Math.abs(box.scrollTop - wanted) > 1;
    }
  }

  function keep() {
    if (isRestoring || !box.clientHeight) return;
    wanted = box.scrollTop;
    places.set(name, wanted || undefined);
  }

  const [sizes, content] = [new ResizeObserver(restore), new MutationObserver(restore)];
  sizes.observe(box);
  content.observe(box, { childList: true, subtree: true });
  signal.addEventListener("abort", () => [sizes, content].forEach((observer) => observer.disconnect()));
  box.addEventListener("scroll", keep, { signal });
  for (const type of ["wheel", "pointerdown", "keydown"]) {
    box.parentNode.addEventListener(type, () => (isRestoring = false), { signal, passive: true });
  }
}
