// The viewer: one file, or a pending edit laid over it.
import { $, action, all, on, request } from "./dom.js";
import { bench, coalesced, drawn, parse, state, tell } from "./workbench-state.js";

/** @typedef {{ask: string, path: string}} Edit */

const viewer = $("#viewer");

/** @type {Edit[]} the edits that wait for an answer */
export let edits = [];
/** @type {Edit | undefined} the one that is shown */
export let shownEdit;
let shown = { file: state.file, ask: "", html: "" };

/**
 * @param {string} path or "" to close the file
 * @param {Edit} [edit]
 */
export function openFile(path, edit = edits.find((other) => other.path === path)) {
  [state.file, shownEdit] = [path, edit];
  tell("opened");
  tell("shown");
  return redraw();
}

/** @param {Edit[]} next */
export function setEdits(next) {
  const fresh = next.find(({ ask }) => !edits.some((known) => known.ask === ask));
  const kept = next.find(({ ask, path }) => ask === shownEdit?.ask && path === shownEdit.path);
  const edit = kept ?? fresh ?? (shownEdit && next[0]);
  edits = next;
  openFile(edit?.path ?? state.file, edit);
}

/** Brings the viewer up to date, keeping the reader's place. */
export const redraw = coalesced(async () => {
  const file = state.file, ask = shownEdit?.ask ?? "";
  const html = file && (await drawn(ask ? `${$("#composer").dataset.url}/edits/${encodeURIComponent(ask)}` : `${bench.dataset.url}/file`, file));
  if (html === undefined || html === shown.html || file !== state.file) return;
  const same = file === shown.file, left = same ? $("#source")?.scrollLeft : 0, focused = viewer.contains(document.activeElement);
  const newEdit = ask && !(same && ask === shown.ask);
  shown = { file, ask, html };
  nearby.disconnect();
  viewer.replaceChildren(parse(html));
  const source = $("#source");
  if (source) {
    for (const block of all(".block", source)) {
      block.style.setProperty("--rows", block.dataset.rows ?? "");
      nearby.observe(block);
    }
    source.scrollTo(left ?? 0, (state.fileTop = same ? state.fileTop : 0));
    source.addEventListener("scroll", () => (state.fileTop = source.scrollTop), { passive: true });
    if (newEdit) showChange((change = 0));
    if (focused) source.focus();
  }
  tell("drawn");
});

// A file of any length costs only the blocks that are near the window.
const nearby = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    const block = /** @type {HTMLElement} */ (target), first = Number(block.dataset.first), numbers = $(".numbers", block);
    block.classList.toggle("near", isIntersecting);
    if (!isIntersecting || numbers.textContent) continue;
    numbers.textContent = Array.from({ length: Number(block.dataset.rows) }, (_, i) => first + i).join("\n");
  }
  highlight();
}, { root: viewer, scrollMargin: "100%" });

// One block at a time, so that a fast scroll neither queues requests nor takes every connection.
const highlight = coalesced(async () => {
  for (let block; (block = $(".near[data-plain]", viewer)); ) {
    const text = $(".text", block);
    delete block.dataset.plain;
    const html = await drawn(`${bench.dataset.url}/highlight`, shown.file, { method: "POST", body: text.textContent });
    if (html && !(getSelection()?.type === "Range" && getSelection()?.containsNode(text, true))) text.innerHTML = html;
  }
});

let change = 0;

/** @param {number} index */
function showChange(index) {
  const starts = all(".block:is(.added, .removed):not(:is(.added, .removed) + *)", viewer), source = $("#source");
  if (!starts.length) return;
  change = (index + starts.length) % starts.length;
  source.scrollTop = state.fileTop = Math.max(0, starts[change].offsetTop - source.clientHeight / 3);
}

// A pane that was hidden has lost its place.
let hidden = false;
new ResizeObserver(() => {
  if (hidden && viewer.offsetWidth && shownEdit) showChange(change);
  else if (hidden) $("#source")?.scrollTo(0, state.fileTop);
  hidden = !viewer.offsetWidth;
}).observe(viewer);

action("change", ({ dataset }) => showChange(change + Number(dataset.step)));
on("submit", ".verdict", async (form, event) => {
  event.preventDefault();
  form.inert = true;
  await request("POST", form.dataset.url ?? "", { decision: event.submitter?.getAttribute("value") ?? "" });
  form.inert = false;
});
action("close-file", () => openFile(""));

redraw();
