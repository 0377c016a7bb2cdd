// Files in messages: choosing them, sending them, and showing those that were sent.

import { path, post, withQuery } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { picture, saves } from "../core/downloads.js";
import { icon } from "../core/icons.js";
import { bytes, t } from "../core/words.js";

// As in uploads/checks.py. Here they spare the user an upload that would be refused.
const MAX_FILES = 10;
const MAX_MB = 25;
const IMAGES = ["image/jpeg", "image/png", "image/gif", "image/webp"];

/** The files of the next message. They are picked with `button`, or pasted or dropped where it `listens`. */
export function filePicker() {
  let chosen = [];
  const [list, fault] = [h("ul.chosen", { "aria-label": t("Files") }), h("p.error", { role: "alert" })];
  const input = h("input", { type: "file", multiple: true, hidden: true, onchange: picked });
  const button = h(
    "button.quiet.attach",
    { type: "button", "aria-label": t("Attach files"), onclick: () => input.click() },
    icon("attach"),
  );

  function picked() {
    add(input.files);
    input.value = "";
  }

  function add(files) {
    const all = [...chosen, ...files];
    const problem = problemWith(all);
    if (!problem) show(all);
    fault.textContent = problem ?? "";
  }

  function show(files) {
    chosen = files;
    fault.textContent = "";
    fill(list, chosen.map(chip));
  }

  const remove = (files) => show(chosen.filter((each) => !files.includes(each)));

  function chip(file) {
    const label = t("Remove {name}", { name: file.name });
    const onclick = () => {
      remove([file]);
      button.focus();
    };
    const cross = h("button.quiet", { type: "button", "aria-label": label, onclick }, icon("cross"));
    return h("li", h("span.clip", file.name), h("span.muted", bytes(file.size)), cross);
  }

  function listens(zone) {
    zone.addEventListener("paste", (event) => {
      const { files, types } = event.clipboardData;
      // Cells that are copied from a spreadsheet come as text, and as a picture too.
      if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
      event.preventDefault();
      add(files);
    });
    for (const type of ["dragover", "dragleave", "drop"]) {
      zone.addEventListener(type, (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        const isTaken = event.defaultPrevented;
        event.preventDefault();
        list.parentNode.classList.toggle("dropping", type === "dragover");
        if (type === "drop" && !isTaken) add(event.dataTransfer.files);
      });
    }
  }

  return { list, fault, button: [button, input], chosen: () => chosen, remove, listens };
}

function problemWith(files) {
  if (files.length > MAX_FILES) return t("A message takes {count} files at most.", { count: MAX_FILES });
  if (files.reduce((sum, { size }) => sum + size, 0) > MAX_MB * 2 ** 20) {
    return t("The files of a message may have {size} MB in all.", { size: MAX_MB });
  }
  const empty = files.find(({ size }) => !size);
  return empty && t("{name} is empty.", { name: empty.name });
}

/** Submit a job, with its `files` if it has any. */
export function submitJob({ files = [], ...job }) {
  if (!files.length) return post("v1/jobs", job);
  const form = new FormData();
  form.append("job", JSON.stringify(job));
  for (const file of files) form.append("files", file);
  return post("v1/jobs/with-files", form);
}

/** Each of a thread's files as a link that saves it, with its picture if it is one. */
export function sentFiles(thread, files) {
  const link = ({ id, name, media_type, size }) => {
    const address = withQuery(path`v1/thread/files/${id}`, thread.address);
    return IMAGES.includes(media_type)
      ? h("a", { ...saves(address, name), title: name }, picture("img", address, name))
      : h("a.button", saves(address, name), icon("download"), h("span.clip", name), h("span.badge", bytes(size)));
  };
  return files.length > 0 && h("div.sent", files.map(link));
}
