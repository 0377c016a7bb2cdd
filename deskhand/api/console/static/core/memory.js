// What the browser keeps for whoever is signed in. Signing out clears it, and so does signing in as someone else.

import { me } from "./api.js";

const KEPT_MS = 7 * 24 * 3600 * 1000;
// Two desks may share an origin, under a proxy's prefixes.
const DESK = `deskhand ${location.pathname} `;
const keyOf = (name) => `${DESK}${JSON.stringify(me.user)} ${name}`;

/** A browser may refuse storage, or have none left. The page then works on, and forgets. */
function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

const tab = attempt(() => sessionStorage);
// The chat on another site hears of no sign-out, so it keeps nothing beyond its tab.
const lasting = window === top ? attempt(() => localStorage) : tab;
let isClosed = false;

function memory(...stores) {
  const read = (store, name) => attempt(() => JSON.parse(store.getItem(keyOf(name))).value);
  return {
    get: (name) => stores.map((store) => read(store, name)).find((value) => value !== undefined),
    /** Any JSON; undefined removes it. */
    set(name, value) {
      for (const store of isClosed ? [] : stores) {
        attempt(() => store.removeItem(keyOf(name)));
        if (value !== undefined) attempt(() => store.setItem(keyOf(name), JSON.stringify({ at: Date.now(), value })));
      }
    },
  };
}

/** The same in every tab. */
export const drafts = memory(lasting);
/** Each tab has its own. A new tab starts from the last that any tab kept. */
export const places = memory(tab, lasting);

function remove(isUnwanted) {
  for (const store of [tab, lasting].filter(Boolean)) {
    for (const [key, entry] of Object.entries(store)) if (key.startsWith(DESK) && isUnwanted(key, entry)) store.removeItem(key);
  }
}

export const forgetOthersAndOld = () =>
  remove((key, entry) => !key.startsWith(keyOf("")) || !(attempt(() => JSON.parse(entry).at) > Date.now() - KEPT_MS));

export function forgetAll() {
  isClosed = true;
  remove(() => true);
}
