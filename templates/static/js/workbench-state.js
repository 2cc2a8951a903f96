// What the workbench's modules share, and what a tab remembers of a repository.
import { $, address, make } from "./dom.js";

export const bench = $("#workbench");

/**
 * @typedef {object} State
 * @property {string[]} folders the open ones
 * @property {string} file the open one, or ""
 * @property {number} treeTop
 * @property {number} fileTop
 */

const key = `workbench:${address("")}:${bench.dataset.repo}`;

/** @type {State} */
export const state = { folders: [], file: "", treeTop: 0, fileTop: 0, ...JSON.parse(sessionStorage.getItem(key) ?? "{}") };

addEventListener("pagehide", () => sessionStorage.setItem(key, JSON.stringify(state)));

/** @typedef {"shown" | "opened" | "drawn"} Signal other folders or another file are shown; a file was opened; the viewer was drawn */

/** @param {Signal} signal */
export const tell = (signal) => bench.dispatchEvent(new Event(signal));

/**
 * @param {Signal} signal
 * @param {() => void} handle
 */
export const when = (signal, handle) => bench.addEventListener(signal, handle);

/**
 * Returns the folder that holds a path, which is "." at the top.
 * @param {string} path
 */
export const parent = (path) => (path.includes("/") ? path.slice(0, path.lastIndexOf("/")) : ".");

/**
 * Returns every folder above a path, outermost first.
 * @param {string} path
 * @returns {string[]}
 */
export const ancestors = (path) => (path === "." ? [] : [...ancestors(parent(path)), parent(path)]);

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/**
 * Fetches what the server draws for a path. It gives undefined when that fails;
 * the chat's stream is what tells the user of a lost server.
 * @param {string} url
 * @param {string} path
 * @param {RequestInit} [options]
 */
export const drawn = (url, path, options) =>
  fetch(`${url}?${new URLSearchParams({ path })}`, options).then((response) => (response.ok ? response.text() : undefined)).catch(() => undefined);

/** @param {string} html from the server */
export const parse = (html) => make("template", { innerHTML: html }).content;

/**
 * Returns a function that runs a task, and once more afterwards if it was called meanwhile.
 * @param {() => Promise<unknown>} task
 */
export function coalesced(task) {
  let last = Promise.resolve(), queued = false;
  return () => {
    if (!queued) last = last.then(async () => void ((queued = false), await task())).catch(reportError);
    queued = true;
    return last;
  };
}
