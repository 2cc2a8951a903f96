import { useState, useSyncExternalStore } from "react";
import { createRoot } from "react-dom/client";
import { connect } from "../shared/chat.js";
import { choosing, describe, details, heading, keyHint, starters, total } from "../shared/trip.js";

/** @import { Step, View } from "../shared/chat.js" */
/** @import { Booking, Flight, Trip } from "../shared/trip.js" */

const { chat, demo } = await connect();

function App() {
  const view = useSyncExternalStore(chat.subscribe, chat.view);
  return (
    <>
      <header className="top">
        <img src="../shared/logo.svg" alt="" />
        <h1>Paper Plane</h1>
        <nav aria-label="Front end">
          <a href={`../vanilla/${location.hash}`}>Vanilla</a>
          <a aria-current="page">React</a>
        </nav>
        <button aria-expanded={view.askingKey} onClick={() => chat.askForKey(!view.askingKey)}>{view.hasKey ? "Change key" : "Add key"}</button>
      </header>
      <main>
        {view.askingKey && <KeyForm />}
        <div className="scroller">
          <div className="conversation">
            {view.items.length === 0 && <Welcome />}
            <div className="items" role="log">
              {view.items.map((item) => (item.kind === "step" ? <StepRow key={item.id} step={item} view={view} /> : <p key={item.id} className={item.kind}>{item.text}</p>))}
            </div>
            <div className="items"><Notice {...view} /></div>
          </div>
        </div>
        <Composer {...view} />
      </main>
      <aside aria-label="Your trip"><TripPanel {...view.trip} busy={view.running || !!view.question} /></aside>
    </>
  );
}

function KeyForm() {
  return (
    <form className="key" action={(data) => chat.setKey(String(data.get("key")))}>
      <label htmlFor="key-text">API key</label>
      <input id="key-text" name="key" type="password" autoComplete="off" autoFocus />
      <button className="primary">Use key</button>
      <p>{keyHint(demo)}</p>
    </form>
  );
}

/** @param {string} text */
const reply = (text) => <button key={text} onClick={() => chat.send(text)}>{text}</button>;

function Welcome() {
  return (
    <div className="welcome">
      <h2>Where to?</h2>
      <p>Every flight here is invented, and no booking is real.</p>
      <div className="choices">{starters.map(reply)}</div>
    </div>
  );
}

/** @param {{ step: Step, view: View }} props */
function StepRow({ step, view }) {
  const { name, subject, state } = describe(step, view);
  return (
    <details className={`step ${state}`}>
      <summary><b>{name}</b><span>{subject}</span><small>{state}</small></summary>
      <pre>{step.result ?? step.args}</pre>
    </details>
  );
}

/** @param {View} props */
function Notice({ question, problem, running }) {
  if (question) {
    return (
      <section className="question" aria-label="A question for you">
        <p>{question.text}</p>
        <div className="choices">
          {question.options.map(reply)}
          <button className="quiet" onClick={() => chat.decline()}>Dismiss</button>
        </div>
      </section>
    );
  }
  if (problem) {
    return (
      <div className="problem" role="alert">
        <p>{problem.text}</p>
        {problem.canRetry && <button onClick={() => chat.run()}>Try again</button>}
      </div>
    );
  }
  return running && <p className="working" role="status">Working…</p>;
}

/** @param {View} props */
function Composer({ question, running }) {
  const [text, setText] = useState("");
  /** @param {{ preventDefault(): void }} event */
  function submit(event) {
    event.preventDefault();
    if (running) return;
    chat.send(text);
    setText("");
  }
  return (
    <form className="composer" onSubmit={submit}>
      <input aria-label="Message" autoComplete="off" placeholder={question ? "Type an answer" : "Ask for a flight"} value={text} onChange={(event) => setText(event.target.value)} />
      <button className="primary" hidden={running}>Send</button>
      <button type="button" hidden={!running} onClick={() => chat.stop()}>Stop</button>
    </form>
  );
}

/** @param {Trip & { busy: boolean }} props */
function TripPanel({ flights = [], selected, passenger, cart = [], busy }) {
  return (
    <div>
      <section>
        <h2>Flights</h2>
        {flights.length ? <p>{heading(flights[0])}</p> : <p className="empty">Ask for a route to see some.</p>}
        {flights.map((flight) => (
          <button key={flight.number} className="flight" disabled={busy} aria-pressed={flight.number === selected?.number} onClick={() => chat.send(choosing(flight))}>
            <FlightFacts {...flight} />
          </button>
        ))}
      </section>
      <section>
        <h2>Passenger</h2>
        {passenger ? <p className="passenger"><b>{passenger.name}</b><small>{passenger.email}</small></p> : <p className="empty">Nobody yet.</p>}
      </section>
      <section>
        <h2>Cart</h2>
        {cart.map((booking) => <Ticket key={booking.reference} {...booking} />)}
        {cart.length ? <p className="total">Total<b>{total(cart)}</b></p> : <p className="empty">Bookings land here.</p>}
      </section>
    </div>
  );
}

/** @param {Flight} flight */
function FlightFacts(flight) {
  return <><b>{flight.departs} – {flight.arrives}</b><b className="price">€{flight.euros}</b><small>{details(flight)}</small></>;
}

/** @param {Booking} props */
function Ticket({ reference, flight, passenger }) {
  return (
    <article className="ticket">
      <p>{heading(flight)}</p>
      <div className="flight"><FlightFacts {...flight} /></div>
      <footer><span>{passenger.name}</span><code>{reference}</code></footer>
    </article>
  );
}

createRoot(/** @type {HTMLElement} */ (document.getElementById("app"))).render(<App />);
