import { setTimeout } from "node:timers/promises";
import { interrupt, MessagesAnnotation, StateGraph } from "@langchain/langgraph";

async function answer({ messages }, { signal }) {
  const said = messages.at(-1).content;
  if (said === "slow") await setTimeout(600_000, null, { signal });
  if (said === "fail") throw new Error("the graph broke");
  if (said === "ask") interrupt("May I?");
  return { messages: [{ role: "assistant", content: `echo: ${said}` }] };
}

export const graph = new StateGraph(MessagesAnnotation).addNode("answer", answer).addEdge("__start__", "answer").compile();
