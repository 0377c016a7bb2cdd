// The script that a site embeds: a button, a frame with the chat, and the visitor's token for that frame.
// It runs in the site's own page, so it keeps to a shadow root, and a guest's token is in that site's own storage.

(async () => {
  const { src, dataset } = document.currentScript;
  const desk = new URL(".", src);
  const lang = dataset.lang || document.documentElement.lang || navigator.language;
  const title = dataset.title || (lang.toLowerCase().startsWith("zh") ? "在线客服" : "Chat with us");
  const phone = matchMedia("(max-width: 30rem), (max-height: 30rem)");
  const [guestToken, wasOpen] = [stored("localStorage", "guest"), stored("sessionStorage", "open")];

  const options = await fetch(new URL("chat/options", desk), { credentials: "omit" }).then(
    (reply) => reply.ok && reply.json(),
    () => null,
  );
  if (!options) return console.warn(`No chat: ${desk} is down, or DESKHAND_ALLOWED_ORIGINS lacks ${location.origin}.`);

  /** Where the browser forbids storage, the value lasts as long as the page. */
  function stored(storage, name) {
    const key = `deskhand ${name} ${desk}`;
    let inMemory = null;
    return {
      get() {
        try {
          return window[storage].getItem(key) ?? inMemory;
        } catch {
          return inMemory;
        }
      },
      set(value) {
        try {
          value ? window[storage].setItem(key, value) : window[storage].removeItem(key);
          inMemory = null;
        } catch {
          inMemory = value;
        }
      },
    };
  }

  /** Returns the token in the reply, or null if it is refused. Throws for a fault, so that none passes for a sign-out. */
  async function tokenFrom(address, request) {
    const reply = await fetch(address, { method: "POST", ...request });
    if ([204, 401, 403].includes(reply.status)) return null;
    if (!reply.ok) throw Object.assign(new Error(`${address} answered ${reply.status}`), { status: reply.status });
    return (await reply.json()).token ?? null;
  }

  /** The site's backend says who is signed in, and merges the guest that they were. */
  async function customer() {
    const [headers, body] = [{ "Content-Type": "application/json" }, JSON.stringify({ guest: guestToken.get() })];
    const token = dataset.tokenUrl && (await tokenFrom(dataset.tokenUrl, { headers, body }));
    if (token) guestToken.set(null);
    return token;
  }

  async function guest() {
    const ask = (route, headers) => tokenFrom(new URL(route, desk), { headers, credentials: "omit" });
    const known = guestToken.get();
    const renewed = known && (await ask("v1/guests/renew", { Authorization: `Bearer ${known}` }));
    guestToken.set(renewed || (await ask("v1/guests")));
    return guestToken.get();
  }

  async function identify() {
    try {
      return { token: (await customer()) || (options.guests && (await guest())) || null };
    } catch (error) {
      console.warn(`The chat has no token: ${error.message}`);
      return { failed: error.status ?? 0 };
    }
  }

  const STYLE = `
    :host { all: initial !important; }
    button, dialog { position: fixed; z-index: 2147483000; box-sizing: border-box; margin: 0; padding: 0; border: 0; }
    button {
      inset: auto 20px 20px auto; display: grid; place-items: center; width: 56px; height: 56px; border-radius: 50%;
      background: #12695f; color: #fff; box-shadow: 0 2px 12px #0004; cursor: pointer;
    }
    button:focus-visible { outline: 2px solid #fff; box-shadow: 0 0 0 5px #12695f; }
    button.unread::after {
      content: ""; position: absolute; inset: 0 0 auto auto; width: 12px; height: 12px;
      border: 2px solid #fff; border-radius: 50%; background: #d93a2f;
    }
    svg { width: 26px; fill: none; stroke: currentColor; stroke-width: 1.7; stroke-linejoin: round; }
    dialog {
      inset: auto 20px 88px auto; width: 390px; max-width: none; height: clamp(360px, 100dvh - 200px, 640px); max-height: none;
      overflow: hidden; border-radius: 14px; box-shadow: 0 0 0 1px #0002, 0 8px 32px #0003; color-scheme: light dark;
    }
    dialog:modal { inset: var(--top, 0) 0 auto; width: 100%; height: var(--height, 100dvh); border-radius: 0; }
    iframe { display: block; width: 100%; height: 100%; border: 0; }
    @media print { button, dialog { display: none; } }`;

  function make(tag, attributes, namespace = "http://www.w3.org/1999/xhtml") {
    const node = document.createElementNS(namespace, tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    return node;
  }

  const SVG = "http://www.w3.org/2000/svg";
  const BUBBLE = "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-6l-5 4v-4H6a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z";
  const host = make("deskhand-chat", { lang });
  const button = make("button", { type: "button", "aria-label": title, "aria-expanded": false });
  const panel = make("dialog", { "aria-label": title });
  const root = host.attachShadow({ mode: "open" });
  // Unlike a <style>, this needs nothing of the site's Content-Security-Policy.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLE);
  root.adoptedStyleSheets = [sheet];
  button.appendChild(make("svg", { viewBox: "0 0 24 24", "aria-hidden": true }, SVG)).append(make("path", { d: BUBBLE }, SVG));
  root.append(button, panel);

  let frame;
  // A frame of another site loses the focus as it loads, so it is asked to take it.
  const passFocus = () => root.activeElement === frame && frame.contentWindow.postMessage({ type: "focus" }, "*");

  /** The frame loads only now, so a visitor who never chats pays for this script alone. */
  function show(takesFocus) {
    const address = new URL(`chat?${new URLSearchParams({ lang, title })}`, desk);
    frame ??= panel.appendChild(make("iframe", { src: address, title }));
    if (!takesFocus) panel.open = true;
    else if (!panel.open) phone.matches ? panel.showModal() : panel.show();
    if (takesFocus) frame.focus();
    frame.onload = passFocus;
    passFocus();
    button.ariaExpanded = "true";
    button.classList.remove("unread");
    wasOpen.set("yes");
  }

  /** A guest who has signed in is merged at once, so that their chat is not left for the browser's next user. */
  function reset() {
    frame?.remove();
    frame = null;
    if (panel.open) show(false);
    else if (guestToken.get()) customer().catch(() => {});
  }

  button.addEventListener("click", () => (panel.open ? panel.close() : show(true)));
  panel.addEventListener("close", () => {
    if (panel.open) return;
    button.ariaExpanded = "false";
    wasOpen.set(null);
    button.focus();
  });
  addEventListener("message", async ({ source, origin, data }) => {
    if (source !== frame?.contentWindow || origin !== desk.origin) return;
    if (data.type === "close") panel.close();
    if (data.type === "news" && !panel.open) button.classList.add("unread");
    if (data.type === "token") source.postMessage({ type: "token", ...(await identify()) }, desk.origin);
  });
  // The back button may bring a page back as it was before a sign-out.
  addEventListener("pageshow", ({ persisted }) => persisted && reset());
  // A phone's keyboard covers the page without resizing it.
  for (const type of ["resize", "scroll"]) {
    visualViewport.addEventListener(type, () => {
      panel.style.setProperty("--top", `${visualViewport.offsetTop}px`);
      panel.style.setProperty("--height", `${visualViewport.height * visualViewport.scale}px`);
    });
  }

  if (!document.body) await new Promise((ready) => addEventListener("DOMContentLoaded", ready));
  document.body.append(host);
  window.Deskhand = { open: () => show(true), close: () => panel.close(), reset };
  panel.open = Boolean(wasOpen.get()) && !phone.matches;
  reset();
})();
