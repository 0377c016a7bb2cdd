// Pictures and files from the API. A browser sends no token for them by itself, so a visitor's are fetched.

import { request, visitor } from "./api.js";
import { h } from "./dom.js";

const fetched = (address) => request(address).then((response) => (response.ok ? response.blob() : Promise.reject()));

/** As a data: address, in which an SVG has no origin of ours, even when it is opened in a tab. */
export function picture(name, address, alt) {
  if (!visitor.token) return h(name, { src: address, alt, loading: "lazy" });
  const [node, reader] = [h(name, { alt }), new FileReader()];
  reader.onload = () => (node.src = reader.result);
  fetched(address).then(
    (blob) => reader.readAsDataURL(blob),
    () => {},
  );
  return node;
}

/** The attributes of a link that saves a file. */
export function saves(address, download) {
  async function onclick(event) {
    event.preventDefault();
    const href = URL.createObjectURL(new Blob([await fetched(address)], { type: "application/octet-stream" }));
    h("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  return { href: address, download, ...(visitor.token && { onclick }) };
}
