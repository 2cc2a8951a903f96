// The shared state as airline/airline.go writes it, and the words that both front ends use for it.

/** @import { Step, View } from "./chat.js" */

/**
 * @typedef {{ number: string, from: string, to: string, date: string, departs: string, arrives: string, minutes: number, euros: number }} Flight
 * @typedef {{ name: string, email: string }} Passenger
 * @typedef {{ reference: string, flight: Flight, passenger: Passenger }} Booking
 * @typedef {{ flights?: Flight[], selected?: Flight, passenger?: Passenger, cart?: Booking[] }} Trip
 */

export const starters = ["Find a flight from Lisbon to Oslo", "Find a flight from Vienna to Dublin"];

/** @param {boolean} demo */
export const keyHint = (demo) =>
  `${demo ? "The model is scripted, so any text will do." : "Your key for the model's provider."} It stays in this page's memory, and goes with each request.`;

/** @param {Flight} flight */
export function heading({ from, to, date }) {
  const day = new Date(date).toLocaleDateString("en-GB", { weekday: "short", day: "numeric", month: "short", timeZone: "UTC" });
  return `${from} to ${to} · ${day}`;
}

/** @param {Flight} flight */
export const details = ({ number, minutes }) => `${number} · ${Math.floor(minutes / 60)} h ${minutes % 60} min`;

/** @param {Flight} flight */
export const choosing = ({ number }) => `I'll take ${number}`;

/** @param {Booking[]} cart */
export const total = (cart) => `€${cart.reduce((sum, { flight }) => sum + flight.euros, 0)}`;

/** @type {Record<string, string | undefined>} */
const stepNames = {
  flights_search: "Search flights",
  flights_select: "Select flight",
  flights_save_passenger: "Save passenger",
  flights_confirm: "Confirm booking",
  flights_review: "Review trip",
};

/**
 * @param {Step} step
 * @param {View} view
 */
export function describe(step, view) {
  let subject = "";
  try {
    const { from, to, number, name } = JSON.parse(step.args);
    subject = from && to ? `${from} to ${to}` : String(number ?? name ?? "");
  } catch {
    // The arguments are still streaming.
  }
  const unfinished = view.running ? "running" : view.question ? "waiting" : "stopped";
  return { name: stepNames[step.tool] ?? step.tool, subject, state: step.result === undefined ? unfinished : step.failed ? "failed" : "done" };
}
