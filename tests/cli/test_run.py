"""`run` and `resume`, on the built-in project and on plain LangGraph projects."""

import json

import pytest

from deskhand import ConfigError
from deskhand.project.graphs import load_graphs
from tests.support.commands import deskhand, refusal
from tests.support.projects import other_project

GRAPH = """
import os
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from {package}shapes import Box


class State(TypedDict, total=False):
    size: int
    box: object
    said: str


def make(state):
    return {{"box": Box(state["size"])}}


def ask(state):
    return {{"said": f"{{os.environ['GREETING']}} {{interrupt('Name?')}}, {{state['box']}}"}}


graph = StateGraph(State).add_sequence([make, ask]).add_edge(START, "make").compile(checkpointer=InMemorySaver())
"""
SHAPES = "from dataclasses import dataclass\n\n@dataclass\nclass Box:\n    size: int\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_the_shipped_workflow_asks_and_is_resumed():
    asked = deskhand("run", "backlog_review")
    assert len(json.loads(asked.stdout)["tickets"]) == 3
    command = asked.stderr.splitlines()[-1].split()
    assert command[:4] == ["Answer", "with:", "deskhand", "resume"]
    assert "check its quotes" in refusal("resume", command[4], "[TKT-87]")
    assert len(json.loads(deskhand("resume", command[4], "yes").stdout)["raised"]) == 3
    assert "node raise_priorities" in deskhand("trace", command[4]).stdout
    assert "is not JSON" in refusal("run", "backlog_review", "{days: 7}")


@pytest.mark.parametrize(
    ("place", "files"),
    [
        (
            "./src/agent/graph.py:graph",
            {"src/agent/__init__.py": "", "package": "agent.", "folder": "src/agent"},
        ),
        ("./email.py:graph", {"package": "", "folder": "."}),
    ],
    ids=["src layout", "a file named like a standard module"],
)
@pytest.mark.slow
def test_a_plain_langgraph_project_is_a_project(tmp_path, place, files):
    package, folder = files.pop("package"), files.pop("folder")
    manifest = {"dependencies": ["."], "graphs": {"packer": {"path": place}}, "env": {"GREETING": "Hello"}}
    others = {
        "tools/build_docs.py": "raise SystemExit('a script')",
        "agents/notes.md": "Notes.",
        "workers/run.py": "",
    }
    graph = {place.partition(":")[0]: GRAPH.format(package=package), f"{folder}/shapes.py": SHAPES}
    write(tmp_path, {"langgraph.json": json.dumps(manifest), **graph, **files, **others})

    asked = json.loads(deskhand("run", "packer", '{"size": 2}', "--json").stdout)
    assert (asked["status"], asked["interrupts"][0]["value"]) == ("needs_input", "Name?")
    done = json.loads(deskhand("resume", asked["job_id"], '"Ada"', "--json").stdout)
    assert done["output"] == {"size": 2, "box": {"size": 2}, "said": "Hello Ada, Box(size=2)"}
    assert "no graph 'desk'. Choose from: packer" in refusal("ask", "Hello")
    assert "packer" in deskhand("doctor").stdout


@pytest.mark.parametrize(
    ("manifest", "why"),
    [
        ("{", "is not valid JSON"),
        ('{"graphs": ["a"]}', "has a bad `graphs`"),
        ('{"graphs": {"a": "./a.py"}}', "as FILE:VARIABLE"),
        ('{"graphs": {"a": "./b.py:graph"}}', "there is no such file"),
        ('{"graphs": {"a": "./a.py:grahp"}}', "a.py: It has no 'grahp'"),
        ('{"graphs": {"a": "./a.py:number"}}', "name a graph, or a function that returns one"),
        ('{"graphs": {"a": "./broken.py:graph"}}', "broken.py, line 2: ZeroDivisionError"),
        ('{"graphs": {"a": "./broken.py:graph", "b": ""}}', "If you do not use 'a', take it out"),
        ('{"graphs": {"a": "./a.py:number"}, "store": {"index": {}}}', "`store.index`"),
    ],
)
def test_a_project_that_cannot_load_says_why(tmp_path, manifest, why):
    write(tmp_path, {"langgraph.json": manifest, "a.py": "number = 1", "broken.py": "\n1 / 0"})
    with other_project(), pytest.raises(ConfigError) as caught:
        load_graphs(tmp_path)
    assert why in str(caught.value)
