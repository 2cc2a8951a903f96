// The caller's own model key: asked for when the server wants it, and kept in memory only.

const header = "X-LLM-API-Key";
const dialog = /** @type {HTMLDialogElement} */ (document.querySelector("#key"));
const field = /** @type {HTMLInputElement} */ (dialog.querySelector("input"));
const button = /** @type {HTMLElement} */ (document.querySelector("#change-key"));

let key = "";

/** @param {string} next */
function use(next) {
  key = next;
  button.lastChild?.replaceWith(key ? "Change key" : "Add key");
}

// A worker's memory outlasts a page, so that opening another chat does not ask again.
const options = { name: document.documentElement.dataset.user ?? "", extendedLifetime: true };
const keeper = globalThis.SharedWorker && new SharedWorker(new URL("keeper.js", import.meta.url), options).port;
if (keeper) keeper.onmessage = (event) => use(event.data);

/** @returns {Promise<boolean>} whether a key was given */
function ask() {
  if (!dialog.open) {
    dialog.returnValue = "";
    dialog.showModal();
  }
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "use"), { once: true }));
}

dialog.addEventListener("close", () => {
  if (dialog.returnValue === "use") {
    use(field.value.trim());
    keeper?.postMessage(key);
  }
  field.value = "";
});
document.addEventListener("click", ({ target }) => {
  if (target instanceof Element && target.closest('[data-action="ask-for-key"]')) ask();
});
document.querySelector('[data-action="sign-out"]')?.addEventListener("click", () => keeper?.postMessage(""));

/**
 * Sends a request with the key. If the server misses one, asks and sends it again.
 * @param {string} url
 * @param {RequestInit & {headers: Record<string, string>}} request
 */
async function fetchWithKey(url, request) {
  const send = () => fetch(url, { ...request, headers: { ...request.headers, [header]: key } });
  const response = await send();
  return response.status === 401 && response.headers.get("WWW-Authenticate") === header && (await ask()) ? send() : response;
}

document.addEventListener("htmx:before:request", (event) => {
  const { ctx } = /** @type {CustomEvent} */ (event).detail;
  if (ctx.request.method === "POST") ctx.fetch = fetchWithKey;
});
