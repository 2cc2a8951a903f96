// Small helpers that the other modules share.

export const page = document.documentElement;

/** @param {string} file a path under the static folder */
export const asset = (file) => page.dataset.static + file;

/** @param {string} path an address on this server */
export const address = (path) => (page.dataset.root ?? "") + path;

/**
 * Finds an element that the page is known to have.
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} [within]
 * @returns {T}
 */
export const $ = (selector, within = document) => /** @type {T} */ (within.querySelector(selector));

/**
 * @param {string} selector
 * @param {ParentNode} [within]
 */
export const all = (selector, within = document) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {...(Node | string)} children
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {string} name a Lucide icon of the sprite */
export function icon(name) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.classList.add("icon");
  svg.ariaHidden = "true";
  svg.appendChild(document.createElementNS(svg.namespaceURI, "use")).setAttribute("href", asset(`vendor/lucide-1.99.0/icons.svg#${name}`));
  return svg;
}

/**
 * Handles an event for every element that matches, now or later.
 * @template {keyof DocumentEventMap} K
 * @param {K} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[K]) => void} handle
 */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof HTMLElement) handle(element, event);
  });
}

/**
 * @param {string} name the data-action of some buttons
 * @param {(button: HTMLElement) => void} handle
 */
export const action = (name, handle) => on("click", `[data-action="${name}"]`, handle);

/**
 * @param {string} name an htmx event, without its prefix
 * @param {(detail: any, target: HTMLElement) => void} handle
 */
export function onHtmx(name, handle) {
  document.addEventListener(`htmx:${name}`, (event) => handle(/** @type {CustomEvent} */ (event).detail, /** @type {HTMLElement} */ (event.target)));
}

/**
 * Makes a request whose answer htmx swaps in, and says whether it succeeded.
 * @param {string} method
 * @param {string} url
 * @param {FormData | Record<string, string>} [values]
 */
export async function request(method, url, values = {}) {
  // Its own source, so that htmx does not queue it behind another request.
  const source = document.body.appendChild(make("span", { hidden: true }));
  let ok = false;
  source.addEventListener("htmx:before:request", (event) => {
    /** @type {CustomEvent} */ (event).detail.ctx.request.body = values instanceof FormData ? values : new URLSearchParams(values);
    delete (/** @type {CustomEvent} */ (event).detail.ctx.request.headers["Content-Type"]);
  });
  source.addEventListener("htmx:after:request", (event) => (ok = /** @type {CustomEvent} */ (event).detail.ctx.response.status < 400));
  await htmx.ajax(method, url, { source });
  source.remove();
  return ok;
}

/** @param {string} message what went wrong */
export const complain = (message) => $("#toast").replaceChildren(make("p", { className: "danger", role: "alert" }, message));

/**
 * Reports whether a key belongs to an input method. Safari ends the composition
 * before it sends the Enter, which only the old key code gives away.
 * @param {KeyboardEvent} event
 */
export const composing = (event) => event.isComposing || event.keyCode === 229;

/**
 * Opens a popover beside its button, within the window.
 * @param {HTMLElement} popover
 * @param {HTMLElement} button
 */
export function place(popover, button) {
  const from = button.getBoundingClientRect(), { offsetWidth, offsetHeight } = popover;
  const fitsBelow = from.bottom + offsetHeight + 12 < innerHeight;
  popover.style.left = `${Math.max(8, Math.min(from.left, innerWidth - offsetWidth - 8))}px`;
  popover.style.top = `${Math.max(8, fitsBelow ? from.bottom + 4 : from.top - offsetHeight - 4)}px`;
}
