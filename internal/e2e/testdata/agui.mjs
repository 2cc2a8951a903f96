// Holds a conversation through the official AG-UI client, which rejects
// malformed or misordered events, and prints what the client ends up with.
import { createRequire } from "node:module";

const [modules, url, token] = process.argv.slice(2);
const { HttpAgent } = createRequire(`${modules}/`)("@ag-ui/client");
console.warn = (...warning) => {
  throw new Error(`the client warned: ${warning.join(" ")}`);
};

const agent = new HttpAgent({ url: `${url}/agent/default`, threadId: "t", headers: { authorization: `Bearer ${token}` } });

async function run(content, parameters) {
  if (content) agent.addMessage({ id: content, role: "user", content });
  let last;
  await agent.runAgent(parameters, { onEvent: ({ event }) => void (last = event) });
  console.log(last.type, last.outcome?.type ?? last.message ?? "");
  return last.outcome?.interrupts;
}

const [{ id }] = await run("write");
await run("", { resume: [{ interruptId: id, status: "resolved", payload: { approved: true, editedArgs: { file_path: "a.txt", content: "edited" } } }] });
await run("fail", { context: [{ description: "Open file", value: "a.txt" }] });
for (const { role, content, toolCalls } of agent.messages) console.log(`${role}: ${toolCalls?.[0].function.name ?? content}`);
