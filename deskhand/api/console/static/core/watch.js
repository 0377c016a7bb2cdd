// Keeping what is shown up to date. Lists poll: a browser allows six connections to a host, so streams are scarce.

import { h, redrawOne } from "./dom.js";
import { empty } from "./parts.js";
import { t } from "./words.js";

const clock = new EventTarget();
const tick = () => clock.dispatchEvent(new Event("tick"));
setInterval(tick, 4000);
addEventListener("online", tick);
addEventListener("focus", tick);

export const onTick = (signal, listener) => clock.addEventListener("tick", listener, { signal });

/**
 * Run `load` now, and on each tick while `polls()` or after a failure, until `signal` aborts.
 * Returns `refresh`, which runs it again, and `fault`, an element that says why it failed.
 */
export function watch(signal, load, polls = () => !document.hidden) {
  const fault = h("div");
  let running, stale, loaded, failure;

  // One load at a time, so that a slow answer never overwrites a newer one.
  async function run() {
    while (stale && !signal?.aborted) {
      stale = false;
      failure = await load().then(
        () => void (loaded = true),
        (error) => error,
      );
      // The banner tells of these, and what was loaded is still worth reading.
      const quiet = loaded && [0, 401].includes(failure?.status);
      redrawOne(fault, !quiet && failure?.message, () =>
        empty("alert", t("This cannot be shown"), failure.message, h("button", { onclick: refresh }, t("Try again"))),
      );
      if (failure && failure.status === undefined) reportError(failure);
    }
    running = null;
  }

  function refresh() {
    stale = true;
    return (running ??= run());
  }

  onTick(signal, () => running || ((failure || polls()) && refresh()));
  refresh();
  return { refresh, fault };
}
