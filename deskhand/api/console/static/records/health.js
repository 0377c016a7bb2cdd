// The health view: queues, workers, and how much waits for people.

import { get } from "../core/api.js";
import { h, redrawOne } from "../core/dom.js";
import { bar, sheet } from "../core/panes.js";
import { pill, section, table } from "../core/parts.js";
import { watch } from "../core/watch.js";
import { duration, number, t } from "../core/words.js";

const COUNTS = {
  open_jobs: t("Open jobs"),
  approvals: t("Approvals"),
  hand_offs: t("Hand-offs"),
  unsettled: t("Unknown outcomes"),
  unsent_webhooks: t("Unsent webhooks"),
};

export function health(signal) {
  const [verdict, counts, queues, workers] = [h("div", { role: "status" }), h("div"), h("div"), h("div")];
  async function load() {
    const fleet = await get("v1/status");
    const faults = Object.entries(fleet.queues).flatMap(faultOf);
    faults.push(...fleet.failing_models.map((model) => t("The model {model} is failing, so jobs wait.", { model })));
    if (fleet.memory_used > 0.8) faults.push(t("Redis is nearly full. Past 90% it takes no new job."));
    if (fleet.archiving_fails) faults.push(t("Workers cannot write the history to the database. See their log."));
    redrawOne(verdict, faults, () =>
      h(
        "div.stack",
        faults.length
          ? faults.map((each) => h("p.note.bad", each))
          : h("p.note.good", t("Every queue has a worker that is taking work.")),
      ),
    );
    redrawOne(counts, fleet, () => tiles(fleet));
    redrawOne(queues, fleet.queues, () => queueTable(fleet.queues));
    redrawOne(workers, fleet.workers.length > 0 && fleet.workers, () => workerTable(fleet.workers));
  }

  function doubt() {
    redrawOne(verdict, "unknown", () => h("p.note.bad", t("Health is unknown: the desk cannot be asked just now.")));
    redrawOne(queues, null);
    redrawOne(workers, null);
  }

  const { fault } = watch(signal, load, undefined, doubt);
  return { node: h("section.pane", bar(t("Health")), sheet(verdict, fault, counts, queues, workers)) };
}

function faultOf([queue, { workers, stalled }]) {
  if (!workers) return t("No worker takes the {queue} queue. Start one with “deskhand worker”.", { queue });
  return stalled ? t("The workers on the {queue} queue have stopped taking work. Restart them.", { queue }) : [];
}

function tiles(fleet) {
  return h(
    "div.tiles",
    Object.entries(COUNTS).map(([name, label]) => h("div.card", h("strong", number(fleet[name])), label)),
  );
}

function queueTable(queues) {
  const rows = Object.entries(queues).map(([name, { waiting, oldest_seconds, workers, stalled }]) => [
    name,
    !workers ? pill(t("No worker"), "bad") : stalled ? pill(t("Stalled"), "bad") : pill(t("Healthy"), "good"),
    waiting ? duration(1000 * oldest_seconds) : "–",
    number(waiting),
    number(workers),
  ]);
  return section(t("Queues"), table([t("Queue"), t("Status"), t("Longest wait"), t("Waiting"), t("Workers")], rows));
}

/** A worker is named by its queues, a space, and its host and process. */
function workerTable(workers) {
  const rows = workers
    .map((name) => name.split(" "))
    .map(([queues, ...host]) => [host.join(" "), queues.replaceAll(",", ", ")]);
  return section(t("Workers"), table([t("Process"), t("Queues")], rows));
}
