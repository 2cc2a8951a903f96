// Writing and sending: the composer, its draft, and editing a sent message.
import { attached, setAttached } from "./attachments.js";
import { closeSuggestions, menuTakes } from "./complete.js";
import { $, action, all, complain, composing, on, onHtmx, page, place, request } from "./dom.js";
import { follow } from "./scroll.js";
import { claim } from "./stream.js";

// The server holds the same limit. Checking here leaves the text where it is.
const mostMessageBytes = 1 << 20;

const form = /** @type {HTMLFormElement} */ ($("#composer"));
const field = /** @type {HTMLTextAreaElement} */ ($("#message"));

const draftPrefix = `draft:${page.dataset.root}:${page.dataset.user}:`;
const draftKey = () => draftPrefix + ($("#new-chat") ? "new" : form.dataset.thread);

/** @type {{text: string, id: string} | undefined} a message that may not have arrived */
let unsent;
let sending = Promise.resolve();

/** @param {HTMLTextAreaElement} area */
function fit(area) {
  // Measuring lays the whole page out again. An empty field needs none, and a long text fills it anyway.
  if (!area.value) return void (area.style.height = "");
  if (area.value.length > 10_000) return void (area.style.height = "100vh");
  area.style.height = "auto";
  area.style.height = `${area.scrollHeight}px`;
}

function changed() {
  fit(field);
  form.classList.toggle("filled", !!field.value.trim() || attached().length > 0);
}

function saveDraft() {
  try {
    if (field.value) localStorage.setItem(draftKey(), field.value);
    else localStorage.removeItem(draftKey());
  } catch {
    // Storage is full. The text is still in the field.
  }
}

/**
 * Sends a message, or puts it back. A second try keeps the first one's id, so
 * the server takes it once even if the first did arrive.
 * @param {string} text
 * @param {File[]} files
 */
async function deliver(text, files) {
  const id = unsent?.text === text ? unsent.id : crypto.getRandomValues(new Uint32Array(4)).join("-");
  const body = new FormData(form), before = draftKey();
  body.set("text", text);
  body.set("id", id);
  for (const file of files) body.append("files", file);
  if (await request("POST", form.dataset.url + ($("#new-chat") ? "/start" : "/messages"), body)) {
    unsent = undefined;
    localStorage.removeItem(before);
    claim();
    follow();
  } else {
    unsent = { text, id };
    field.value = [text, field.value].filter(Boolean).join("\n");
    setAttached([...files, ...attached()]);
  }
  saveDraft();
}

function send() {
  const text = field.value, files = attached();
  if (!text.trim() && !files.length) return;
  if (new Blob([text]).size > mostMessageBytes) return complain("The message is over the limit of 1 MB. Attach it as a file instead.");
  field.value = "";
  setAttached([]);
  closeSuggestions();
  sending = sending.then(() => deliver(text, files));
}

/** @param {KeyboardEvent} event */
const sends = (event) => event.key === "Enter" && !event.shiftKey && !composing(event);

if (form) {
  field.value ||= localStorage.getItem(draftKey()) ?? "";
  changed();
  field.addEventListener("input", () => (changed(), saveDraft()));
  field.addEventListener("attached", changed);
  field.addEventListener("keydown", (event) => {
    if (composing(event)) return;
    if (menuTakes(event)) event.preventDefault();
    else if (sends(event)) {
      event.preventDefault();
      send();
    } else if (event.key === "ArrowUp" && !field.value) all('[data-action="edit"]').at(-1)?.click();
  });
  form.addEventListener("submit", (event) => (event.preventDefault(), send(), field.focus()));
  $("#settings").addEventListener("toggle", () => place($("#settings"), $('[popovertarget="settings"]')));
}

action("starter", ({ dataset: { text = "" } }) => (sending = sending.then(() => deliver(text, []))));
action("sign-out", () => Object.keys(localStorage).filter((key) => key.startsWith(draftPrefix)).forEach((key) => localStorage.removeItem(key)));

// A new chat's settings travel with its first message.
on("change", "[data-setting]", () => {
  const settings = new FormData(form);
  settings.delete("text");
  if (!$("#new-chat")) sending = sending.then(async () => void (await request("POST", `${form.dataset.url}/settings`, settings)));
});

// The pickers follow the server only when it changes, which leaves a new chat's own choice alone.
const known = { ...$("#choices")?.dataset };
onHtmx("after:settle", () => {
  for (const [name, value = ""] of Object.entries($("#choices")?.dataset ?? {})) {
    const picker = /** @type {HTMLSelectElement | HTMLInputElement} */ ($(`#${name}`));
    if (!picker || known[name] === value) continue;
    known[name] = value;
    if (picker instanceof HTMLInputElement) picker.checked = value === "true";
    else if ((picker.value = value) !== picker.value) picker.add(new Option(value || "The model's own", value, true, true));
  }
});

action("edit", (button) => {
  const said = /** @type {HTMLElement} */ (button.closest(".said"));
  const editor = /** @type {HTMLFormElement} */ (/** @type {HTMLTemplateElement} */ ($("#editor")).content.children[0].cloneNode(true));
  const area = /** @type {HTMLTextAreaElement} */ ($("textarea", editor));
  const close = () => (editor.remove(), said.classList.remove("editing"), field.focus());
  said.classList.add("editing");
  said.append(editor);
  area.value = $(".words", said)?.textContent ?? "";
  fit(area);
  area.focus();
  area.oninput = () => fit(area);
  area.onkeydown = (event) => {
    if (sends(event)) editor.requestSubmit();
    else if (event.key === "Escape" && !composing(event)) close();
    else return;
    event.preventDefault();
  };
  $('[data-action="cancel-edit"]', editor).onclick = close;
  editor.onsubmit = async (event) => {
    event.preventDefault();
    if (!(await request("POST", button.dataset.url ?? "", { text: area.value }))) return;
    close();
    follow();
  };
});
