// Calling the API. Every address is relative, so the console works under a proxy's path prefix.

import { refusal, tooMuch } from "./refusals.js";
import { t } from "./words.js";

export class ApiError extends Error {
  /** `status` is 0 if no answer came. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Who is signed in: `user` and `roles`. */
export const me = {};
export const may = (...roles) => me.roles.some((role) => role === "*" || roles.includes(role));

/** In the chat on another site: its `token`, and `renew`, which replaces one that has ended. The console has a cookie. */
export const visitor = {};

export const ended = (job) => ["done", "handed_off", "failed", "cancelled"].includes(job.status);
export const jobOf = (callId) => callId.split("-")[0];

/** path`v1/jobs/${id}`, with each value escaped. */
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export function withQuery(address, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== ""));
  return given.size ? `${address}?${given}` : address;
}

export const get = (address, query) => send(withQuery(address, query), {}, 15);

export function post(address, body = {}) {
  if (body instanceof FormData) return send(address, { method: "POST", headers: { "X-Deskhand": "1" }, body }, 600);
  const headers = { "Content-Type": "application/json", "X-Deskhand": "1" };
  return send(address, { method: "POST", headers, body: JSON.stringify(body) });
}

export const remove = (address) => send(address, { method: "DELETE", headers: { "X-Deskhand": "1" } });

/** For `catch`, where it is no fault that the thing is not there. */
export function unlessMissing(error) {
  if (error.status !== 404) throw error;
  return null;
}

/** A long id would be rounded as a JavaScript number, and the approver would see and send another. */
export function parse(json) {
  return JSON.parse(json, (_, value, context) =>
    context && typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER
      ? JSON.rawJSON(context.source)
      : value,
  );
}

/** `crypto.randomUUID` is missing on plain HTTP. */
export const randomName = () => [...crypto.getRandomValues(new Uint32Array(3))].map((n) => n.toString(36)).join("");

let renewing;

/** `fetch`, as whoever is signed in. A visitor's request never carries a cookie, which may be a staff member's. */
export async function request(address, options = {}) {
  if (!visitor.token) return fetch(address, options);
  const signed = (token) =>
    fetch(address, { ...options, credentials: "omit", headers: { ...options.headers, Authorization: `Bearer ${token}` } });
  const used = visitor.token;
  const response = await signed(used);
  if (response.status !== 401) return response;
  if (visitor.token === used) await (renewing ??= visitor.renew().finally(() => (renewing = null)));
  return visitor.token === used ? response : signed(visitor.token);
}

/** What a visitor is told of a refusal. The API's own words name its settings and routes. */
export function plainly(status) {
  if (status === 429) return tooMuch();
  if (status === 413 || status === 422) return t("We cannot take that. Try a shorter message, or a smaller or different file.");
  return t("The chat cannot do that just now. Please try again.");
}

async function send(address, options, seconds = 30) {
  let response, body;
  try {
    response = await request(address, { ...options, signal: AbortSignal.timeout(1000 * seconds) });
    body = await response.text();
  } catch {
    throw new ApiError(0, visitor.token ? plainly(0) : t("The desk cannot be reached."));
  }
  const isJson = response.headers.get("content-type") === "application/json";
  if (response.ok) return isJson && body ? parse(body) : null;
  if (visitor.token) throw new ApiError(response.status, plainly(response.status));
  if (response.status === 401) throw new ApiError(401, t("Your session has ended."));
  // The API's own words name the setting to raise.
  if (response.status === 429 && !(me.roles && may("staff", "developer"))) throw new ApiError(429, tooMuch());
  const said = isJson && response.status < 500 && refusal(parse(body));
  throw new ApiError(response.status, said || t("The desk cannot do that just now; try again."));
}
