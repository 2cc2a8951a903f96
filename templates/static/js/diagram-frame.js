// Runs in a sandboxed frame. Its first message is Mermaid itself; each later one
// is a diagram's source, which it answers with the SVG or null.
let diagrams = 0;
/** @type {Promise<unknown> | undefined} */
let queue;

/** @param {Blob} library */
const load = (library) => new Promise((done) => document.body.append(Object.assign(document.createElement("script"), { src: URL.createObjectURL(library), onload: done })));

/**
 * @param {{source: string, dark: boolean}} diagram
 * @returns {Promise<string>}
 */
async function render({ source, dark }) {
  mermaid.initialize({ startOnLoad: false, securityLevel: "strict", suppressErrorRendering: true, theme: dark ? "dark" : "neutral", fontFamily: "system-ui, sans-serif" });
  const { svg } = await mermaid.render(`diagram${diagrams++}`, source);
  // As a picture it must be well-formed XML with a size of its own.
  const root = /** @type {SVGSVGElement} */ (new DOMParser().parseFromString(svg, "text/html").querySelector("svg"));
  root.setAttribute("width", String(root.viewBox.baseVal.width));
  root.setAttribute("height", String(root.viewBox.baseVal.height));
  return new XMLSerializer().serializeToString(root);
}

addEventListener("message", ({ source, data, ports: [port] }) => {
  if (source === parent) queue = queue?.then(() => render(data).catch(() => null)).then((svg) => port.postMessage(svg)) ?? load(data);
});
