// The panes' widths, and the tabs that stand in for them on a narrow screen.
import { $, action, all, on } from "./dom.js";
import { bench } from "./workbench-state.js";

const keyStep = 24;
const leastViewer = 240;
/** @type {Record<string, {selector: string, least: number, grows: number}>} grows is the direction in which its divider widens it */
const panes = { files: { selector: "#files-pane", least: 170, grows: 1 }, chat: { selector: "#center", least: 340, grows: -1 } };

/** @param {string} name */
export function showPane(name) {
  bench.dataset.pane = name;
  for (const tab of all(".pane-tabs button")) tab.ariaPressed = String(tab.dataset.pane === name);
}
action("pane", ({ dataset: { pane = "" } }) => showPane(pane));

/** @param {string} name */
const widthOf = (name) => $(panes[name].selector).offsetWidth;
/** @param {string} name */
const mostOf = (name) => Math.max(panes[name].least, widthOf(name) + $("#viewer-pane").offsetWidth - leastViewer);

/**
 * @param {string} name
 * @param {string} width in CSS, or "" for the usual one
 */
function setWidth(name, width) {
  $("#app").style.setProperty(`--${name}-width`, width);
  localStorage.setItem(`pane:${name}`, width);
}

/**
 * Sets a width as a share of the window, so that it follows when that changes.
 * @param {string} name
 * @param {number} pixels
 */
const resize = (name, pixels) => setWidth(name, `${(100 * Math.min(Math.max(pixels, panes[name].least), mostOf(name))) / innerWidth}vw`);

for (const [name, { selector }] of Object.entries(panes)) {
  setWidth(name, localStorage.getItem(`pane:${name}`) ?? "");
  new ResizeObserver(() => ($(`.divider[data-pane="${name}"]`).ariaValueNow = String(Math.round((100 * widthOf(name)) / innerWidth)))).observe($(selector));
}

on("pointerdown", ".divider", (divider, event) => {
  const name = divider.dataset.pane ?? "", from = widthOf(name);
  event.preventDefault(); // dragging must not select text
  divider.setPointerCapture(event.pointerId);
  divider.onpointermove = ({ clientX }) => resize(name, from + panes[name].grows * (clientX - event.clientX));
  divider.onlostpointercapture = () => (divider.onpointermove = null);
});
on("dblclick", ".divider", ({ dataset: { pane = "" } }) => setWidth(pane, ""));
on("keydown", ".divider", ({ dataset: { pane = "" } }, event) => {
  const step = keyStep * panes[pane].grows;
  const width = { ArrowLeft: widthOf(pane) - step, ArrowRight: widthOf(pane) + step, Home: 0, End: Infinity }[event.key];
  if (width === undefined) return;
  event.preventDefault();
  resize(pane, width);
});
