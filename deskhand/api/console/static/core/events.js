// Reading server-sent events. `EventSource` cannot send a token.

import { request } from "./api.js";

const RETRY_MS = 1000;
// The desk sends something every 6 seconds or so. A proxy may drop a connection and tell neither end.
const SILENCE_MS = 12_000;

/**
 * Pass each event's data to `hear`, until `signal` aborts or the desk refuses. A stream that breaks off or falls
 * silent is opened again at `address()`, which must name the last event that was heard.
 */
export async function follow(address, signal, hear) {
  while (!signal.aborted) {
    const silence = new AbortController();
    let timer;
    const alive = () => {
      clearTimeout(timer);
      timer = setTimeout(() => silence.abort(), SILENCE_MS);
    };
    alive();
    const response = await request(address(), { signal: AbortSignal.any([signal, silence.signal]) }).catch(() => null);
    if (response?.ok) await read(response.body, hear, alive);
    clearTimeout(timer);
    if (response && !response.ok) return;
    if (!signal.aborted) await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
}

async function read(body, hear, alive) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    alive();
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) hear(JSON.parse(line.slice("data: ".length)));
  }
}
