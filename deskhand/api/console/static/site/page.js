// Talking to loader.js, in the page around this frame. The frame's policy lets only an allowed site be that page.

import { ApiError, plainly } from "../core/api.js";

export const tellPage = (type) => parent.postMessage({ type }, "*");

export function onPageMessage(type, listener, signal) {
  addEventListener("message", ({ source, data }) => source === parent && data?.type === type && listener(data), { signal });
}

/** Returns a new token for whoever the visitor is now, or null if they must sign in. */
export async function askForToken() {
  const asking = new AbortController();
  const { token, failed } = await new Promise((answered) => {
    onPageMessage("token", answered, asking.signal);
    tellPage("token");
  });
  asking.abort();
  if (failed !== undefined) throw new ApiError(failed, plainly(failed));
  return token;
}
