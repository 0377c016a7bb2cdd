// Showing Markdown. The server parses it, and allows only harmless elements and links.

import { post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { framed } from "../core/parts.js";
import { watch } from "../core/watch.js";

/** The text stands as it is until it has been parsed. That is tried again for as long as it is on the page. */
export function markdown(text) {
  const node = h("div.prose", h("p.verbatim", text));
  const parsing = new AbortController();
  async function parse() {
    try {
      fill(node, (await post("markdown", { text })).map(build));
    } catch (error) {
      const isRefused = error.status === 413 || error.status === 422;
      if (node.isConnected && !isRefused) throw error;
    }
    parsing.abort();
  }
  watch(parsing.signal, parse, () => false);
  return node;
}

function build(element) {
  if (typeof element === "string") return element;
  const [tag, attributes, ...children] = element;
  const outward = tag === "a" ? { target: "_blank", rel: "noopener noreferrer", title: attributes.href } : {};
  const node = h(tag, { ...attributes, ...outward }, children.map(build));
  return tag === "table" ? framed(node) : node;
}
