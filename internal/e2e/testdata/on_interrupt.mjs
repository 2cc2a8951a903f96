import assert from "node:assert/strict";
import { each, file } from "./peer.mjs";
import { open } from "./runtime.mjs";

const resume = (c, ...decisions) => c.run({ forwardedProps: { command: { resume: { decisions } } } });

await each({
  async "one event for all the calls"() {
    const c = open(), paused = await c.say("write a.txt b.txt"), [{ name, value }] = paused.of("CUSTOM");
    assert.deepEqual([name, paused.last.outcome], ["on_interrupt", undefined]);
    assert.deepEqual(JSON.parse(value).action_requests.map(({ args }) => args.file_path), ["a.txt", "b.txt"]);
    await resume(c, { type: "edit", edited_action: { name: "write_file", args: { file_path: "a.txt", content: "edited" } } }, { type: "reject" });
    assert.deepEqual([file("a.txt"), file("b.txt")], ["edited", undefined]);
  },
  async "an answer sent twice does not approve the next request"() {
    const c = open();
    await c.say("twice c");
    const twin = open({ threadId: c.agent.threadId, initialMessages: structuredClone(c.agent.messages) });
    await resume(c, { type: "approve" });
    assert.equal((await resume(twin, { type: "approve" })).of("CUSTOM").length, 1);
    assert.deepEqual([file("c1"), file("c2")], ["proposed", undefined]);
  },
});
