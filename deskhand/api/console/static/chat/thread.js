// A conversation as it stands, kept current by one stream of events.

import { ended, get, path, unlessMissing, withQuery } from "../core/api.js";
import { follow } from "../core/events.js";
import { onTick, watch } from "../core/watch.js";

const PAGE = 40;
const OF_A_JOB = ["token", "call", "progress", "approval", "interrupt", "ended"];

/** Emits "change" when messages or jobs have been read again, and "live" for each event of a running job. */
export class Thread extends EventTarget {
  /** Who holds it and why; null if it has not begun, and undefined until that is known. */
  about;
  messages = [];
  /** All that the user has sent, also with messages that are left out. */
  files = [];
  /** How many earlier messages are left out. */
  earlier = 0;
  jobs = new Map();
  /** For each job that has not ended: the reply so far, its calls and its progress. */
  live = new Map();
  #from;
  /** What stops the stream of events, while there is one. */
  #stream;
  // From the first event, so that a reload finds the reply and the tool that are under way.
  #cursor = "0-0";

  constructor(address, signal) {
    super();
    this.address = address;
    this.signal = signal;
    Object.assign(
      this,
      watch(
        signal,
        () => this.#load(),
        () => false,
      ),
    );
    signal.addEventListener("abort", () => this.#listen());
    document.addEventListener("visibilitychange", () => this.#listen(), { signal });
    onTick(signal, () => this.#listen());
  }

  showEarlier() {
    this.#from = Math.max(0, this.#from - PAGE);
    return this.refresh();
  }

  async #load() {
    const [about, all] = await Promise.all([
      get("v1/thread", this.address).catch(unlessMissing),
      get("v1/thread/messages", this.address),
    ]);
    this.#from ??= Math.max(0, all.length - PAGE);
    const messages = all.slice(this.#from);
    const asked = messages.filter(({ role }) => role !== "staff").map(({ job_id }) => job_id);
    const open = [...this.live.keys()].filter((id) => !this.live.get(id).over);
    const ids = [...new Set([...asked, ...open])];
    const jobs = await Promise.all(ids.map((id) => this.#job(id)));
    this.jobs = new Map(jobs.filter(Boolean).map((job) => [job.job_id, job]));
    Object.assign(this, { about, messages, files: all.flatMap(({ files }) => files), earlier: this.#from });
    this.dispatchEvent(new Event("change"));
    this.#listen();
  }

  #job(id) {
    const known = this.jobs.get(id);
    return known && ended(known) ? known : get(path`v1/jobs/${id}`).catch(unlessMissing);
  }

  /** A hidden tab lets go of its stream, or six of them would leave the browser no connection to the desk. */
  #listen() {
    if (document.hidden || this.signal.aborted || !this.about) return this.#stream?.abort();
    if (this.#stream && !this.#stream.signal.aborted) return;
    const stream = (this.#stream = new AbortController());
    const address = () => withQuery("v1/thread/events", { ...this.address, after: this.#cursor });
    follow(address, stream.signal, (event) => this.#hear(event)).finally(() => stream.abort());
  }

  #hear({ id, type, data, job_id }) {
    this.#cursor = id;
    if (type === "message" || type === "held") return this.refresh();
    if (!OF_A_JOB.includes(type)) return;

    if (!this.live.has(job_id)) this.live.set(job_id, { text: "", calls: new Map() });
    const live = this.live.get(job_id);
    if (type === "ended") {
      // Its words stay until the answer is there to take their place.
      live.over = true;
      return this.refresh().then(() => this.live.delete(job_id));
    }
    if (type === "token") {
      live.text = (live.reply === data.reply ? live.text : "") + data.text;
      live.reply = data.reply;
    } else if (type === "progress") {
      live.progress = data;
    } else if (type === "call" && !data.parent) {
      live.calls.set(data.id, data);
      live.progress = null;
    }
    // No event says that a job has started or was approved, but any sign of work shows it.
    const status = this.jobs.get(job_id)?.status;
    const wasPaused = !status || status === "needs_approval" || status === "needs_input";
    if (type === "approval" || type === "interrupt" || wasPaused) this.refresh();
    this.dispatchEvent(new Event("live"));
  }
}
