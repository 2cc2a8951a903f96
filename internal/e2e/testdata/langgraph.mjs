// LangGraph's JavaScript SDK.
import assert from "node:assert/strict";
import { each, file, load, server, token } from "./peer.mjs";

const { assistants, threads, runs, store } = new (load("@langchain/langgraph-sdk").Client)({ apiUrl: server, apiKey: token, callerOptions: { maxRetries: 0 } });
const agent = "supervisor", says = (content, more) => ({ input: { messages: [{ role: "user", content }] }, ...more });
const fresh = async (options) => (await threads.create(options)).thread_id;
const words = (values) => values.messages.map(({ content }) => content);
const status = async (id, run) => (await runs.get(id, run.run_id)).status;

async function all(stream) {
  const parts = [];
  for await (const part of stream) parts.push(part);
  return parts;
}

/** Starts a run that never ends by itself, and returns once its model is writing. */
async function busy() {
  const id = await fresh(), run = await runs.create(id, agent, says("slow"));
  for await (const { event } of runs.joinStream(id, run.run_id)) if (event === "messages") break;
  return [id, run];
}

await each({
  async assistants() {
    const [{ assistant_id }] = await assistants.search({ graphId: "async-researcher" });
    assert.equal((await assistants.get(assistant_id)).graph_id, "async-researcher");
    assert.equal((await assistants.getGraph(agent)).nodes.length, 4);
    assert.doesNotMatch(words(await runs.wait(null, assistant_id, says("heard"))).at(-1), /tool: write_file/);
    assert.equal(await threads.count(), 0);
    await assert.rejects(runs.wait(null, "nobody", says("Hi")), /404.*supervisor/);
  },
  async threads() {
    const id = await fresh({ metadata: { team: { name: "red", size: 2 } } });
    await assert.rejects(threads.create({ threadId: id }), /409/);
    assert.equal(await fresh({ threadId: id, ifExists: "do_nothing" }), id);
    await runs.wait(id, agent, { input: { messages: [["user", "one"]], colour: "teal" } });
    await threads.update(id, { metadata: { seen: true } });
    const found = await threads.search({ metadata: { team: { name: "red" }, seen: true, graph_id: agent }, values: { colour: "teal" }, status: "idle" });
    assert.deepEqual(found.map(({ values }) => words(values)), [["one", "Said one."]]);
    assert.deepEqual(await threads.search({ metadata: { team: { name: "blue" } } }), []);
    await threads.updateState(id, { values: { colour: "red" } });
    assert.equal((await threads.getState(id)).values.colour, "red");
    await threads.delete(id);
    await assert.rejects(threads.get(id), /404/);
  },
  async "history, and going on from a checkpoint"() {
    const id = await fresh();
    for (const text of ["one", "call ls {}"]) await runs.wait(id, agent, says(text));
    const history = await threads.getHistory(id);
    assert.deepEqual(history.map(({ values, next }) => `${values.messages.length}${next}`), ["6", "5model", "4tools", "3model", "2", "1model", "0"]);
    assert.deepEqual(history[0], await threads.getState(id));
    assert.deepEqual(await threads.getHistory(id, { limit: 1, before: { configurable: history[0].checkpoint } }), [history[1]]);
    await assert.rejects(runs.wait(id, agent, { checkpoint: history[2].checkpoint }), /must not run twice/);
    assert.deepEqual(words(await runs.wait(id, agent, says("two", { checkpoint: history[4].checkpoint }))), ["one", "Said one.", "two", "Said two."]);
  },
  async "the first message is edited, keeping its id, and its answer regenerated"() {
    const id = await fresh(), input = (content) => ({ messages: [{ id: "m", type: "human", content }] });
    await runs.wait(id, agent, { input: input("one") });
    const { parent_checkpoint } = (await threads.getHistory(id))[1];
    assert.deepEqual(words(await runs.wait(id, agent, { input: input("two"), checkpoint: parent_checkpoint })), ["two", "Said two."]);
    const [answered, asked] = await threads.getHistory(id), again = await runs.wait(id, agent, { input: input("two"), checkpoint: asked.checkpoint });
    assert.deepEqual(words(again), ["two", "Said two."]);
    assert.notEqual(again.messages[1].id, answered.values.messages[1].id);
  },
  async "state and instructions that go back to what they were"() {
    const id = await fresh();
    for (const tone of ["dry", "warm", "dry", "dry"]) await runs.wait(id, agent, { input: { messages: [["system", `Be ${tone}`], "go"], tone } });
    const values = await runs.wait(id, agent, says("heard"));
    assert.deepEqual([values.tone, words(values).at(-1).match(/Be \w+/g)], ["dry", ["Be dry", "Be warm", "Be dry"]]);
  },
  async "an update holds the whole of a key that was patched"() {
    const id = await fresh();
    await threads.updateState(id, { values: { trip: { from: "A" } } });
    const parts = await all(runs.stream(id, agent, says('call update_state {"patch":{"trip":{"to":"B"}}}', { streamMode: "updates" })));
    assert.deepEqual(parts.find(({ data }) => data.tools).data.tools.trip, { from: "A", to: "B" });
  },
  async "the modes messages and tools"() {
    const parts = await all(runs.stream(null, agent, says("call ls {}", { streamMode: ["messages", "tools"] })));
    const of = (name) => parts.filter(({ event }) => event === name).map(({ data }) => data), whole = of("messages/complete").flat();
    assert.deepEqual(of("tools").map(({ event, name }) => `${event} ${name}`), ["on_tool_start ls", "on_tool_end ls"]);
    assert.deepEqual(of("messages/metadata").flatMap(Object.keys), whole.map(({ id }) => id));
    assert.deepEqual([whole.map(({ type }) => type), of("messages/partial").at(-1)], [["ai", "tool", "ai"], [whole[2]]]);
  },
  async "a subagent's steps, across a pause"() {
    const id = await fresh(), options = { streamMode: ["values", "updates", "messages-tuple"], streamSubgraphs: true };
    const first = await all(runs.stream(id, agent, says("delegate write sub.txt", options)));
    const inner = `tools:${first.find(({ event }) => event === "updates").data.model.messages[0].tool_calls[0].id}`;
    const of = (parts, name) => parts.filter(({ event }) => event === `${name}|${inner}`).map(({ data }) => data);
    assert.deepEqual(of(first, "values").at(-1).messages.map(({ type }) => type), ["human", "ai"]);
    const rest = await all(runs.stream(id, agent, { command: { resume: true }, ...options }));
    assert.deepEqual(of(rest, "updates").map((update) => Object.values(update)[0].messages[0].name), ["write_file", undefined]);
    assert.deepEqual(of(rest, "values").at(-1).messages.map(({ type }) => type), ["human", "ai", "tool", "ai"]);
    assert.match(of(rest, "messages").map(([piece]) => piece.content).join(""), /Said write sub.txt/);
    assert.ok((await all(runs.stream(id, agent, says("delegate hello")))).every(({ event }) => !event.includes("|")));
  },
  async "an answer to an earlier checkpoint approves nothing"() {
    const id = await fresh();
    await runs.wait(id, agent, says("twice old"));
    const answer = { command: { resume: true }, checkpoint: (await threads.getState(id)).checkpoint };
    await runs.wait(id, agent, answer);
    await assert.rejects(runs.wait(id, agent, answer), /409/);
    assert.deepEqual([file("old1"), file("old2")], ["proposed", undefined]);
  },
  async streams() {
    const id = await fresh(), parts = await all(runs.stream(id, agent, says("call ls {}", { streamMode: ["values", "updates", "messages-tuple"] })));
    const of = (name) => parts.filter(({ event }) => event === name).map(({ data }) => data);
    assert.deepEqual(of("values").map(({ messages }) => messages.map(({ type }) => type).join()), ["human", "human,ai", "human,ai,tool", "human,ai,tool,ai"]);
    assert.deepEqual(of("updates").map((update) => Object.keys(update)[0]), ["model", "tools", "model"]);
    const answer = of("values").at(-1).messages.at(-1);
    assert.equal(of("messages").filter(([piece]) => piece.id === answer.id).map(([piece]) => piece.content).join(""), answer.content);
    assert.deepEqual((await all(runs.joinStream(id, of("metadata")[0].run_id))).filter(({ event }) => event === "values").map(({ data }) => data), of("values"));
  },
  async interrupts() {
    const id = await fresh(), { __interrupt__: [{ value }] } = await runs.wait(id, agent, says("write a.txt b.txt"));
    assert.deepEqual(value.action_requests.map(({ args }) => args.file_path), ["a.txt", "b.txt"]);
    const paused = await threads.get(id);
    assert.deepEqual([paused.status, (await runs.list(id))[0].status, Object.values(paused.interrupts)[0][0].value], ["interrupted", "success", value]);
    await assert.rejects(runs.wait(id, agent, { command: { resume: { decisions: [{ type: "approve" }] } } }), /1 entries, for 2 requests/);
    const command = { resume: { decisions: [{ type: "approve" }, { type: "reject", message: "Not that" }] } };
    for (const _ of [1, 2]) assert.match(words(await runs.wait(id, agent, { command })).at(-1), /Not that/);
    assert.deepEqual([file("a.txt"), file("b.txt"), (await threads.get(id)).status], ["proposed", undefined, "idle"]);
    const asked = await all(runs.stream(id, agent, says('call question {"question":"Which?"}', { streamMode: "updates" })));
    const [question] = asked.find(({ data }) => data.__interrupt__).data.__interrupt__;
    assert.match(words(await runs.wait(id, agent, { command: { resume: { [question.id]: "blue" } } })).at(-1), /answered: blue/);
  },
  async "a failure"() {
    const id = await fresh();
    await assert.rejects(runs.wait(id, agent, says("fail")), /No\./);
    assert.deepEqual([(await threads.get(id)).status, (await threads.getState(id)).tasks[0].error], ["error", "No."]);
    assert.equal((await all(runs.stream(id, agent, says("fail")))).find(({ event }) => event === "error").data.message, "No.");
  },
  async "reject and enqueue"() {
    const [id, first] = await busy();
    await assert.rejects(runs.create(id, agent, says("no", { multitaskStrategy: "reject" })), /422/);
    const [second, third] = [await runs.create(id, agent, says("dropped")), await runs.create(id, agent, says("kept"))];
    await runs.cancel(id, second.run_id, true);
    await runs.join(id, second.run_id);
    assert.deepEqual([await status(id, first), await status(id, second), await status(id, third), (await threads.get(id)).status], ["running", "interrupted", "pending", "busy"]);
    await runs.cancel(id, first.run_id, true);
    assert.deepEqual(words(await runs.join(id, third.run_id)), ["slow", "Working", "kept", "Said kept."]);
    assert.deepEqual((await runs.list(id, { limit: 2 })).map(({ run_id }) => run_id), [third.run_id, second.run_id]);
  },
  async interrupt() {
    const [id, first] = await busy();
    assert.deepEqual(words(await runs.wait(id, agent, says("next", { multitaskStrategy: "interrupt" }))), ["slow", "Working", "next", "Said next."]);
    assert.equal(await status(id, first), "interrupted");
  },
  async "of several that interrupt at once, one goes on"() {
    const id = await fresh(), made = await Promise.all([1, 2, 3, 4, 5].map(() => runs.create(id, agent, says("slow", { multitaskStrategy: "interrupt" }))));
    const [last] = await runs.list(id);
    for (const { run_id } of made) if (run_id !== last.run_id) await runs.join(id, run_id);
    assert.match(await status(id, last), /pending|running/);
  },
  async rollback() {
    const [id, first] = await busy();
    assert.deepEqual(words(await runs.wait(id, agent, says("next", { multitaskStrategy: "rollback" }))), ["next", "Said next."]);
    await assert.rejects(status(id, first), /404/);
    const kept = (content) => ({ input: { messages: [{ id: "m", type: "human", content }] }, multitaskStrategy: "rollback" });
    await runs.create(id, agent, kept("slow"));
    assert.deepEqual(words(await runs.wait(id, agent, kept("edited"))).slice(2), ["edited", "Said edited."]);
    const [other, run] = await busy();
    await runs.cancel(other, run.run_id, true, "rollback");
    assert.deepEqual(words((await threads.get(other)).values), []);
  },
  async "a client that leaves cancels only if it says so"() {
    const id = await fresh(), leave = new AbortController();
    let run;
    for await (const { data } of runs.stream(id, agent, says("slow", { onDisconnect: "cancel", signal: leave.signal }))) if ((run = data)) break;
    leave.abort();
    await runs.join(id, run.run_id);
    assert.equal(await status(id, run), "interrupted");
  },
  async store() {
    for (const [namespace, n] of [[["a", "x"], 1], [["a", "y"], 2], [["ab"], 3]]) await store.putItem(namespace, "k", { n });
    const found = async (prefix, options) => (await store.searchItems(prefix, options)).items.map(({ value }) => value.n).toSorted();
    assert.deepEqual([await found(["a"]), await found([], { filter: { n: { $gte: 2 } } }), (await found([], { offset: 2 })).length], [[1, 2], [2, 3], 1]);
    assert.deepEqual((await store.listNamespaces({ maxDepth: 1 })).namespaces, [["a"], ["ab"]]);
    assert.deepEqual((await store.listNamespaces({ prefix: ["*"], suffix: ["y"] })).namespaces, [["a", "y"]]);
    await store.deleteItem(["ab"], "k");
    assert.equal(await store.getItem(["ab"], "k"), null);
  },
});
