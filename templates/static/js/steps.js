// Folds finished steps away, and keeps the clocks of named waits running.
import { all, on, onHtmx, page } from "./dom.js";

const finished = '[data-folds] > summary > :is([data-state="done"], [data-state="failed"], [data-state="skipped"])';

/** @type {WeakSet<Element>} */
const timed = new WeakSet();

// A step that the reader has touched is theirs to close.
on("click", "[data-folds] > summary", (summary) => summary.parentElement?.removeAttribute("data-folds"));
on("pointerdown", ".step-body", (body) => {
  for (let step = body.closest("[data-folds]"); step; step = step.closest("[data-folds]")) step.removeAttribute("data-folds");
});

/** @param {Element} within */
function foldLater(within) {
  for (const row of all(finished, within)) {
    const step = row.closest("details");
    if (!step || timed.has(step)) continue;
    timed.add(step);
    setTimeout(() => {
      if (step.hasAttribute("data-folds")) step.open = false;
      step.removeAttribute("data-folds");
    }, Number(page.dataset.collapse));
  }
}

/**
 * Shows the seconds since a wait began or, for a negative start, until it ends.
 * @param {HTMLElement} clock
 */
function run(clock) {
  const start = Number(clock.dataset.clock), began = performance.now();
  timed.add(clock);
  (function tick() {
    const seconds = Math.floor((start + performance.now() - began) / 1000);
    if (start < 0) clock.textContent = `in ${Math.max(0, -seconds)} s`;
    else if (seconds >= 2) clock.textContent = `· ${seconds} s`;
    if (clock.isConnected) setTimeout(tick, 500);
  })();
}

onHtmx("after:settle", (_, target) => {
  if (!(target instanceof Element)) return;
  foldLater(target);
  for (const clock of all("[data-clock]", target)) if (!timed.has(clock)) run(clock);
});
