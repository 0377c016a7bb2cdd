"""Adding the graphs in workflows/ to a test's desk."""

import json
import shutil
from pathlib import Path
from uuid import uuid4

from deskhand import layout

PLAIN = """
    doer async_doer retrying nested nested_unsaved nested_lazy nested_retrying hasty hasty_async for_staff
    functional parallel steps stops_before stops_after stops_inside subgraph looping typed surroundings
    blocking async_blocking sleeping checked asking_chat chat async_chat growing made_for made_with_resources
    outlasting beside_a_retry twins outbox for_people
""".split()  # noqa: SIM905
LIBRARIES = ["reviewed", "supervisor", "swarm", "deep", "guarded"]


def add_graphs(project, module="plain", names=PLAIN):
    shutil.copytree(Path(__file__).with_name("workflows"), project, dirs_exist_ok=True)
    list_graphs(project, module, names)


def list_graphs(project, module, names):
    manifest = json.loads((project / layout.MARKER).read_text())
    manifest["graphs"] |= {name: f"./graphs/{module}.py:{name}" for name in names}
    (project / layout.MARKER).write_text(json.dumps(manifest))


def start(desk, graph, tag, *steps, **options):
    """Submit these steps to one of the plain graphs, as a user of its own unless one is named."""
    given = {"tag": tag, "steps": steps}
    return desk.client.submit(graph=graph, input=given, **{"user": uuid4().hex[:8]} | options)


def run(desk, graph, tag, *steps, **options):
    return start(desk, graph, tag, *steps, **options).wait(timeout=60)


def add_own_nodes(project):
    """Edit graphs/desk.py as a user would: two guards before the router, and one on each edge out of an agent."""
    add_graphs(project, names=[])
    added = """
desk.add_node("guard", own_nodes.guard, destinations=("second_guard", END))
desk.add_node("second_guard", own_nodes.second_guard)
desk.add_node("veto", own_nodes.veto)
desk.add_node("output_guard", own_nodes.output_guard, destinations=(*project.agents, END))
desk.add_edge(START, "guard")
desk.add_edge("second_guard", "router")
desk.add_edge("veto", "tools")
"""
    path = project / "graphs" / "desk.py"
    text = path.read_text()
    for old, new in [
        ("from deskhand import nodes\n", "from deskhand import nodes\nfrom graphs import own_nodes\n"),
        ("nodes.State", "own_nodes.State"),
        ('desk.add_edge(START, "router")', added),
        (
            '"calls tools": "tools", "has answered": END',
            '"calls tools": "veto", "has answered": "output_guard"',
        ),
    ]:
        assert old in text
        text = text.replace(old, new)
    path.write_text(text)
