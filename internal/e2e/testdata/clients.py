"""LangGraph's Python SDK, and deepagents with the server as its async subagent."""

import os
import re
import warnings

from deepagents import create_deep_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel.remote import RemoteGraph
from langgraph_sdk import get_sync_client

warnings.simplefilter("error", UserWarning)
SERVER, TOKEN = os.environ["SERVER"], os.environ["TOKEN"]
client = get_sync_client(url=SERVER, api_key=TOKEN)


def says(text):
    return {"messages": [{"role": "user", "content": text}]}


def sdk():
    assert client.assistants.get("supervisor")["graph_id"] == "supervisor"
    thread = client.threads.create(metadata={"by": "python"})["thread_id"]
    parts = client.runs.stream(thread, "supervisor", input=says("one"), stream_mode=["messages-tuple", "values"])
    assert "".join(part.data[0]["content"] for part in parts if part.event == "messages") == "Said one."

    paused = client.runs.wait(thread, "supervisor", input=says("write a.txt"))
    assert paused["__interrupt__"][0]["value"]["action_requests"][0]["name"] == "write_file"
    run = client.runs.create(thread, "supervisor", command={"resume": {"decisions": [{"type": "approve"}]}})
    assert client.runs.join(thread, run["run_id"])["messages"][-1]["type"] == "ai"
    assert os.path.exists(os.path.join(os.environ["WORKSPACE"], "a.txt"))
    assert [part.event for part in client.runs.join_stream(thread, run["run_id"], stream_mode=["updates"])].count("updates") == 2
    assert len(client.threads.get_history(thread, limit=3)) == 3
    assert [found["thread_id"] for found in client.threads.search(metadata={"by": "python"})] == [thread]

    client.store.put_item(["notes"], "k", {"n": 1})
    assert client.store.get_item(["notes"], "k")["value"] == {"n": 1}

    remote = RemoteGraph("supervisor", url=SERVER, api_key=TOKEN)
    assert remote.invoke(says("afar"))["messages"][-1]["content"] == "Said afar."


class Caller(BaseChatModel):
    """Makes the call that it is given, and then repeats the result."""

    call: dict = {}

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, *_args, **_kwargs):
        return self

    def _generate(self, messages, *_args, **_kwargs):
        done = messages[-1].type == "tool"
        reply = AIMessage(messages[-1].content) if done else AIMessage("", tool_calls=[{**self.call, "id": f"c{len(messages)}"}])
        return ChatResult(generations=[ChatGeneration(message=reply)])


def deepagents():
    model = Caller()
    far = {"name": "far", "description": "Elsewhere.", "graph_id": "async-researcher", "url": SERVER, "headers": {"Authorization": f"Bearer {TOKEN}"}}
    agent = create_deep_agent(model=model, subagents=[far], checkpointer=InMemorySaver())

    def use(name, **args):
        model.call = {"name": name, "args": args}
        return agent.invoke(says("Go on."), {"configurable": {"thread_id": "parent"}})["messages"][-1].content

    def start():
        return re.search(r"[0-9a-f-]{36}", use("start_async_task", subagent_type="far", description="slow")).group()

    def settled(task):
        client.runs.join(task, client.runs.list(task, limit=1)[0]["run_id"])
        return use("check_async_task", task_id=task)

    task = start()
    assert re.search("pending|running", use("check_async_task", task_id=task))
    use("update_async_task", task_id=task, message="faster")
    assert "Said faster." in settled(task)
    other = start()
    use("cancel_async_task", task_id=other)
    assert re.search("interrupted|cancelled", settled(other))
    assert task in use("list_async_tasks")


sdk()
deepagents()
print("all well")
