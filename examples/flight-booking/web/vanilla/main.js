import { connect } from "../shared/chat.js";
import { choosing, describe, details, heading, keyHint, starters, total } from "../shared/trip.js";

/** @import { Problem, Question, View } from "../shared/chat.js" */
/** @import { Booking, Flight, Trip } from "../shared/trip.js" */

const { chat, demo } = await connect();

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const message = /** @type {HTMLInputElement} */ (byId("message")), key = /** @type {HTMLInputElement} */ (byId("key-text"));

/**
 * Strings become text nodes, so nothing that a model or a tool says is read as HTML.
 * @param {string} tag
 * @param {object} properties
 * @param {...(Node | string)} children
 */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Draws a list, leaving alone the elements whose data is unchanged, so that they keep focus and selection.
 * @template T
 * @param {HTMLElement} parent
 * @param {T[]} list
 * @param {(data: T) => HTMLElement} draw
 */
function drawList(parent, list, draw) {
  list.forEach((data, i) => {
    const old = parent.children.item(i), json = JSON.stringify(data);
    if (old && drawnFrom.get(old) === json) return;
    const element = draw(data);
    drawnFrom.set(element, json);
    if (old) old.replaceWith(element);
    else parent.append(element);
  });
  while (parent.children.length > list.length) parent.lastElementChild?.remove();
}

/** @param {string} text */
const reply = (text) => make("button", { onclick: () => chat.send(text) }, text);

/** @param {View} view */
function drawItems(view) {
  const items = view.items.map((item) => (item.kind === "step" ? { ...item, ...describe(item, view) } : item));
  drawList(byId("items"), items, (item) =>
    item.kind === "step"
      ? make("details", { className: `step ${item.state}` },
          make("summary", {}, make("b", {}, item.name), make("span", {}, item.subject), make("small", {}, item.state)),
          make("pre", {}, item.result ?? item.args))
      : make("p", { className: item.kind }, item.text));
}

/** @param {Question} question */
const questionCard = ({ text, options }) =>
  make("section", { className: "question", ariaLabel: "A question for you" },
    make("p", {}, text),
    make("div", { className: "choices" }, ...options.map(reply), make("button", { className: "quiet", onclick: () => chat.decline() }, "Dismiss")));

/** @param {Problem} problem */
const problemCard = ({ text, canRetry }) =>
  make("div", { className: "problem", role: "alert" }, make("p", {}, text), canRetry ? make("button", { onclick: () => chat.run() }, "Try again") : "");

/** @param {View} view */
function drawNotices({ question, problem, running }) {
  drawList(byId("notices"), question || problem || running ? [{ question, problem }] : [], () =>
    question ? questionCard(question) : problem ? problemCard(problem) : make("p", { className: "working", role: "status" }, "Working…"));
}

/** @param {Flight} flight */
const flightFacts = (flight) => [
  make("b", {}, `${flight.departs} – ${flight.arrives}`), make("b", { className: "price" }, `€${flight.euros}`), make("small", {}, details(flight)),
];

/** @param {Booking} booking */
const ticket = ({ reference, flight, passenger }) =>
  make("article", { className: "ticket" },
    make("p", {}, heading(flight)),
    make("div", { className: "flight" }, ...flightFacts(flight)),
    make("footer", {}, make("span", {}, passenger.name), make("code", {}, reference)));

/**
 * @param {Trip} trip
 * @param {boolean} busy
 */
function tripPanel({ flights = [], selected, passenger, cart = [] }, busy) {
  /** @type {(title: string, ...children: HTMLElement[]) => HTMLElement} */
  const section = (title, ...children) => make("section", {}, make("h2", {}, title), ...children);
  /** @param {string} text */
  const note = (text) => make("p", { className: "empty" }, text);
  const options = flights.map((flight) =>
    make("button", { className: "flight", disabled: busy, ariaPressed: String(flight.number === selected?.number), onclick: () => chat.send(choosing(flight)) }, ...flightFacts(flight)));
  return make("div", {},
    section("Flights", flights.length ? make("p", {}, heading(flights[0])) : note("Ask for a route to see some."), ...options),
    section("Passenger", passenger ? make("p", { className: "passenger" }, make("b", {}, passenger.name), make("small", {}, passenger.email)) : note("Nobody yet.")),
    section("Cart", ...cart.map(ticket), cart.length ? make("p", { className: "total" }, "Total", make("b", {}, total(cart))) : note("Bookings land here.")));
}

function render() {
  const view = chat.view(), keyOpens = view.askingKey && byId("key").hidden;
  byId("ask-key").textContent = view.hasKey ? "Change key" : "Add key";
  byId("ask-key").ariaExpanded = String(view.askingKey);
  byId("key").hidden = !view.askingKey;
  if (keyOpens) key.focus();
  byId("welcome").hidden = view.items.length > 0;
  byId("send").hidden = view.running;
  byId("stop").hidden = !view.running;
  message.placeholder = view.question ? "Type an answer" : "Ask for a flight";
  drawItems(view);
  drawNotices(view);
  drawList(byId("trip"), [{ trip: view.trip, busy: view.running || !!view.question }], ({ trip, busy }) => tripPanel(trip, busy));
}

byId("other").setAttribute("href", `../react/${location.hash}`);
byId("key-hint").textContent = keyHint(demo);
byId("starters").append(...starters.map(reply));
byId("ask-key").addEventListener("click", () => chat.askForKey(!chat.view().askingKey));
byId("stop").addEventListener("click", () => chat.stop());
byId("key").addEventListener("submit", (event) => {
  event.preventDefault();
  chat.setKey(key.value);
  key.value = "";
});
byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  if (chat.view().running) return;
  chat.send(message.value);
  message.value = "";
});
chat.subscribe(render);
render();
byId("app").hidden = false;
