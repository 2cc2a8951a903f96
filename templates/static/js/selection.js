// Keeps a selection while the stream redraws the text under it, by noting its
// ends as offsets in the answer and finding them again afterwards.
import { onHtmx } from "./dom.js";

/** @typedef {{id: string, offset: number}} Mark */

/** @type {{marks: [Mark, Mark], text: string} | undefined} */
let kept;

/**
 * @param {Node | null} node
 * @param {number} offset
 * @returns {Mark | undefined}
 */
function mark(node, offset) {
  const within = (node instanceof Element ? node : node?.parentElement)?.closest(".turn .markdown[id], .turn");
  if (!node || !within) return undefined;
  const range = new Range();
  range.setStart(within, 0);
  range.setEnd(node, offset);
  return { id: within.id, offset: range.toString().length };
}

/**
 * @param {Mark} mark
 * @returns {[Node, number] | undefined}
 */
function find({ id, offset }) {
  const within = document.getElementById(id);
  const texts = within && document.createTreeWalker(within, NodeFilter.SHOW_TEXT);
  while (texts?.nextNode()) {
    const { length } = /** @type {Text} */ (texts.currentNode);
    if (offset <= length) return [texts.currentNode, offset];
    offset -= length;
  }
  return undefined;
}

const selected = () => (getSelection()?.rangeCount ? String(getSelection()?.getRangeAt(0)) : "");

onHtmx("sse:before:message", () => {
  const selection = getSelection();
  kept = undefined;
  if (selection?.type !== "Range") return;
  const anchor = mark(selection.anchorNode, selection.anchorOffset), focus = mark(selection.focusNode, selection.focusOffset);
  if (anchor && focus) kept = { marks: [anchor, focus], text: selected() };
});

onHtmx("sse:after:message", () => {
  if (!kept || kept.text === selected()) return;
  const [anchor, focus] = kept.marks.map(find);
  if (anchor && focus) getSelection()?.setBaseAndExtent(...anchor, ...focus);
});
