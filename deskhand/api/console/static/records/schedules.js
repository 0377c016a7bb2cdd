// The schedules view: what runs when, how it last went, and removing one.

import { get, path, post, remove, unlessMissing } from "../core/api.js";
import { h, redrawOne } from "../core/dom.js";
import { bar, detailBar, filters, pagedList, place, row, sheet, split } from "../core/panes.js";
import { badge, empty, facts, form, more, pill, time } from "../core/parts.js";
import { watch } from "../core/watch.js";
import { fullTime, t } from "../core/words.js";
import { PAGE, nameBox } from "./narrowing.js";

const MOST = 1000;

export function schedules(signal) {
  const narrowed = filters(() => list.restart(), nameBox("user", t("User"), "input.wide"));
  const list = pagedList(signal, {
    async load(offset = 0) {
      const found = await get("v1/schedules", { ...narrowed.values(), offset, limit: PAGE + 1 });
      return { items: await withStatuses(found.slice(0, PAGE)), next: found.length > PAGE && offset + PAGE };
    },
    build(schedule) {
      const { id, user, text, graph, cron } = schedule;
      return row(place("schedules", { id, user }), text || graph, outcome(schedule), h("code.clip", cron), h("span.clip", user));
    },
    nothing: () => empty("schedules", t("No schedules found"), t("They are made with the client, the command line or the API.")),
    turns: [t("Previous"), t("Next")],
  });
  return split([bar(t("Schedules")), narrowed.node, list.nodes], ({ id, user }, shown) =>
    id ? detail(id, user, shown, list.refresh) : empty("schedules", t("Schedules"), t("Choose one to see how it last went, or to remove it.")),
  );
}

/** Add the status of each one's last job. */
async function withStatuses(found) {
  const ids = found.map((each) => each.last_job).filter(Boolean);
  const statuses = ids.length ? await post("v1/jobs/statuses", { ids }) : {};
  return found.map((each) => ({ ...each, status: statuses[each.last_job] }));
}

/** After a firing that started no job, `status` is that of an older one. */
function outcome({ error, last_run, status }) {
  if (error) return pill(t("Did not start"), "bad");
  if (status) return badge(status);
  return pill(last_run ? t("No longer kept") : t("Not run yet"));
}

async function find(id, user) {
  for (let offset = 0; ; offset += MOST) {
    const page = await get("v1/schedules", { user, offset, limit: MOST });
    const found = page.filter((each) => each.id === id);
    if (found.length || page.length < MOST) return (await withStatuses(found))[0];
  }
}

function detail(id, user, signal, changed) {
  const about = h("div");
  const removing = more(
    t("Remove this schedule"),
    form(
      "form.card",
      async () => {
        await remove(path`v1/schedules/${id}`).catch(unlessMissing);
        await Promise.all([refresh(), changed()]);
      },
      h("p", t("It will not run again, and this cannot be undone. The jobs that it has started go on.")),
      h("div.actions", h("button", t("Remove"))),
    ),
  );
  removing.hidden = true;
  const { refresh, fault } = watch(signal, async () => {
    const schedule = await find(id, user);
    removing.hidden = !schedule;
    redrawOne(about, [schedule], () =>
      schedule ? described(schedule) : empty("schedules", t("This schedule has been removed"), t("It starts no more jobs.")),
    );
  });
  return [detailBar(t("Schedule")), sheet(fault, about, removing)];
}

function described(schedule) {
  const { id, text, graph, cron, timezone, user, roles, thread, input, next_run, last_run, last_job, status, error } = schedule;
  return h(
    "div.stack",
    h("p.lead", text || graph),
    facts([
      [t("Runs at"), h("span", h("code", cron), ` (${timezone})`)],
      [t("Next run, in your time"), time(next_run, fullTime)],
      [t("Last run"), time(last_run, fullTime)],
      [t("Last outcome"), outcome(schedule)],
      [t("Reason"), error],
      [t("User"), user],
      [t("Roles"), roles],
      [t("Graph"), graph === "desk" ? null : graph],
      [t("Conversation"), thread],
      [t("Input"), input],
      ["ID", h("code", id)],
    ]),
    status && h("div.actions", h("a.button", { href: place("jobs", { id: last_job }) }, t("Open its last job"))),
  );
}
