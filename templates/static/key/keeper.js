// A shared worker that holds one user's key for all of their tabs.

let held = "";
/** @type {MessagePort[]} */
const tabs = [];

globalThis.addEventListener("connect", (event) => {
  const [port] = /** @type {MessageEvent} */ (event).ports;
  tabs.push(port);
  port.postMessage(held);
  port.onmessage = ({ data }) => {
    held = data;
    for (const tab of tabs) tab.postMessage(held);
  };
});
