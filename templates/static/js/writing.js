// Puts an answer on the page as it is written. Its patches are plain HTML and
// come a dozen times a second, so they are spared the work of an htmx swap.
import { setMathsIn } from "./content.js";
import { onHtmx } from "./dom.js";
import { keepUp } from "./scroll.js";
import { keepingSelection } from "./selection.js";

// After each drawing the page rests this many times as long as the layout
// took, so that a huge table leaves it free for the reader.
const restFactor = 6;
const longestRestMillis = 3000;

/** @typedef {[id: string, swap: "beforeend" | "innerHTML" | "outerHTML" | "delete", html: string]} Patch */

/** @type {Patch[]} */
let waiting = [];
let restUntil = 0;
let timer = 0;

/**
 * Plain words join the text before them, since each node is laid out and painted by itself.
 * @param {HTMLElement} target
 * @param {string} html
 */
function append(target, html) {
  if (target.lastChild instanceof Text && !/[<&]/.test(html)) target.lastChild.appendData(html);
  else target.insertAdjacentHTML("beforeend", html);
}

/** @param {Patch} patch */
function apply([id, swap, html]) {
  const target = document.getElementById(id);
  const within = swap === "outerHTML" ? target?.parentElement : target;
  if (!target || !within) return;
  if (swap === "delete") target.remove();
  else if (swap === "beforeend") append(target, html);
  else target[swap] = html;
  if (html.includes('class="math')) setMathsIn(within);
}

function draw() {
  clearTimeout(timer);
  if (!waiting.length) return;
  const patches = waiting, began = performance.now();
  waiting = [];
  keepingSelection(() => patches.forEach(apply));
  keepUp(); // which lays the page out
  const now = performance.now();
  restUntil = now + Math.min(longestRestMillis, restFactor * (now - began));
}

onHtmx("sse:before:message", (detail) => {
  const { event, data } = detail.message;
  if (event !== "write") return draw(); // whatever else comes must follow what was written
  detail.cancelled = true;
  waiting = waiting.concat(JSON.parse(data));
  clearTimeout(timer);
  const rest = restUntil - performance.now();
  if (rest > 0) timer = setTimeout(draw, rest);
  else draw();
});
