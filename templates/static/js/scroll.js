// Follows a growing answer, but only while the reader is at the bottom.
import { $, action, on, onHtmx } from "./dom.js";

const nearPixels = 32;

const scroller = $("#conversation");
let following = true;
let lastTop = 0;

const gap = () => scroller.scrollHeight - scroller.clientHeight - scroller.scrollTop;

/** Goes to the bottom and stays there. */
export function follow() {
  following = true;
  settle();
}

function settle() {
  if (following && gap() > 0 && $("#turns")) scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
  showJump();
}

function showJump() {
  const hidden = following || gap() < nearPixels || !$("#turns");
  if ($("#jump").hidden !== hidden) $("#jump").hidden = hidden;
}

// Scroll events come a frame late, by when more may have been added, so this
// also runs just before the page would move the reader.
function notice() {
  if (scroller.scrollTop < lastTop - 1 && gap() > 1) following = false;
  else if (scroller.scrollTop > lastTop && gap() < nearPixels) following = true;
  lastTop = scroller.scrollTop;
}

/** Follows what has just been added. Left to the observer, each scroll costs a second frame for its event. */
export function keepUp() {
  notice();
  settle();
}

if (scroller) {
  const observer = new ResizeObserver(keepUp);
  observer.observe(scroller);
  observer.observe($("#column"));
  scroller.addEventListener("scroll", () => (notice(), showJump()), { passive: true });
  // What a reader opens or selects should stay where it is.
  on("click", "#conversation summary", () => (following = !!$("#stop button") && following));
  on("pointermove", "#conversation", (_, event) => {
    if (event.buttons && !getSelection()?.isCollapsed) following = false;
  });
  action("jump", follow);
  keepPlaceAbove();
  if ($("#turns")) settle();
}

/** Keeps the same text in view when earlier turns arrive above it. */
function keepPlaceAbove() {
  /** @type {{turn: HTMLElement, top: number} | undefined} */
  let anchor;
  onHtmx("before:swap", (_, source) => {
    if (source.matches?.("#turns > .older")) anchor = { turn: $(".turn"), top: $(".turn").getBoundingClientRect().top };
  });
  onHtmx("after:settle", () => {
    if (anchor) scroller.scrollTop += anchor.turn.getBoundingClientRect().top - anchor.top;
    anchor = undefined;
  });
}
