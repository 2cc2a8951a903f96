// What answers hold besides text: copy buttons, remote images, maths and diagrams.
import { $, action, address, all, asset, complain, icon, make, on, onHtmx } from "./dom.js";
import { isDark } from "./shell.js";

/**
 * @param {HTMLElement} button
 * @param {string} text
 */
async function copy(button, text) {
  const copied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
  if (!copied && !copyBySelection(text)) return complain("The browser would not copy. Select the text and copy it by hand.");
  button.replaceChildren(icon("check"));
  setTimeout(() => button.replaceChildren(icon("copy")), 1200);
}

/**
 * The only way over plain HTTP, where browsers withhold the clipboard.
 * @param {string} text
 */
function copyBySelection(text) {
  const focused = document.activeElement, field = Object.assign(document.createElement("textarea"), { value: text, className: "out-of-sight" });
  document.body.append(field);
  field.select();
  const copied = document.execCommand("copy");
  field.remove();
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  return copied;
}

action("copy-message", (button) => copy(button, button.closest(".said")?.querySelector(".words")?.textContent ?? ""));
action("copy-code", (button) => copy(button, button.parentElement?.querySelector("pre")?.textContent ?? ""));
action("copy-answer", async (button) => {
  const response = await fetch(button.dataset.url ?? "").catch(() => undefined);
  if (response?.ok) await copy(button, await response.text());
  else complain("The answer could not be fetched. Try again in a moment.");
});

on("click", ".remote-image", (button, event) => {
  event.preventDefault(); // it may sit inside a link
  const frame = make("iframe", { className: "remote-frame", title: button.dataset.alt || "Image" });
  frame.src = address(`/frames/image?${new URLSearchParams({ src: button.dataset.src ?? "" })}`);
  frame.onload = () => (frame.style.height = `${frame.contentDocument?.body.scrollHeight}px`);
  button.replaceWith(frame);
});

/**
 * @template T
 * @param {() => T} load
 */
function once(load) {
  /** @type {T | undefined} */
  let loaded;
  return () => (loaded ??= load());
}

/** @param {HTMLElement} element */
const loaded = (element) => new Promise((done) => (document.body.appendChild(element).onload = done));

const loadKatex = once(() => Promise.all([
  loaded(make("link", { rel: "stylesheet", href: asset("vendor/katex-0.19.15/katex.min.css") })),
  loaded(make("script", { src: asset("vendor/katex-0.19.15/katex.min.js") })),
]));

/** @param {HTMLElement} element */
function setMaths(element) {
  const source = element.textContent ?? "";
  try {
    katex.render(source, element, { displayMode: element.classList.contains("display"), strict: false, maxSize: 40 });
    element.dataset.set = "true";
  } catch {
    element.textContent = source;
    element.dataset.set = "false";
  }
}

/**
 * Sets maths at once if it can, or a paragraph that is being redrawn would flicker.
 * @param {ParentNode} within
 */
export function setMathsIn(within) {
  const unset = () => all(".math:not([data-set])", within);
  if ("katex" in window) unset().forEach(setMaths);
  else if (unset().length) loadKatex().then(() => all(".math:not([data-set])").forEach(setMaths));
}

const loadRenderer = once(async () => {
  const frame = make("iframe", { className: "out-of-sight", src: address("/frames/diagram"), title: "Diagram renderer", inert: true });
  const [library] = await Promise.all([fetch(asset("vendor/mermaid-13.0.0/mermaid.min.js")).then((response) => response.blob()), loaded(frame)]);
  frame.contentWindow?.postMessage(library, "*");
  return frame.contentWindow;
});

/**
 * Shows a diagram as a picture, which can run nothing and load nothing.
 * @param {HTMLElement} block its source
 */
async function draw(block) {
  block.dataset.drawn = "";
  const { port1, port2 } = new MessageChannel();
  (await loadRenderer())?.postMessage({ source: $("pre", block).textContent, dark: isDark() }, "*", [port2]);
  port1.onmessage = ({ data: svg }) => {
    if (!svg || !block.isConnected) return; // a diagram with a fault stays as its source
    const src = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
    const drawn = block.closest(".diagram-source")?.previousElementSibling;
    if (drawn instanceof HTMLImageElement) return void (drawn.src = src);
    const source = make("details", { className: "diagram-source" }, make("summary", {}, "Diagram source"));
    block.before(make("img", { className: "diagram", src, alt: "Diagram; its source follows" }), source);
    source.append(block);
  };
}

function enhance() {
  const unfinished = all(".writing").map((mark) => mark.closest(".answer"));
  const settled = (/** @type {HTMLElement} */ element) => !unfinished.includes(element.closest(".answer"));
  for (const block of all(".code:not([data-ready])").filter(settled)) {
    block.dataset.ready = "";
    const button = make("button", { type: "button", className: "icon-button", title: "Copy code", ariaLabel: "Copy code" }, icon("copy"));
    block.appendChild(button).dataset.action = "copy-code";
  }
  all('.answer .code[data-lang="mermaid"]:not([data-drawn]), :is(.print, .report) .code[data-lang="mermaid"]:not([data-drawn])').filter(settled).forEach(draw);
  setMathsIn(document);
}

let waiting = false;
onHtmx("after:settle", (_, target) => {
  if (target instanceof Element) setMathsIn(target);
  if (waiting) return;
  waiting = true;
  setTimeout(() => ((waiting = false), enhance()), 250);
});

const redraw = () => all(".code[data-drawn]").forEach(draw);
document.addEventListener("theme", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
enhance();
