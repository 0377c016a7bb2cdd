// The API's refusals are in English, and for programmers. These are the words for a reader of Chinese, or a customer.

import { language, t } from "./words.js";

/** By how the message reads. Each gets what its pattern has caught. */
const KNOWN = [
  [/^This thread (has used|has been used|belongs to)/, () => t("This conversation cannot go on with your present roles. Start a new one.")],
  [/^Approval \S+ .*the first decision stands/, () => t("This has been decided already, and the first decision stands.")],
  [/^No approval .* is waiting/, () => t("This no longer waits for a decision.")],
  [/^Nobody approves their own request/, () => t("Nobody approves their own request. Ask a colleague.")],
  [/^Nobody holds this thread/, () => t("Nobody holds this conversation. Take it over first.")],
  [/^(.+) holds this thread; release/, (holder) => t("{holder} holds this conversation.", { holder })],
];

const BY_CODE = {
  invalid_input: t("That cannot be taken as it is. Check it, and try again."),
  too_large: t("That is too large. Send less."),
  not_found: t("That does not exist, or is not yours to see."),
  forbidden: t("You are not allowed to do that."),
  conflict: t("Something else has happened first. Look again, and then try."),
};

export const tooMuch = () => t("That is more than we can take for now. Please try again later.");

/** Where no sentence says as much as the API's own, that follows it. */
export function refusal({ code, message }) {
  if (!message || language === "en") return message;
  for (const [pattern, say] of KNOWN) {
    const found = message.match(pattern);
    if (found) return say(found[1]);
  }
  return `${BY_CODE[code] ?? tooMuch()} (${message})`;
}
