// Keeping what is shown up to date. Lists poll: a browser allows six connections to a host, so streams are scarce.

import { ApiError } from "./api.js";
import { h, redrawOne } from "./dom.js";
import { empty } from "./parts.js";
import { shortTime, t } from "./words.js";

const OVERDUE_MS = 6000;
const clock = new EventTarget();
const tick = () => clock.dispatchEvent(new Event("tick"));
setInterval(tick, 4000);
addEventListener("online", tick);
addEventListener("focus", tick);
document.addEventListener("visibilitychange", () => document.hidden || tick());

export const onTick = (signal, listener) => clock.addEventListener("tick", listener, { signal });

/**
 * Run `load` now, and on each tick while `polls()` or after a failure, until `signal` aborts.
 * Returns `refresh`, which runs it again, and `fault`, an element that says why it failed or that what is shown is old.
 * `doubt` is called when a load fails or is overdue, to take down whatever must not be shown unless it is current.
 */
export function watch(signal, load, polls = () => !document.hidden, doubt = () => {}) {
  const fault = h("div");
  let running, isWanted, loadedAt, failure;

  function report(error) {
    if (error) doubt();
    // The banner says why, and what was loaded is still worth reading.
    const isOld = loadedAt && error && (error.status === 0 || error.status === 401 || error.status >= 500);
    if (isOld) return redrawOne(fault, loadedAt, () => outOfDate(loadedAt));
    redrawOne(fault, error?.message, () =>
      empty("alert", t("This cannot be shown"), error.message, h("button", { onclick: refresh }, t("Try again"))),
    );
  }

  // One load at a time, so that a slow answer never overwrites a newer one.
  async function run() {
    while (isWanted && !signal?.aborted) {
      isWanted = false;
      const overdue = setTimeout(report, OVERDUE_MS, new ApiError(0, t("The desk is slow to answer.")));
      failure = await load().then(
        () => void (loadedAt = new Date()),
        (error) => error,
      );
      clearTimeout(overdue);
      report(failure);
      if (failure && failure.status === undefined) reportError(failure);
    }
    running = null;
  }

  function refresh() {
    isWanted = true;
    return (running ??= run());
  }

  onTick(signal, () => running || ((failure || polls()) && refresh()));
  refresh();
  return { refresh, fault };
}

function outOfDate(since) {
  return h("p.note.warn.stale", { role: "status" }, t("Not up to date. This is how it stood at {time}.", { time: shortTime(since) }));
}
