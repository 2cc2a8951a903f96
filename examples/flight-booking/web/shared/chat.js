// All of the protocol, for both front ends. They draw `view()` whenever `subscribe` says so.
import { HttpAgent } from "@ag-ui/client";

/** @import { AgentSubscriber, Interrupt, Message, ResumeEntry } from "@ag-ui/client" */
/** @import { Trip } from "./trip.js" */

/**
 * @typedef {{ kind: "user" | "assistant", id: string, text: string }} Words
 * @typedef {{ kind: "step", id: string, tool: string, args: string, result?: string, failed: boolean }} Step
 * @typedef {{ text: string, options: string[] }} Question
 * @typedef {{ text: string, canRetry?: boolean }} Problem
 * @typedef {object} View
 * @property {(Words | Step)[]} items
 * @property {Trip} trip the shared state
 * @property {Question} [question]
 * @property {Problem} [problem]
 * @property {boolean} running
 * @property {boolean} hasKey
 * @property {boolean} askingKey
 */

export class Chat {
  #agent;
  #token;
  /** The model's key is here and nowhere else, so a reload forgets it. */
  #key = "";
  #askingKey = false;
  #running = false;
  /** @type {Problem | undefined} */
  #problem;
  /** @type {ResumeEntry[]} answers that the server has yet to take */
  #resume = [];
  /** @type {{ after?: string, words: Words[] }[]} questions and answers are not messages, so they are kept for show here */
  #answers = [];
  /** @type {Set<string>} AG-UI has no flag for a failed call; deepagent puts one in the metadata */
  #failed = new Set();
  /** @type {Set<() => void>} */
  #listeners = new Set();
  /** @type {View | undefined} */
  #view;

  /**
   * @param {string} url the agent's AG-UI endpoint
   * @param {string} token deepagent's API token
   */
  constructor(url, token) {
    this.#agent = new HttpAgent({ url });
    this.#token = token;
  }

  /** @param {() => void} listener */
  subscribe = (listener) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };

  /** The same object until something changes, as React needs. */
  view = () => {
    const open = this.#running ? undefined : this.#openInterrupt();
    return (this.#view ??= {
      items: this.#agent.messages.flatMap((message) => this.#itemsOf(message)),
      trip: this.#agent.state,
      question: open && { text: open.message ?? "Go on?", options: open.metadata?.options ?? [] },
      problem: this.#problem,
      running: this.#running,
      hasKey: this.#key !== "",
      askingKey: this.#askingKey,
    });
  };

  /**
   * Sends a message or, while a question is open, answers it.
   * @param {string} text
   */
  send(text) {
    if (this.#running || !text.trim()) return;
    if (this.#openInterrupt()) this.#answer(text, { status: "resolved", payload: text });
    else this.#agent.addMessage({ id: crypto.randomUUID(), role: "user", content: text });
    this.run();
  }

  decline() {
    this.#answer("Dismissed", { status: "cancelled" });
    this.run();
  }

  /** AG-UI has no call for this: the server stops a run whose client hangs up. */
  stop() {
    this.#agent.abortRun();
  }

  /** @param {boolean} asking */
  askForKey(asking) {
    this.#askingKey = asking;
    this.#changed();
  }

  /** @param {string} key blank to forget it */
  setKey(key) {
    this.#key = key.trim();
    this.askForKey(false);
    if (this.#key && this.#problem) this.run();
  }

  /** Sends whatever the server does not have yet. */
  async run() {
    // The client refuses to run until every interrupt has its answer.
    if (this.#running || this.#openInterrupt()) return this.#changed();
    this.#agent.headers = { Authorization: `Bearer ${this.#token}`, ...(this.#key && { "X-LLM-API-Key": this.#key }) };
    this.#running = true;
    this.#problem = undefined;
    this.#changed();
    this.#problem = await this.#stream();
    this.#running = false;
    this.#changed();
  }

  /** @returns {Promise<Problem | undefined>} */
  async #stream() {
    let started = false;
    /** @type {Problem | undefined} runAgent resolves even after an error or a cut, so only RUN_FINISHED clears this. */
    let problem = { text: "The connection broke before the answer was complete." };
    /** @type {AgentSubscriber} */
    const subscriber = {
      onRunStartedEvent: () => {
        // The server has the answers now. It raises again any question that still stands.
        started = true;
        this.#resume = [];
        this.#agent.pendingInterrupts = [];
      },
      onToolCallResultEvent: ({ event }) => void (event.metadata?.failed && this.#failed.add(event.toolCallId)),
      onMessagesChanged: () => this.#changed(),
      onStateChanged: () => this.#changed(),
      onRunErrorEvent: ({ event }) => void (problem = { text: event.message }),
      onRunFinishedEvent: () => void (problem = undefined),
    };
    try {
      await this.#agent.runAgent(this.#resume.length ? { resume: this.#resume } : {}, subscriber);
    } catch (error) {
      if (!started) problem = this.#refusal(/** @type {Error} */ (error));
    }
    return this.#agent.abortController.signal.aborted ? undefined : problem;
  }

  /** @param {Error & { status?: number, payload?: { error?: string } }} error */
  #refusal(error) {
    const reason = error.payload?.error ?? error.message;
    if (error.status === 401 && reason.includes("X-LLM-API-Key")) {
      this.#askingKey = true;
      return { text: "Add a key for the model, and your message will be sent." };
    }
    if (error.status === 401) return { text: "This page needs its token. Open the link that the example printed when it started." };
    return { text: error.status ? reason : `The agent cannot be reached (${reason}). Is the example still running?`, canRetry: true };
  }

  /**
   * @param {string} shown
   * @param {Pick<ResumeEntry, "status" | "payload">} entry
   */
  #answer(shown, entry) {
    const open = this.#openInterrupt();
    if (!open) return;
    this.#resume.push({ interruptId: open.id, ...entry });
    this.#answers.push({
      after: this.#agent.messages.at(-1)?.id,
      words: [{ kind: "assistant", id: crypto.randomUUID(), text: open.message ?? "" }, { kind: "user", id: crypto.randomUUID(), text: shown }],
    });
  }

  /** @returns {Interrupt | undefined} */
  #openInterrupt() {
    return this.#agent.pendingInterrupts.find(({ id }) => !this.#resume.some((entry) => entry.interruptId === id));
  }

  /** @param {Message} message */
  #itemsOf(message) {
    /** @type {View["items"]} */
    const items = [];
    if ((message.role === "user" || message.role === "assistant") && typeof message.content === "string" && message.content && !message.subagentRunId) {
      items.push({ kind: message.role, id: message.id, text: message.content });
    }
    for (const call of (message.role === "assistant" && message.toolCalls) || []) {
      const result = this.#agent.messages.findLast((other) => other.role === "tool" && other.toolCallId === call.id)?.content;
      items.push({
        kind: "step", id: call.id, tool: call.function.name, args: call.function.arguments,
        result: typeof result === "string" ? result : undefined, failed: this.#failed.has(call.id),
      });
    }
    return items.concat(this.#answers.filter(({ after }) => after === message.id).flatMap(({ words }) => words));
  }

  #changed() {
    this.#view = undefined;
    for (const listener of this.#listeners) listener();
  }
}

/** Starts a chat with the agent that the example's server names. The token comes in the link. */
export async function connect() {
  /** @type {{ url: string, demo: boolean }} */
  const { url, demo } = await (await fetch("/settings.json")).json();
  return { chat: new Chat(url, new URLSearchParams(location.hash.slice(1)).get("token") ?? ""), demo };
}
