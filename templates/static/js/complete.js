// The composer's menu: /commands at the start of a message, and @paths anywhere.
import { $, address, all, make, on } from "./dom.js";

/** @type {{Name: string, Description: string}[]} */
let options = [];
let chosen = 0;

const field = () => /** @type {HTMLTextAreaElement} */ ($("#message"));

/** Returns the word before the caret, if it is one to complete. */
function word() {
  const { value, selectionStart } = field();
  return value.slice(Math.max(0, selectionStart - 300), selectionStart).match(selectionStart <= 300 ? /^\/[^\s/]*$|(?<=^|\s)@\S*$/ : /(?<=\s)@\S*$/)?.[0];
}

/** @param {typeof options} next */
function show(next) {
  options = next;
  const list = $("#suggestions");
  list.hidden = !options.length;
  list.replaceChildren(...options.map(({ Name, Description }, i) =>
    make("li", { id: `suggestion-${i}`, role: "option" }, make("b", {}, Name), make("span", {}, Description))));
  choose(0);
}

export const closeSuggestions = () => options.length && show([]);

/** @param {number} index */
function choose(index) {
  chosen = (index + options.length) % options.length;
  all("#suggestions li").forEach((row, i) => (row.ariaSelected = String(i === chosen)));
  $(`#suggestion-${chosen}`)?.scrollIntoView({ block: "nearest" });
  if (options.length) field().setAttribute("aria-activedescendant", `suggestion-${chosen}`);
  else field().removeAttribute("aria-activedescendant");
}

function accept() {
  const end = field().selectionStart, { Name } = options[chosen];
  field().setRangeText(Name.endsWith("/") ? Name : `${Name} `, end - (word()?.length ?? 0), end, "end");
  field().dispatchEvent(new Event("input", { bubbles: true }));
}

on("input", "#message", async () => {
  const typed = word();
  if (!typed) return closeSuggestions();
  const found = await fetch(address(`/suggest?${new URLSearchParams({ word: typed, repo: $("#workbench")?.dataset.repo ?? "" })}`)).then((response) => (response.ok ? response.json() : []), () => []);
  if (typed === word()) show(found);
});
on("focusout", "#message", closeSuggestions);
on("mousedown", "#suggestions li", (row, event) => {
  event.preventDefault(); // the field keeps the focus
  choose(all("#suggestions li").indexOf(row));
  accept();
});

/**
 * Lets the open menu have a key, and reports whether it took it. A word that is
 * typed out in full needs no menu, so its Enter sends.
 * @param {KeyboardEvent} event
 */
export function menuTakes({ key, shiftKey }) {
  const typed = word();
  if (!options.length || !typed || shiftKey) return false;
  if (key === "ArrowDown" || key === "ArrowUp") choose(chosen + (key === "ArrowUp" ? -1 : 1));
  else if (key === "Escape") closeSuggestions();
  else if (key === "Tab" || (key === "Enter" && (chosen > 0 || !options.some(({ Name }) => Name === typed)))) accept();
  else return false;
  return true;
}
