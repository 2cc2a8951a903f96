// The Repositories page: its folder picker, and forms that forget what was typed.
import { $, on, onHtmx } from "./dom.js";

const picker = /** @type {HTMLDialogElement} */ ($("#picker"));

new MutationObserver(() => {
  if (!picker.open) picker.showModal();
  $(".picker-list button", picker)?.focus();
}).observe(picker, { childList: true });

// A toast would lie behind the dialog.
new MutationObserver(() => {
  const toast = $("#toast [role=alert]");
  if (!picker.open || !toast) return;
  $("#picker-problem").textContent = toast.textContent;
  toast.remove();
}).observe($("#toast"), { childList: true });

on("click", "#picker", (_, event) => {
  const { left, right, top, bottom } = picker.getBoundingClientRect();
  if (event.target === picker && (event.x < left || event.x > right || event.y < top || event.y > bottom)) picker.close();
});

// The URL may hold a token.
onHtmx("after:request", ({ ctx }, form) => {
  if (form instanceof HTMLFormElement && $("#git-url", form) && ctx.response.status < 400) form.reset();
});
