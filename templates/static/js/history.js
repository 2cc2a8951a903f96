// The history's menu, and what its refreshes need to know.
import { $, action, address, all, on, onHtmx, place, request } from "./dom.js";

/** @type {DOMStringMap} the chat whose menu was opened last */
let chat = {};

/** @param {string} id */
const dialog = (id) => /** @type {HTMLDialogElement} */ ($(`#${id}`));
const titleField = () => /** @type {HTMLInputElement} */ ($("#rename input"));

/**
 * @param {string} method
 * @param {string} path
 * @param {Record<string, string>} [values]
 */
async function change(method, path, values) {
  const ok = await request(method, chat.url + path, values);
  htmx.trigger(document.body, "around");
  return ok;
}

action("chat-menu", (button) => {
  chat = { ...button.dataset };
  $('[data-action="pin"] span').textContent = "pinned" in chat ? "Unpin" : "Pin";
  $("#chat-menu").showPopover();
  place($("#chat-menu"), button);
  $("#chat-menu button").focus();
});
on("click", "#chat-menu button", () => $("#chat-menu").hidePopover());

action("pin", () => change("POST", "/pin", { pinned: String(!("pinned" in chat)) }));
action("export", ({ dataset: { format } }) => open(`${chat.url}/export/${format}`, format === "print" ? "_blank" : "_self"));

action("rename", () => {
  titleField().value = chat.title ?? "";
  dialog("rename").showModal();
  titleField().select();
});
on("submit", "#rename form", () => change("POST", "/title", { title: titleField().value }));

action("delete", () => {
  $("#delete b").textContent = chat.title ?? "";
  dialog("delete").showModal();
});
on("submit", "#delete form", async () => {
  if ((await change("DELETE", "")) && chat.url === location.pathname) location.assign(address("/"));
});

onHtmx("config:request", ({ ctx }, source) => {
  if (source.id !== "search") return;
  ctx.request.body.set("chat", decodeURIComponent($("#stream").dataset.url?.match(/\/chat\/([^/]+)\/events$/)?.[1] ?? ""));
  ctx.request.body.set("repo", new URLSearchParams(location.search).get("repo") ?? "");
  ctx.request.body.set("shown", all(".chat-row > button:not([data-pinned])").length);
  ctx.request.body.set("version", $("#history [data-version]")?.dataset.version ?? "");
});

// Opening a chat loads a page, which would lose the reader's place in the list.
const list = $("#history");
if (list) {
  const top = Number(sessionStorage.getItem("history"));
  if (top) list.scrollTop = top; // which lays the page out
  addEventListener("pagehide", () => sessionStorage.setItem("history", String(list.scrollTop)));
}
