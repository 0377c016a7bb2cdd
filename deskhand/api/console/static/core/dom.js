// Building elements. A string only ever becomes a text node, so nothing that people write is read as markup.

/** h("a.row", {href, onclick}, ...children). The attributes are optional, and null or false is left out. */
export function h(name, ...rest) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (isShown(value)) node.setAttribute(key, value === true ? "" : value);
  }
  return fill(node, rest);
}

export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (isShown(child)) node.append(child);
  return node;
}

const isShown = (value) => value != null && value !== false;
const drawn = new WeakMap();

/**
 * Make `entries`, each [what it shows, a function that builds it], the children of `parent`.
 * A child that shows the same as before is left alone, with its focus, its selection and what was typed in it.
 */
export function redraw(parent, entries) {
  const before = drawn.get(parent) ?? new Map();
  const now = new Map();
  for (const [shows, build] of entries.filter(Boolean)) {
    const key = JSON.stringify(shows);
    now.set(key, before.get(key) ?? build());
  }
  for (const [key, node] of before) if (!now.has(key)) node.remove();
  let next = parent.firstChild;
  for (const node of now.values()) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  drawn.set(parent, now);
}

/** The same for one child. */
export const redrawOne = (parent, shows, build) => redraw(parent, [shows && [shows, build]]);
