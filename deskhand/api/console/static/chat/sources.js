// The help articles behind an answer.

import { h } from "../core/dom.js";
import { t } from "../core/words.js";

/** Only a web address becomes a link: an article's text is not trusted. */
function named({ title, url }) {
  if (!/^https?:\/\//i.test(url ?? "")) return h("span", title);
  return h("a", { href: url, title: url, target: "_blank", rel: "noopener noreferrer" }, title);
}

export const sources = (job) => job.sources.length > 0 && h("div.meta.sources", h("span", t("Sources:")), job.sources.map(named));
