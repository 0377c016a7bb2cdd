// Showing Markdown. The server parses it, and allows only harmless elements and links.

import { post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { framed } from "../core/parts.js";

/** The text stands as it is until it has been parsed, and stays so if it cannot be. */
export function markdown(text) {
  const node = h("div.prose", h("p.verbatim", text));
  post("markdown", { text }).then(
    (elements) => fill(node, elements.map(build)),
    () => {},
  );
  return node;
}

function build(element) {
  if (typeof element === "string") return element;
  const [tag, attributes, ...children] = element;
  const outward = tag === "a" ? { target: "_blank", rel: "noopener noreferrer", title: attributes.href } : {};
  const node = h(tag, { ...attributes, ...outward }, children.map(build));
  return tag === "table" ? framed(node) : node;
}
