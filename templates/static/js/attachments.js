// The files that wait in the composer: picked, pasted or dropped.
import { $, action, complain, icon, make, on } from "./dom.js";

// The server holds the same limits. Checking here spares the upload.
const mostFileBytes = 25 << 20;
const mostRequestBytes = 31 << 20;
// A browser takes many seconds to lay out more than this in a field.
const mostPastedCharacters = 200_000;

/** @type {File[]} */
let files = [];

export const attached = () => files;

/** @param {File[]} next */
export function setAttached(next) {
  files = next;
  $("#attachments").replaceChildren(...files.map(chip));
  $("#message").dispatchEvent(new Event("attached"));
}

/** @param {File} file */
function chip(file) {
  const remove = make("button", { type: "button", ariaLabel: `Remove ${file.name}` }, icon("x"));
  remove.onclick = () => setAttached(files.filter((other) => other !== file));
  if (!/^image\/(png|jpeg|gif|webp)$/.test(file.type)) return make("span", { className: "chip" }, icon("file-text"), make("span", {}, file.name), remove);
  const preview = make("img", { src: URL.createObjectURL(file), alt: "" });
  preview.onload = () => URL.revokeObjectURL(preview.src);
  return make("span", { className: "chip" }, preview, make("span", {}, file.name), remove);
}

/** @param {FileList | File[] | null | undefined} list */
function add(list) {
  for (const file of list ?? []) {
    if (file.size > mostFileBytes) complain(`${file.name} is over the upload limit of 25 MB.`);
    else if (files.reduce((sum, { size }) => sum + size, file.size) > mostRequestBytes) complain(`${file.name} would take this message over the limit of 32 MB. Send it in the next one.`);
    else setAttached([...files, file]);
  }
  $("#message").focus();
}

action("attach", () => $("#files").click());
on("change", "#files", (element) => {
  const input = /** @type {HTMLInputElement} */ (element);
  add(input.files);
  input.value = "";
});
on("paste", "#message", (_, event) => {
  const text = event.clipboardData?.getData("text/plain") ?? "";
  if (text.length > mostPastedCharacters) {
    event.preventDefault();
    return add([new File([text], "pasted.txt", { type: "text/plain" })]);
  }
  // Office programs put a picture of copied text beside the text itself.
  if (!event.clipboardData?.files.length || event.clipboardData.types.includes("text/plain")) return;
  event.preventDefault();
  add(event.clipboardData.files);
});

for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"]))
  on(type, "body", (body, event) => {
    if (!$("#composer") || !event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") add(event.dataTransfer.files);
  });
