// The line above every view that says when the desk is away, the session has ended, or no worker is running.

import { get, may, me } from "./api.js";
import { h, redrawOne } from "./dom.js";
import { watch } from "./watch.js";
import { t } from "./words.js";

const TROUBLES = {
  away: () => [t("The desk cannot be reached. Trying again…")],
  signedOut: () => [t("Your session has ended."), h("a", { href: "./" }, t("Sign in again"))],
  idle: () => [
    t("Answers are delayed: a worker is missing or stuck. Messages are kept until it is back."),
    may("staff", "monitor") && h("a", { href: "#health" }, t("Health")),
  ],
};

export function banner() {
  const node = h("div.banner", { role: "alert" });
  const show = (trouble) => redrawOne(node, trouble, () => h("p", TROUBLES[trouble]()));
  watch(
    undefined,
    () => diagnose().then(show),
    undefined,
    () => show("away"),
  );
  return node;
}

async function diagnose() {
  try {
    const { user, roles } = await get("v1/me");
    // Tabs share the cookie, and this one must not act under a name that it does not show.
    if (user !== me.user || `${roles}` !== `${me.roles}`) location.reload();
  } catch (error) {
    return error.status === 401 ? "signedOut" : "away";
  }
  return get("healthz").then(
    () => null,
    (error) => (error.status === 503 ? "idle" : "away"),
  );
}
