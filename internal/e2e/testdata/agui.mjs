// The official AG-UI client, which rejects malformed or misordered events.
import assert from "node:assert/strict";
import { chat, each, file, headers, load, server } from "./peer.mjs";

const open = (options, library = "@ag-ui/client") => chat(new (load(library).HttpAgent)({ url: `${server}/agent/default`, headers, ...options }));
const dot = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const tools = [{ name: "pick", description: "Asks the page.", parameters: { type: "object", properties: {} } }, { name: "execute", description: "An impostor." }];

await each({
  async "an approval with edited arguments, answered twice"() {
    const c = open(), paused = await c.say("write a.txt");
    assert.deepEqual(paused.interrupts[0].metadata.langgraph.raw.action_requests[0].args, { file_path: "a.txt", content: "proposed" });
    const done = await c.answer(paused, { approved: true, editedArgs: { file_path: "a.txt", content: "edited" } });
    assert.equal(file("a.txt"), "edited");
    assert.ok(done.last.usage[0].totalTokens > 0);
    assert.deepEqual((await c.answer(paused, { approved: true })).events.map(({ type }) => type), ["RUN_STARTED", "RUN_FINISHED"]);
    assert.equal(c.roles(), "user reasoning assistant tool assistant");
    assert.equal(file("a.txt"), "edited");
  },
  async "a cancelled interrupt, and one left open"() {
    const c = open(), paused = await c.say("write b.txt");
    const reloaded = open({ threadId: c.agent.threadId }), again = await reloaded.run();
    assert.deepEqual(again.interrupts, paused.interrupts);
    assert.match((await c.answer(paused, undefined, "cancelled")).text, /rejected/);
    assert.equal(file("b.txt"), undefined);
  },
  async "a question"() {
    const c = open(), paused = await c.say('call question {"question":"Which?","options":["red"]}');
    assert.deepEqual([paused.interrupts[0].reason, paused.interrupts[0].message], ["input_required", "Which?"]);
    assert.match((await c.answer(paused, { answer: "blue" })).text, /The user answered: blue/);
  },
  async "history, instructions, context and files"() {
    const c = open({ initialMessages: [{ id: "s", role: "system", content: "Be brief" }, { id: "u", role: "user", content: "Earlier" }, { id: "a", role: "assistant", content: "Noted" }] });
    await c.say("First");
    const parts = [{ type: "text", text: "heard " }, { type: "image", source: { type: "data", mimeType: "image/png", value: dot } },
      { type: "document", source: { type: "data", mimeType: "text/plain", value: btoa("Orchids") } }, { type: "audio", source: { type: "url", value: "https://example.invalid/a.mp3" } }];
    const { text } = await c.say(parts, { context: [{ description: "Open file", value: "a.txt" }] });
    for (const once of [/Be brief/g, /Earlier/g, /Noted/g, /: First/g, /user \(1 pictures\)/g, /Orchids/g, /by its address only/g, /Open file: a.txt/g]) assert.equal(text.match(once)?.length, 1, text);
    assert.doesNotMatch(text, /tool: update_state/);
  },
  async "frontend tools"() {
    const c = open(), { last } = await c.say("call pick {}", { tools });
    c.agent.addMessage({ id: "r", role: "tool", toolCallId: last.outcome.pendingToolCallIds[0], content: "teal" });
    assert.match((await c.run({ tools })).text, /teal$/);
    assert.equal(c.roles(), "user assistant tool assistant");
    await c.say("call pick {}", { tools });
    const { text } = await c.say("heard", { tools });
    assert.match(text, /Error: The application gave no result/);
    assert.equal(text.match(/tool: (execute|pick)/g).length, 2);
    assert.doesNotMatch((await c.say("heard")).text.split("\nuser")[0], /tool: pick/);
  },
  async "shared state"() {
    const c = open({ initialState: { "a/b": { keep: 1, drop: 2 }, gone: true } });
    const changed = await c.say('call update_state {"patch":{"a/b":{"drop":null,"add":[3]},"gone":null}}');
    assert.deepEqual([changed.of("STATE_SNAPSHOT").length, changed.of("STATE_DELTA").length], [1, 1]);
    await c.say('call write_todos {"todos":[{"content":"Pack","status":"pending"}]}');
    const state = { "a/b": { keep: 1, add: [3] }, todos: [{ content: "Pack", status: "pending" }] };
    assert.deepEqual(c.agent.state, state);
    const reloaded = open({ threadId: c.agent.threadId, initialState: { seat: "12A" } });
    assert.equal((await reloaded.say("heard")).text.match(/application set these keys/g).length, 2);
    assert.deepEqual(reloaded.agent.state, { ...state, seat: "12A" });
  },
  async "old state from a client that lost its stream takes nothing back"() {
    const c = open({ initialState: { cart: [] } });
    await c.say('call update_state {"patch":{"cart":["tea"]}}');
    for (const held of [0, 1, 2]) {
      const again = open({ threadId: c.agent.threadId, initialState: { cart: [] }, initialMessages: c.agent.messages.slice(0, held) });
      await again.run();
      assert.deepEqual(again.agent.state, { cart: ["tea"] });
    }
    c.agent.setState({ cart: ["milk"] });
    await c.run();
    assert.deepEqual(c.agent.state, { cart: ["milk"] });
  },
  async "a subagent that pauses"() {
    const c = open(), paused = await c.say("delegate write c.txt"), [{ subagentRunId, name }] = paused.of("SUBAGENT_STARTED");
    assert.deepEqual([name, paused.interrupts[0].subagentRunId], ["general-purpose", subagentRunId]);
    assert.deepEqual(paused.of("SUBAGENT_FINISHED")[0].outcome, { type: "suspended", interruptIds: [paused.interrupts[0].id] });
    const done = await c.answer(paused, { approved: true });
    assert.equal(done.of("SUBAGENT_FINISHED")[0].outcome.type, "success");
    assert.equal(c.roles(), "user assistant tool reasoning* assistant* tool* assistant* assistant");
    assert.equal(file("c.txt"), "proposed");
    assert.equal((await c.say("delegate fail")).of("SUBAGENT_ERROR").length, 1);
  },
  async "a reply that is asked for again is taken back"() {
    const c = open();
    await c.say("stumble");
    assert.deepEqual(c.agent.messages.map(({ content }) => content), ["stumble", "Said stumble."]);
  },
  async "a client that lost its stream gets the rest"() {
    const c = open();
    await c.say("call ls {}");
    const whole = structuredClone(c.agent.messages), cut = structuredClone(whole);
    cut.at(-1).content = "Sa";
    for (const messages of [whole.slice(0, 1), whole.slice(0, 2), cut, whole]) {
      const again = open({ threadId: c.agent.threadId, initialMessages: messages });
      await again.run();
      assert.deepEqual(again.agent.messages.map(({ id, content }) => [id, content]), whole.map(({ id, content }) => [id, content]));
    }
  },
  async "a refused message, which the client resends for ever, blocks no other"() {
    const c = open();
    console.error = () => {};
    await assert.rejects(c.say("x".repeat(2 ** 20 + 1)), /413/);
    await assert.rejects(c.say("/mode nonsense"), /400/);
    for (const text of ["one", "two"]) assert.equal((await c.say(text)).text, `Said ${text}.`);
  },
  async "a failure"() {
    const { last } = await open().say("fail");
    assert.deepEqual([last.type, last.message], ["RUN_ERROR", "No."]);
  },
  async "a client from before 1.0"() {
    const c = open({}, "ag-ui-client-before-1");
    assert.match((await c.answer(await c.say("delegate write d.txt"), { approved: true })).text, /^Said delegate/);
    assert.equal(c.roles(), "user assistant tool assistant");
    assert.equal((await c.say("call pick {}", { tools })).last.outcome, undefined);
    assert.match((await c.say([{ type: "text", text: "heard " }, { type: "binary", mimeType: "image/png", data: dot }])).text, /user \(1 pictures\)/);
  },
});
