// Keeps a selection while the stream redraws the text under it, by noting its
// ends as offsets in the answer and finding them again afterwards.
import { onHtmx } from "./dom.js";

/** @typedef {{id: string, offset: number}} Mark */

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

/** Notes the selection, and returns what puts it back. */
function note() {
  const selection = getSelection();
  if (selection?.type !== "Range") return undefined;
  const marks = [mark(selection.anchorNode, selection.anchorOffset), mark(selection.focusNode, selection.focusOffset)], text = selected();
  return () => {
    if (text === selected()) return;
    const [anchor, focus] = marks.map((end) => end && find(end));
    if (anchor && focus) selection.setBaseAndExtent(...anchor, ...focus);
  };
}

/** @param {() => void} change a change to the conversation */
export function keepingSelection(change) {
  const restore = note();
  change();
  restore?.();
}

/** @type {(() => void) | undefined} */
let afterSwap;
onHtmx("sse:before:message", ({ message }) => (afterSwap = message.event ? undefined : note()));
onHtmx("sse:after:message", () => afterSwap?.());
