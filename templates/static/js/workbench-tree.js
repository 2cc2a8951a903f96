// The file tree, which loads a folder when it is opened, and Go to file.
import { $, address, all, composing, icon, make, on } from "./dom.js";
import { showPane } from "./workbench-panes.js";
import { ancestors, baseName, bench, coalesced, drawn, parent, parse, state, tell, when } from "./workbench-state.js";
import { openFile } from "./workbench-viewer.js";

const tree = $("#tree");

/** @param {string} path */
const itemAt = (path) => $(`[data-path="${CSS.escape(path)}"]`, tree);
/** @param {string} path */
const listOf = (path) => (path === "." ? tree : itemAt(path)?.querySelector(":scope > ul"));
/** @param {Element} item what tells entries apart: a file that became a folder is another entry */
const identity = (item) => `${item.hasAttribute("aria-expanded")}:${item.getAttribute("data-path") ?? item.textContent}`;

export const shownFolders = () => [".", ...all('[aria-expanded="true"]', tree).map((item) => item.dataset.path ?? "")];

/** @type {WeakMap<Element, () => Promise<void>>} */
const loaders = new WeakMap();

/**
 * Brings a folder up to date, if it is shown.
 * @param {string} path
 */
export async function loadFolder(path) {
  const list = listOf(path);
  if (!list) return;
  if (!loaders.has(list)) loaders.set(list, coalesced(() => fill(list, path)));
  await loaders.get(list)?.();
}

/**
 * Leaves the entries that are still there in place, with their focus and their open folders.
 * @param {Element} list
 * @param {string} path
 */
async function fill(list, path) {
  const html = await drawn(`${bench.dataset.url}/tree`, path);
  if (html === undefined) return;
  const fresh = /** @type {HTMLElement[]} */ ([...parse(html).children]), wanted = new Set(fresh.map(identity));
  for (const item of all(":scope > li", list)) if (!wanted.has(identity(item))) item.remove();
  let next = list.firstElementChild;
  for (const item of fresh) {
    if (next && identity(next) === identity(item)) next = next.nextElementSibling;
    else list.insertBefore(item, next);
  }
  mark();
  tell("shown");
  await Promise.all(fresh.filter((item) => item.isConnected && state.folders.includes(item.dataset.path ?? "")).map(expand));
}

/** @param {HTMLElement} item */
async function expand(item) {
  const path = item.dataset.path ?? "";
  if (item.ariaExpanded !== "false") return;
  item.ariaExpanded = "true";
  const list = item.appendChild(make("ul", { role: "group" }));
  list.style.setProperty("--depth", String(ancestors(path).length));
  if (!state.folders.includes(path)) state.folders.push(path);
  await loadFolder(path);
}

/** @param {HTMLElement} item */
function collapse(item) {
  item.ariaExpanded = "false";
  $(":scope > ul", item).remove();
  state.folders = state.folders.filter((path) => path !== item.dataset.path);
  mark();
  tell("shown");
}

/** Marks the open file, and sees that Tab finds one entry. */
function mark() {
  $('[aria-selected="true"]', tree)?.removeAttribute("aria-selected");
  itemAt(state.file)?.setAttribute("aria-selected", "true");
  if (!$('[tabindex="0"]', tree)) $("[data-path]", tree)?.setAttribute("tabindex", "0");
}

when("opened", async () => {
  const file = state.file;
  mark();
  if (!file || itemAt(file)) return;
  for (const folder of ancestors(file).slice(1)) if (itemAt(folder)) await expand(itemAt(folder));
  if (file === state.file) itemAt(file)?.scrollIntoView({ block: "nearest" });
});

/** @param {string} path */
function pick(path) {
  showPane("viewer");
  openFile(path);
}

/** @param {HTMLElement} item */
function activate(item) {
  if (item.ariaExpanded === "true") collapse(item);
  else if (item.ariaExpanded) expand(item);
  else pick(item.dataset.path ?? "");
}

on("click", "#tree .tree-row", (row) => activate(/** @type {HTMLElement} */ (row.parentElement)));
on("focusin", "#tree [data-path]", (item) => {
  $('[tabindex="0"]', tree)?.setAttribute("tabindex", "-1");
  item.tabIndex = 0;
});
on("keydown", "#tree [data-path]", (item, event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const items = all("[data-path]", tree), at = items.indexOf(item), open = item.ariaExpanded === "true";
  /** @param {HTMLElement | undefined} next */
  const go = (next) => (next?.focus({ preventScroll: true }), next?.firstElementChild?.scrollIntoView({ block: "nearest" }));
  const typed = () => go([...items.slice(at + 1), ...items].find((other) => baseName(other.dataset.path ?? "").toLowerCase().startsWith(event.key.toLowerCase())));
  /** @type {Record<string, () => unknown>} */
  const keys = {
    ArrowDown: () => go(items[at + 1]), ArrowUp: () => go(items[at - 1]), Home: () => go(items[0]), End: () => go(items.at(-1)),
    ArrowRight: () => (open ? go($("[data-path]", item)) : expand(item)),
    ArrowLeft: () => (open ? collapse(item) : go(itemAt(parent(item.dataset.path ?? "")))),
    Enter: () => activate(item), " ": () => activate(item),
  };
  const act = keys[event.key] ?? (event.key.length === 1 && typed);
  if (!act) return;
  event.preventDefault();
  act();
});

const finder = /** @type {HTMLInputElement} */ ($("#find-file")), found = $("#found");

const find = coalesced(async () => {
  const word = finder.value.trim();
  /** @type {{Name: string}[]} */
  const matches = word ? await fetch(address(`/suggest?${new URLSearchParams({ word: `@${word}`, repo: bench.dataset.repo ?? "" })}`)).then((response) => (response.ok ? response.json() : []), () => []) : [];
  found.replaceChildren(...matches.map(({ Name }) => foundRow(Name.slice(1))));
  if (!matches.length) found.append(make("p", { className: "tree-note" }, "No file has those letters in its path."));
  [found.hidden, tree.hidden] = [!word, !!word];
});

/** @param {string} path */
function foundRow(path) {
  const row = make("button", { type: "button", className: "tree-row", title: path }, icon("file"), make("span", {}, baseName(path), make("small", {}, path.slice(0, -baseName(path).length))));
  row.onclick = async () => {
    finder.value = "";
    await find();
    pick(path);
  };
  return row;
}

finder.addEventListener("input", find);
on("keydown", "#find-file, #found button", async (element, event) => {
  const stops = [finder, ...all("button", found)], step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (composing(event)) return;
  if (step) {
    event.preventDefault();
    stops[stops.indexOf(element) + step]?.focus();
  } else if (event.key === "Enter" && element === finder) {
    await find();
    $("button", found)?.click();
  }
});

loadFolder(".").then(() => {
  tree.scrollTop = state.treeTop;
  tree.addEventListener("scroll", () => (state.treeTop = tree.scrollTop), { passive: true });
});
