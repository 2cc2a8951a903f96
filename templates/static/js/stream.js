// The tab's one stream. Browsers allow six connections to a server, so only the
// tabs that were used last hold theirs open. The others ask now and then.
import { $, address, make, onHtmx } from "./dom.js";

const holders = 3;
const pollMillis = 1500;
const restMillis = 300;

const tabs = new BroadcastChannel(`deepagent${address("")}`);
const me = crypto.getRandomValues(new Uint32Array(2)).join();
/** @type {Set<string>} the visible tabs that have been used since this one */
const newer = new Set();
let polling = false;

function connect() {
  const stream = $("#stream");
  if (!stream || document.hidden) return;
  polling = newer.size >= holders;
  const link = make("div", {});
  link.setAttribute("hx-sse:connect", `${stream.dataset.url}?${new URLSearchParams({ cursor: stream.dataset.cursor ?? "", once: String(polling) })}`);
  link.setAttribute("hx-config", JSON.stringify({ sse: { reconnectDelay: polling ? pollMillis : 500 } }));
  // htmx's first pass over the page may find this while it connects. A second stream would draw everything twice.
  link.setAttribute("hx-sync", "this:drop");
  // htmx closes the connection of what it swaps out.
  htmx.swap({ sourceElement: stream, target: stream, swap: "innerHTML", text: link.outerHTML });
}

function settle() {
  if (!$("#stream > *") || polling !== newer.size >= holders) connect();
}

/** Says that this tab is the one in use. */
export function claim() {
  if (document.hidden) return tabs.postMessage({ tab: me, gone: true });
  newer.clear();
  tabs.postMessage({ tab: me });
  settle();
}

tabs.onmessage = ({ data: { tab, gone } }) => {
  if (gone) newer.delete(tab);
  else newer.add(tab);
  settle();
};
addEventListener("focus", claim);
addEventListener("pagehide", () => tabs.postMessage({ tab: me, gone: true }));
addEventListener("pageshow", (event) => event.persisted && location.reload());
document.addEventListener("visibilitychange", claim);

onHtmx("sse:after:message", ({ message }, link) => {
  if (message.event === "cursor" && link.parentElement) link.parentElement.dataset.cursor = message.id;
});

const lost = make("p", { role: "status" }, "The server or its database does not answer. Trying again…");
lost.dataset.lasting = "";
onHtmx("sse:after:connection", () => lost.remove());
onHtmx("sse:error", ({ status, connection }) => {
  if (status === 401) location.reload();
  else if (status === 404) location.assign(address("/"));
  else if (connection?.attempt > 1) $("#toast").replaceChildren(lost);
});
// htmx reconnects only a stream that it has had once.
onHtmx("finally:request", ({ ctx }, link) => {
  if (link.parentElement?.id === "stream" && ctx.response?.status !== 200) setTimeout(() => link.isConnected && connect(), 2 * pollMillis);
});

// A new chat has nothing to follow yet, so the page comes first.
setTimeout(claim, $("#new-chat") ? restMillis : 0);
