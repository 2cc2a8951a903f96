// What the scripts of other people's clients share. Any warning of a client fails its script.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";

export const { SERVER: server, TOKEN: token, WORKSPACE: workspace } = process.env;
export const load = createRequire(`${process.env.MODULES}/`);
export const headers = { authorization: `Bearer ${token}` };
export const file = (name) => (existsSync(`${workspace}/${name}`) ? readFileSync(`${workspace}/${name}`, "utf8") : undefined);

console.warn = (...warning) => {
  console.log("the client warned:", ...warning);
  process.exit(1);
};

/** Wraps an AG-UI client, so that each run returns its events. */
export function chat(agent) {
  async function run(parameters = {}, watch = () => {}) {
    const events = [];
    await agent.runAgent(parameters, { onEvent: ({ event }) => void (events.push(event), watch(event)) });
    const last = events.at(-1), of = (type) => events.filter((event) => event.type === type);
    return { events, last, of, interrupts: last.outcome?.interrupts, text: agent.messages.at(-1).content };
  }
  return {
    agent, run,
    say: (content, ...rest) => (agent.addMessage({ id: randomUUID(), role: "user", content }), run(...rest)),
    answer: ({ interrupts }, payload, status = "resolved") => run({ resume: interrupts.map(({ id }) => ({ interruptId: id, status, payload })) }),
    roles: () => agent.messages.map(({ role, subagentRunId }) => role + (subagentRunId ? "*" : "")).join(" "),
  };
}

export async function each(cases) {
  for (const [name, check] of Object.entries(cases)) {
    console.log(name);
    await check();
  }
  console.log("all well");
  process.exit(0);
}
