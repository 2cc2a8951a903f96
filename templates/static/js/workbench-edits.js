// Follows the chat's requests for approval, and shows those that would change files.
import { $, all, icon, make } from "./dom.js";
import "./workbench-lines.js";
import { baseName, coalesced, when } from "./workbench-state.js";
import { edits, openFile, setEdits, shownEdit } from "./workbench-viewer.js";

/** @type {HTMLElement[]} */
let requests = [];

const load = coalesced(async () => {
  const next = requests.length ? await fetch(`${$("#composer").dataset.url}/edits`).then((response) => (response.ok ? response.json() : undefined), () => undefined) : [];
  if (next) setEdits(next);
  else requests = []; // the next look tries again
});

// The chat's stream adds and removes its requests, wherever they are answered.
function look() {
  const now = all('#conversation form[hx-post*="/answers/"]');
  if (now.length === requests.length && now.every((form, i) => form === requests[i])) return;
  requests = now;
  load();
}
new MutationObserver(look).observe($("#conversation"), { childList: true, subtree: true });
look();

/** @param {import("./workbench-viewer.js").Edit} edit */
function chip(edit) {
  const button = make("button", { type: "button", className: "chip", title: edit.path }, icon("file-diff"), make("span", {}, baseName(edit.path)));
  if (edit === shownEdit) button.ariaCurrent = "true";
  button.onclick = () => (openFile(edit.path, edit), $("#pending [aria-current]")?.focus());
  return button;
}

when("opened", () => {
  $("#pending").replaceChildren(...(edits.length === 1 && shownEdit ? [] : edits.map(chip)));
  $('.pane-tabs [data-pane="viewer"]').classList.toggle("waiting", edits.length > 0);
});
