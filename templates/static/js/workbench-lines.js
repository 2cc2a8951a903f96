// The selected lines, and the chip that sends them and the open file with a message.
import { $, all, icon, make, on } from "./dom.js";
import { baseName, state, when } from "./workbench-state.js";

const chips = make("div", { className: "chips" });
$("#attachments").before(chips);

/** @type {{anchor: number, focus: number} | undefined} */
let lines;
let file = state.file;
let removed = false;

/** The lines of a diff are not those on disk, so they cannot be selected. */
const selectable = () => $("#source:not([data-editing]) .blocks");
const lineHeight = () => parseFloat(getComputedStyle(selectable()).lineHeight);
const lineCount = () => all("#source .block").reduce((sum, block) => sum + Number(block.dataset.rows), 0);
const span = () => (lines ? [Math.min(lines.anchor, lines.focus), Math.max(lines.anchor, lines.focus)] : []);

/** @param {typeof lines} next */
function select(next) {
  [lines, removed] = [next, false];
  draw();
}

function draw() {
  const [first, last] = span();
  $("#source .picked")?.remove();
  if (first && last && selectable()) {
    const band = selectable().appendChild(make("div", { className: "picked" }));
    band.style.setProperty("--first", String(first));
    band.style.setProperty("--rows", String(Math.min(last, lineCount()) - first + 1));
  }
  if (!file || removed) return chips.replaceChildren();
  const label = baseName(file) + (!first ? "" : first === last ? `:${first}` : `:${first}–${last}`);
  const remove = make("button", { type: "button", ariaLabel: `Do not send ${label}` }, icon("x"));
  remove.onclick = () => {
    [lines, removed] = [undefined, true];
    draw();
    $("#message").focus();
  };
  chips.replaceChildren(make("span", { className: "chip", title: `The agent is told that ${file} is open` }, icon("file-code"), make("span", {}, label), remove));
}

$("#composer").addEventListener("formdata", ({ formData }) => {
  if (removed) return;
  formData.set("open", file);
  formData.set("lines", span().join("-"));
});

when("opened", () => {
  if (file === state.file) return;
  file = state.file;
  select(undefined);
});
when("drawn", () => {
  if (!selectable()) lines = undefined;
  draw();
});
on("click", '#tree [aria-selected="true"]', () => select(lines));

/**
 * Returns the line of a place in the text, and whether the place is at its start.
 * @param {Node} node
 * @param {number} offset
 */
function placeOf(node, offset) {
  const block = (node instanceof Element ? node : node.parentElement)?.closest("#source .block");
  if (!(block instanceof HTMLElement)) return undefined;
  const range = new Range();
  range.setStart($(".text", block), 0);
  range.setEnd(node, offset);
  const before = String(range).split("\n");
  return { line: Number(block.dataset.first) + before.length - 1, atStart: !before.at(-1) };
}

// Going to the composer takes the browser's selection away, and leaves these lines selected.
document.addEventListener("selectionchange", () => {
  const selection = getSelection();
  if (selection?.type !== "Range" || !selectable()) return;
  const range = selection.getRangeAt(0);
  const start = placeOf(range.startContainer, range.startOffset), end = placeOf(range.endContainer, range.endOffset);
  if (start) select({ anchor: start.line, focus: end ? Math.max(start.line, end.line - Number(end.atStart)) : lineCount() });
});
on("mousedown", "#source .text", (_, event) => lines && event.button === 0 && !event.shiftKey && select(undefined));

on("mousedown", "#source:not([data-editing]) .numbers", (_, event) => {
  /** @param {MouseEvent} at */
  const lineAt = (at) => Math.max(1, Math.min(lineCount(), 1 + Math.floor((at.clientY - selectable().getBoundingClientRect().top) / lineHeight())));
  const anchor = (event.shiftKey && lines?.anchor) || lineAt(event), drag = new AbortController();
  event.preventDefault();
  getSelection()?.removeAllRanges();
  $("#source").focus({ preventScroll: true });
  select({ anchor, focus: lineAt(event) });
  addEventListener("mousemove", (at) => select({ anchor, focus: lineAt(at) }), { signal: drag.signal });
  addEventListener("mouseup", () => drag.abort(), { signal: drag.signal });
});

on("keydown", "#source", (source, event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Escape" && lines) select(undefined);
  else if (step && selectable() && (event.shiftKey || lines)) {
    const focus = Math.max(1, Math.min(lineCount(), lines ? lines.focus + step : 1 + Math.ceil(source.scrollTop / lineHeight())));
    getSelection()?.removeAllRanges();
    select({ anchor: (event.shiftKey && lines?.anchor) || focus, focus });
    source.scrollTop = Math.min(Math.max(source.scrollTop, (focus + 2) * lineHeight() - source.clientHeight), (focus - 1) * lineHeight());
  } else return;
  event.preventDefault();
});

draw();
