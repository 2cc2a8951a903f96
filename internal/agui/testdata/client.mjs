// Plays each stream on standard input to the official client, and prints what the client made of it.
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";

const { HttpAgent } = createRequire(`${process.argv[2]}/`)("@ag-ui/client");
const seen = {};
for (const [name, stream] of Object.entries(await json(process.stdin))) {
  const lines = (seen[name] = []);
  console.warn = (...words) => lines.push(`warning ${words}`);
  const fetch = async () => new Response(stream, { headers: { "content-type": "text/event-stream" } });
  const agent = new HttpAgent({ url: "about:blank", threadId: "t", fetch });
  let last;
  await agent.runAgent({ runId: "r" }, { onEvent: ({ event }) => void (last = event) });
  for (const { role, content, toolCalls = [] } of agent.messages) {
    lines.push([role, content, ...toolCalls.map((call) => call.function.name + call.function.arguments)].filter(Boolean).join(" "));
  }
  const interrupts = last.outcome?.interrupts ?? [];
  lines.push([last.type, last.message, last.outcome?.type, ...interrupts.map((asked) => asked.message)].filter(Boolean).join(" "));
}
console.log(JSON.stringify(seen));
