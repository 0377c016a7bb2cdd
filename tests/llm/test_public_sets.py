"""Other people's schemas and conversations."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from deskhand import ToolError
from tests.support import bfcl
from tests.support.needs import shared_data

BROKEN_BY_THE_DATA = {
    "live_simple_71-35-0",  # An array whose `enum` lists strings, so that no array can match.
    "live_simple_106-63-0",  # Required parameters whose list of accepted values is empty.
    "live_simple_112-68-0",  # Likewise.
}


@pytest.mark.slow
def test_every_bfcl_schema_registers_and_its_accepted_answers_validate():
    broken, schemas, answers = {}, 0, 0
    for name in ("multiple", "live_simple", "irrelevance", "parallel"):
        for row in bfcl.rows(name):
            tools = {each["name"]: bfcl.tool_for(each) for each in row["function"]}
            schemas += len(tools)
            for tool, answer in (pair for truth in row["ground_truth"] for pair in truth.items()):
                answers += 1
                arguments = bfcl.accepted(answer, tools[tool].parameters.get("required", ()))
                try:
                    assert tools[tool].signature.validate(arguments) == arguments
                except ToolError as error:
                    broken[row["id"]] = str(error)
    assert broken.keys() == BROKEN_BY_THE_DATA, broken
    assert (schemas, answers) == (1255, 998)


TAU_TOOLS = """
import json, os
from pathlib import Path
from deskhand import Agent, Tool, context

def recorded(name):
    def run(**arguments):
        with (Path(os.environ["LAB"]) / "reached").open("a") as reached:
            reached.write(json.dumps([context().user, name, arguments], sort_keys=True) + "\\n")
        content, failed = context().data["results"][int(context().idempotency_key.rpartition("-")[2]) - 1]
        return {"error": content} if failed else content
    return run

tau = Agent("tau", "Follow the policy.", description="A shop.")
for schema in json.loads(Path(os.environ["TAU_TOOLS"]).read_text()):
    name = schema["function"]["name"]
    reads = name.startswith(("get_", "find_", "list_", "calculate", "think"))
    tau.add_tool(Tool(recorded(name), read_only=reads, **schema["function"]))
"""


def turns_of(conversation):
    """Each message of the user, with the recorded messages up to their next."""
    turns = []
    for message in conversation["messages"]:
        if message["role"] == "user":
            turns.append((message["content"], []))
        elif turns:
            turns[-1][1].append(message)
    return [turn for turn in turns if turn[1]]


def test_every_call_of_taus_conversations_reaches_its_tool_as_recorded(own_desk):
    desk = own_desk
    lines = shared_data("tau/trajectories_gemini-3-flash_retail.jsonl").read_text().splitlines()
    conversations = [turns_of(json.loads(line)) for line in lines]

    def as_recorded(request):
        messages = request["messages"]
        number = int(messages[1]["content"].partition(":")[0])
        asked = [index for index, each in enumerate(messages) if each["role"] == "user"]
        replies = [each for each in conversations[number][len(asked) - 1][1] if each["role"] == "assistant"]
        done = sum(each["role"] == "assistant" for each in messages[asked[-1] :])
        return {"message": replies[done]} if done < len(replies) else "Goodbye."

    desk.model.next_turn = as_recorded
    (desk.project / "tools" / "tau.py").write_text(TAU_TOOLS)
    desk.start_worker(TAU_TOOLS=str(shared_data("tau/tools_retail.json")))

    def converse(number):
        """As its user did, who waited for each answer."""
        for text, messages in conversations[number]:
            results = [(each["content"], each["error"]) for each in messages if each["role"] == "tool"]
            options = {"agent": "tau", "user": str(number), "thread": "t", "data": {"results": results}}
            assert desk.run(f"{number}: {text}", **options).status == "done"

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(converse, range(len(conversations))))
    expected = Counter(
        json.dumps(
            [str(number), each["function"]["name"], json.loads(each["function"]["arguments"])], sort_keys=True
        )
        for number, turns in enumerate(conversations)
        for _, messages in turns
        for message in messages
        for each in message.get("tool_calls") or ()
    )
    assert Counter((desk.folder / "reached").read_text().splitlines()) == expected
    assert (len(conversations), expected.total()) == (114, 661)
