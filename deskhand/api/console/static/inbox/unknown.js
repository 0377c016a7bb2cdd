// Settling a write that was cut off, so that nobody knows whether it happened.

import { get, jobOf, path, post } from "../core/api.js";
import { h, redrawOne } from "../core/dom.js";
import { detailBar, place, sheet } from "../core/panes.js";
import { empty, facts, form } from "../core/parts.js";
import { watch } from "../core/watch.js";
import { t } from "../core/words.js";

export function unknownOutcome(id, signal, finish) {
  const card = h("div");
  const { fault } = watch(signal, async () => {
    const job = await get(path`v1/jobs/${jobOf(id)}`);
    const call = job.calls.find((each) => each.id === id && each.status === "unknown");
    redrawOne(card, [call], () =>
      call ? question(job, call, finish) : empty("check", t("No longer waiting"), t("This has been settled.")),
    );
  });
  const timeline = h("a.button", { href: place("jobs", { id: jobOf(id) }) }, t("Timeline"));
  return [detailBar(t("Unknown outcome"), timeline), sheet(fault, card)];
}

function question({ user, text }, call, finish) {
  async function settle(happened) {
    await post(path`v1/unsettled/${call.id}/settle`, { happened: happened === "yes" });
    finish(t("Settled"));
  }
  return form(
    "form.card",
    settle,
    h("p.lead", t("Did {tool} go through for {user}?", { tool: call.name, user })),
    h(
      "p.muted",
      t("The call was cut off. Look in the system that it writes to. Until you answer, this user cannot use the tool."),
    ),
    facts([
      [t("Request"), text],
      ...Object.entries(call.arguments),
      [t("Error"), call.error],
      [t("Late result"), call.result],
    ]),
    h(
      "div.actions",
      h("button", { value: "yes" }, t("It happened")),
      h("button", { value: "no" }, t("It did not happen")),
    ),
  );
}
