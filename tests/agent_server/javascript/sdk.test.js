import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";

import { Client } from "@langchain/langgraph-sdk";
import { StreamController } from "@langchain/langgraph-sdk/stream";

const { SERVER_URL, SERVER_KEY } = process.env;
assert(SERVER_URL, "Set SERVER_URL and SERVER_KEY.");
const client = new Client({ apiUrl: SERVER_URL, apiKey: SERVER_KEY });
const IN = { log: ["in"] };
const WEATHER = { messages: [{ type: "human", content: "weather?" }] };

const newThread = async () => (await client.threads.create()).thread_id;

async function all(stream) {
  const parts = [];
  for await (const part of stream) parts.push(part);
  return parts;
}

async function until(condition) {
  while (!condition()) await new Promise((wake) => setTimeout(wake, 20));
}

/** What `useStream` of React, Vue, Svelte and Angular wraps. */
function view(t, assistantId, threadId) {
  const controller = new StreamController({ client, assistantId, threadId });
  t.after(controller.activate());
  return [controller, () => controller.rootStore.getSnapshot()];
}

test("streams tokens", async () => {
  const options = { input: WEATHER, streamMode: "messages-tuple" };
  const parts = await all(client.runs.stream(await newThread(), "chat", options));
  const texts = parts.filter((part) => part.event === "messages").map((part) => part.data[0].content);
  assert.deepEqual(texts.filter(Boolean), ["Sunny in Oslo", "Hello", " there", "!"]);
});

test("interrupts and resumes", async () => {
  const thread = await newThread();
  const asked = await all(client.runs.stream(thread, "asks", { input: IN, streamMode: "updates" }));
  assert.deepEqual(asked.at(-1).data.__interrupt__[0].value, { question: "Go on?" });
  assert.equal((await client.threads.get(thread)).status, "interrupted");
  const resumed = await all(client.runs.stream(thread, "asks", { command: { resume: "yes" }, streamMode: "values" }));
  assert.deepEqual(resumed.at(-1).data.log, ["in", "one", "yes", "two"]);
});

test("rejoins after the last event that it saw", async () => {
  const [thread, gate, leave] = [await newThread(), resolve(randomUUID()), new AbortController()];
  const options = { streamMode: "updates", streamResumable: true, onDisconnect: "continue", signal: leave.signal };
  const stream = client.runs.stream(thread, "gated", { input: { gate }, ...options });
  const [first, second] = [(await stream.next()).value, (await stream.next()).value];
  assert.deepEqual(second.data, { one: { log: ["one"] } });
  leave.abort();
  writeFileSync(gate, "");
  const rest = await all(client.runs.joinStream(thread, first.data.run_id, { lastEventId: second.id }));
  assert.deepEqual(rest.flatMap((part) => Object.keys(part.data)), ["hold", "two"]);
});

test("threads.stream gives messages and the output", async (t) => {
  const thread = client.threads.stream({ assistantId: "chat" });
  t.after(() => thread.close());
  await thread.run.start({ input: WEATHER });
  const texts = [];
  for await (const message of thread.messages) {
    if (texts.push(await message.text) === 2) break;
  }
  assert.deepEqual(texts, ["", "Hello there!"]);
  assert.equal((await thread.output).messages.length, 4);
});

test("useStream's controller chats, and shows the same after a reload", async (t) => {
  const shown = (now) => now().messages.map((message) => `${message.type}: ${message.text}`);
  const expected = ["human: weather?", "ai: ", "tool: Sunny in Oslo", "ai: Hello there!"];
  const [chat, now] = view(t, "chat");
  await chat.submit(WEATHER);
  await until(() => !now().isLoading && now().messages.length >= 4);
  assert.deepEqual(shown(now), expected);

  const [reloaded, later] = view(t, "chat", now().threadId);
  await reloaded.hydrationPromise;
  await reloaded.submit({ messages: [{ type: "human", content: "Thanks" }] });
  await until(() => !later().isLoading && later().messages.length >= 6);
  assert.deepEqual(shown(later), [...expected, "human: Thanks", "ai: Hello there!"]);
});

test("useStream's controller answers an interrupt after a reload", async (t) => {
  const [first, now] = view(t, "asks");
  await first.submit(IN);
  await until(() => now().interrupt);
  const [reloaded, later] = view(t, "asks", now().threadId);
  await until(() => later().interrupt);
  assert.deepEqual(later().interrupt.value, { question: "Go on?" });
  await reloaded.respond("yes", { interruptId: later().interrupt.id });
  await until(() => later().values.log?.length === 4 && !later().isLoading);
  assert.deepEqual(later().values.log, ["in", "one", "yes", "two"]);
  assert.deepEqual(later().interrupts, []);
});
