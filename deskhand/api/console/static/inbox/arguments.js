// Editing a call's arguments. Each keeps its JSON type, and only those that were changed are sent.

import { parse } from "../core/api.js";
import { h } from "../core/dom.js";
import { draft } from "../core/drafts.js";
import { asText, isNested } from "../core/parts.js";
import { t } from "../core/words.js";

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?$/;

/** `read` gives undefined for a text that is not of the kind. */
const KINDS = {
  string: { name: t("text"), control: () => h("textarea", { rows: 1 }), read: (text) => text },
  number: {
    name: t("number"),
    control: () => h("input", { inputmode: "decimal", autocomplete: "off" }),
    read: (text) => (NUMBER.test(text.trim()) ? parse(text) : undefined),
    fault: t("Write a number, such as 12.50."),
  },
  boolean: {
    name: t("yes or no"),
    control: () => h("select", h("option", { value: "true" }, t("Yes")), h("option", { value: "false" }, t("No"))),
    read: (text) => (text ? text === "true" : undefined),
    fault: t("Choose yes or no."),
  },
  json: {
    name: "JSON",
    control: () => h("textarea", { rows: 1, spellcheck: "false" }),
    read(text) {
      try {
        return parse(text);
      } catch {
        return undefined;
      }
    },
    fault: t("This is not valid JSON."),
  },
};

function kindOf(value) {
  if (value === null || isNested(value)) return KINDS.json;
  return KINDS[typeof value] ?? KINDS.number;
}

/**
 * Returns the element, and `changes()`: the arguments that differ from those given.
 * Edits are drafts of the call `id`, and outlast a refusal: a field that went back to blank could mean the full amount.
 */
export function argumentsEditor(given, omitted = {}, id = "") {
  const list = h("div.stack");
  const editors = new Map();

  function add(name, kind, value) {
    const control = kind.control();
    control.value = value === undefined ? "" : asText(value);
    if (value === undefined) control.setAttribute("placeholder", t("Not given: as in the summary"));
    // Read back, because a textarea changes line endings.
    const untouched = control.value;
    const changed = () => control.value !== untouched;
    const line = h("label.argument", h("span", h("code", name), " ", h("small", kind.name)), control);
    function check() {
      // A tool may take a blank for "all of it".
      const blank = !control.value.trim() && t("Write a value here, or put back what it was.");
      control.setCustomValidity((changed() && (kind.read(control.value) === undefined ? kind.fault : blank)) || "");
      line.classList.toggle("changed", changed());
    }
    draft(`argument ${JSON.stringify([id, name, untouched])}`, control);
    control.addEventListener("input", check);
    check();
    editors.set(name, { changed, read: () => kind.read(control.value) });
    list.append(line);
  }

  for (const [name, value] of Object.entries(given)) if (!Object.hasOwn(omitted, name)) add(name, kindOf(value), value);
  for (const [name, type] of Object.entries(omitted)) add(name, KINDS[type === "integer" ? "number" : type] ?? KINDS.json);
  const changes = () =>
    Object.fromEntries([...editors].filter(([, each]) => each.changed()).map(([name, each]) => [name, each.read()]));
  return { node: list, changes };
}
