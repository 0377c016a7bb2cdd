// A conversation as it stands, kept current by one stream of events.

import { ended, get, path, unlessMissing, withQuery } from "../core/api.js";
import { follow } from "../core/events.js";
import { places } from "../core/memory.js";
import { onTick, watch } from "../core/watch.js";

const PAGE = 40;
const OF_A_JOB = ["token", "call", "progress", "approval", "interrupt", "delayed", "ended"];

/** Emits "change" when messages or jobs have been read again, and "live" for each event of a running job. */
export class Thread extends EventTarget {
  /** Who holds it and why; null if it has not begun, and undefined until that is known. */
  about;
  /** With the words before calls, and the confirmations. */
  messages = [];
  /** The first message, also if it is left out. */
  title;
  /** All that the user has sent, also with messages that are left out. */
  files = [];
  /** How many earlier messages are left out. */
  earlier = 0;
  jobs = new Map();
  /** For each job that has not ended: the reply so far, its calls, its progress and what delays it. */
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
    // Back and a reload lead to it as it was left, and a link to its end.
    if (history.state) this.#from = places.get(this.#place);
    else places.set(this.#place, undefined);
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

  get #place() {
    return `earlier ${JSON.stringify([this.address.user, this.address.thread])}`;
  }

  showEarlier() {
    this.#from = Math.max(0, this.#from - PAGE);
    places.set(this.#place, this.#from);
    return this.refresh();
  }

  async #load() {
    const spoken = [...this.live.values()].filter((live) => live.isSpoken);
    const [about, all] = await Promise.all([
      get("v1/thread", this.address).catch(unlessMissing),
      get("v1/thread/transcript", this.address),
    ]);
    this.#from ??= Math.max(0, all.length - PAGE);
    const messages = all.slice(this.#from);
    const asked = messages.filter(({ role }) => role !== "staff").map(({ job_id }) => job_id);
    const open = [...this.live.keys()].filter((id) => !this.live.get(id).over);
    const ids = [...new Set([...asked, ...open])];
    const jobs = await Promise.all(ids.map((id) => this.#job(id)));
    this.jobs = new Map(jobs.filter(Boolean).map((job) => [job.job_id, job]));
    Object.assign(this, { about, messages, files: all.flatMap(({ files }) => files), earlier: this.#from });
    this.title = all.find(({ role }) => role === "user")?.text;
    // Live words stay until the transcript has them.
    for (const live of spoken) if (live.isSpoken) live.text = "";
    for (const [id, { over }] of this.live) if (over && !this.#isOpen(id)) this.live.delete(id);
    this.dispatchEvent(new Event("change"));
    this.#listen();
  }

  #isOpen(id) {
    return this.jobs.has(id) && !ended(this.jobs.get(id));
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
      live.over = true;
      return this.refresh();
    }
    const endsReply = live.text && !live.isSpoken && (type !== "token" || live.reply !== data.reply);
    live.isSpoken = type !== "token";
    live.delay = delayAfter(live.delay, type, data);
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
    if (type === "approval" || type === "interrupt" || wasPaused || endsReply) this.refresh();
    this.dispatchEvent(new Event("live"));
  }
}

/** A delay is told of once. A tool's lasts through its further tries, until its call ends. */
function delayAfter(delay, type, data) {
  if (type === "delayed") return data;
  const hasEnded = type === "token" || (type === "call" && data.id === delay?.id && data.status !== "running");
  return delay?.reason === "tool" && !hasEnded ? delay : null;
}
