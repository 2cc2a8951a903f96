// Follows the disk over a WebSocket, which takes none of the browser's six
// connections. Only the folders that are shown are watched.
import { ancestors, bench, parent, state, when } from "./workbench-state.js";
import { loadFolder, shownFolders } from "./workbench-tree.js";
import { redraw } from "./workbench-viewer.js";

const mostRetryMillis = 8000;

/** @type {WebSocket | undefined} */
let socket;
let retryMillis = 0, retry = 0;
/** @type {string[]} */
let watched = [];
/** @type {string[][]} for each request that has no answer yet, the folders that it added */
let unconfirmed = [];

/** @param {string[]} [again] folders to ask for anew, since they have been made anew */
function watchShown(again = []) {
  if (socket?.readyState !== WebSocket.OPEN) return;
  const paths = [...new Set([...shownFolders(), ...ancestors(state.file || ".")])];
  const added = paths.filter((path) => !watched.includes(path) || again.some((made) => path === made || path.startsWith(`${made}/`)));
  if (!added.length && paths.length === watched.length) return;
  watched = paths;
  unconfirmed.push(added);
  socket.send(JSON.stringify({ paths }));
}

/** @param {{type: string, path: string}[]} changes */
function apply(changes) {
  // What changed before a watch began was not reported.
  if (!changes.length) return refresh(unconfirmed.shift() ?? []);
  if (changes[0].path === ".") {
    watched = [];
    return watchShown();
  }
  new Set(changes.filter(({ type }) => type !== "modified").map(({ path }) => parent(path))).forEach(loadFolder);
  if (changes.some(({ path }) => path === state.file || state.file.startsWith(`${path}/`))) redraw();
  watchShown(changes.filter(({ type }) => type === "added").map(({ path }) => path));
}

/** @param {string[]} folders */
function refresh(folders) {
  folders.forEach(loadFolder);
  if (folders.includes(parent(state.file))) redraw();
}

// A hidden tab watches nothing, and catches up when it is seen again.
function connect() {
  clearTimeout(retry);
  if (socket) socket.onclose = socket.onmessage = null;
  socket?.close();
  [socket, watched, unconfirmed] = [undefined, [], []];
  if (document.hidden) return;
  socket = new WebSocket(`${location.origin.replace("http", "ws")}${bench.dataset.url}/watch`);
  socket.onopen = () => ((retryMillis = 0), watchShown());
  socket.onmessage = ({ data }) => apply(JSON.parse(data).changes);
  socket.onclose = () => (retry = setTimeout(connect, (retryMillis = Math.min(2 * retryMillis || 250, mostRetryMillis))));
}

when("shown", () => watchShown());
document.addEventListener("visibilitychange", connect);
connect();
