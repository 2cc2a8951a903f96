import assert from "node:assert/strict";
import { each, file } from "./peer.mjs";
import { open } from "./runtime.mjs";

await each({
  async "an approval, with the tool message that CopilotKit's hook adds"() {
    const c = open(), paused = await c.say("write a.txt");
    c.agent.addMessage({ id: "own", role: "tool", toolCallId: paused.interrupts[0].toolCallId, content: '{"approved":true}' });
    assert.doesNotMatch((await c.answer(paused, { decisions: [{ type: "approve" }] })).text, /approved/);
    assert.equal(file("a.txt"), "proposed");
    assert.equal(c.roles(), "user reasoning assistant tool assistant");
    assert.ok(!c.agent.messages.some(({ id }) => id === "own"));
  },
  async "state, context and a subagent"() {
    const c = open({ initialState: { count: 1 } });
    await c.say('call update_state {"patch":{"count":2}}');
    assert.deepEqual(c.agent.state, { count: 2 });
    assert.equal((await c.say("delegate hello")).of("SUBAGENT_FINISHED")[0].result, "Said hello.");
    assert.match((await c.say("heard ", { context: [{ description: "Page", value: "home" }] })).text, /Page: home/);
  },
});
