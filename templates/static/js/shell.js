// The frame of the page: theme, drawers, messages and keyboard shortcuts.
import { $, action, address, all, complain, composing, on, onHtmx, page } from "./dom.js";

const toastMillis = 7000;

/**
 * @param {string} name
 * @param {string | number} value
 */
const remember = (name, value) => (document.cookie = `${name}=${value}; path=${address("") || "/"}; max-age=34560000; samesite=lax`);

// The server groups the history by the reader's days.
remember("zone", -new Date().getTimezoneOffset());

export const isDark = () => (page.dataset.theme ? page.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);

action("theme", () => {
  remember("theme", (page.dataset.theme = isDark() ? "light" : "dark"));
  document.dispatchEvent(new Event("theme"));
});

/** @param {string} side */
const toggle = (side) => $("#app")?.classList.toggle(`${side}-toggled`);
const showShortcuts = () => /** @type {HTMLDialogElement} */ ($("#shortcuts"))?.showModal();

action("sidebar", () => toggle("sidebar"));
action("panel", () => toggle("panel"));
action("close-drawers", () => $("#app").classList.remove("sidebar-toggled", "panel-toggled"));
action("close-dialog", (button) => button.closest("dialog")?.close());
action("shortcuts", showShortcuts);
action("print", () => print());

function focusSearch() {
  if (!$("#search")?.offsetParent) toggle("sidebar");
  $("#search")?.focus();
}

/** @type {Record<string, () => void>} */
const shortcuts = { k: focusSearch, b: () => toggle("sidebar"), "/": showShortcuts, O: () => location.assign(address("/")) };

document.addEventListener("keydown", (event) => {
  if (composing(event)) return;
  const key = event.shiftKey && event.key !== "/" ? event.key.toUpperCase() : event.key;
  if ((event.ctrlKey || event.metaKey) && !event.altKey && key in shortcuts) {
    event.preventDefault();
    shortcuts[key]();
  }
});

// Escape closes whatever is open before it stops an answer, so this runs last.
addEventListener("keydown", (event) => {
  const busy = event.defaultPrevented || composing(event) || $("dialog[open], :popover-open") || event.target instanceof HTMLInputElement;
  if (event.key === "Escape" && !busy) $("#stop button")?.click();
});

// The Enter that picks a word must not submit a one-line form either.
on("keydown", "input", (_, event) => {
  if (event.key === "Enter" && composing(event) && !event.isComposing) event.preventDefault();
});

on("change", "[data-address]", (preset) => {
  /** @type {HTMLInputElement} */ ($("#field-base_url")).value = preset.dataset.address ?? "";
  /** @type {HTMLInputElement} */ ($("#field-key")).value = ""; // a key is for one server only
});
on("input", "#setup", () => $("#setup-models").replaceChildren());

let toastTimer = 0;
new MutationObserver(() => {
  clearTimeout(toastTimer);
  if (all("#toast > :not([data-lasting])").length) toastTimer = setTimeout(() => $("#toast").replaceChildren(), toastMillis);
}).observe($("#toast"), { childList: true });
on("click", "#toast", (toast) => toast.replaceChildren());

// What a proxy says about a failure is a page of its own, not something to swap in.
onHtmx("after:request", ({ ctx }) => {
  if (ctx.response.status >= 400 && !ctx.text.includes("<hx-partial")) {
    ctx.text = "";
    ctx.swap = "none";
    complain(ctx.response.status === 413 ? "That is larger than the server, or a proxy before it, accepts." : `The server answered with error ${ctx.response.status}. Try again in a moment.`);
  }
});
onHtmx("error", ({ ctx }) => {
  if (ctx && !ctx.response && ctx.request.method !== "GET") complain("The server cannot be reached. Check that deepagent is running, and try again.");
});
