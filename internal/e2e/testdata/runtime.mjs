// CopilotKit's runtime in front of the server, on a port of its own.
import { once } from "node:events";
import { createServer } from "node:http";
import { chat, headers, load, server } from "./peer.mjs";

const { CopilotRuntime } = load("@copilotkit/runtime/v2");
const { LangGraphHttpAgent } = load("@copilotkit/runtime/langgraph");
const runtime = new CopilotRuntime({ identifyUser: () => ({ id: "tester", name: "Tester" }), agents: { default: new LangGraphHttpAgent({ url: `${server}/agent/default` }) } });
const listener = createServer(load("@copilotkit/runtime/v2/node").createCopilotNodeListener({ runtime, basePath: "/copilot" })).listen(0, "127.0.0.1");
await once(listener, "listening");

export const open = (options) => chat(new LangGraphHttpAgent({ url: `http://127.0.0.1:${listener.address().port}/copilot/agent/default/run`, headers, ...options }));
