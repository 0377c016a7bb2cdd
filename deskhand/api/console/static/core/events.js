// Reading server-sent events. `EventSource` cannot send a token.

import { request } from "./api.js";

const RETRY_MS = 1000;

/**
 * Pass each event's data to `hear`, until `signal` aborts or the desk refuses. A stream that breaks off is opened
 * again at `address()`, which must name the last event that was heard.
 */
export async function follow(address, signal, hear) {
  while (!signal.aborted) {
    const response = await request(address(), { signal }).catch(() => null);
    if (response && !response.ok) return;
    if (response) await read(response.body, hear);
    if (!signal.aborted) await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
}

async function read(body, hear) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) hear(JSON.parse(line.slice("data: ".length)));
  }
}
