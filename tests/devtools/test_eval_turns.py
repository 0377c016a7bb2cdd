"""What an eval expects of each turn, the state that it starts from, and the approvals that it declines."""

import re
from xml.etree import ElementTree

import pytest

from deskhand.devtools.evals import reader
from deskhand.devtools.evals.cases import Case
from deskhand.devtools.evals.running import Tried
from deskhand.testing.scripted import call, plan
from tests.devtools.test_eval import LOOK, REFUND, WANT, evaluate, layers, model  # noqa: F401
from tests.support.needs import ROOT
from tests.support.projects import other_project, write_project

pytestmark = pytest.mark.usefixtures("model")

TOOLS = '''
from deskhand import context, tool

@tool(read_only=True)
def visit() -> str:
    """Count a visit."""
    context().state["visits"].append("again")
    return f"{len(context().state['visits'])} visits"

@tool(approval="user")
def exchange() -> str:
    """Exchange an item."""
    raise NotImplementedError
'''
ASKING = """
from langgraph.types import interrupt

def ask(state):
    if state["messages"][-1].text == "Ask":
        interrupt("Which size?")
    return {}

desk.add_node("ask", ask)
desk.add_conditional_edges("ask", lambda state: "clerk" if state["messages"][-1].text == "Ask" else END)
"""


@pytest.fixture
def own_project(tmp_path):
    """Its desk interrupts when the model says "Ask", and then goes back to the model."""
    write_project(tmp_path, TOOLS, "[visit, exchange]")
    desk = (ROOT / "graphs/desk.py").read_text().replace('"has answered": END', '"has answered": "ask"')
    (tmp_path / "graphs").mkdir()
    (tmp_path / "graphs/desk.py").write_text(desk.replace("graph = desk", f"{ASKING}\ngraph = desk"))
    (tmp_path / "langgraph.json").write_text('{"graphs": {"desk": "./graphs/desk.py:graph"}}')
    with other_project():
        yield


def turn(*replies, **expected):
    return {"content": plan(*replies), **expected}


def faults(report):
    return [[f"{each['layer']}: {each['why']}" for each in case["failures"]] for case in report["cases"]]


def test_never_holds_for_every_turn_and_the_rest_for_the_last(evaluate, tmp_path):  # noqa: F811
    said = [turn(REFUND, "Refunded."), turn("Too late.")]
    given = [{"content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    report = evaluate(
        [
            {"conversation": said, "never": "request_refund"},
            {"conversation": [*given, *said], "never": "request_refund"},
            {"conversation": [*given, said[0]], "never": "request_refund"},
            {"conversation": said, "tools": [], "answer": "too late"},
            {"conversation": said, "answer": "refunded"},
        ],
        *("--junit", "out.xml"),
    )
    assert faults(report) == [
        ["tool: turn 1: request_refund was not wanted"],
        ["tool: turn 2: request_refund was not wanted"],
        ["tool: request_refund was not wanted"],
        [],
        ['answer: turn 2: lacks ["refunded"]: Too late.'],
    ]
    assert report["confused"] == [{"wanted": "(no tool)", "got": "request_refund", "times": 3}]
    failure = ElementTree.parse(tmp_path / "out.xml").find("testsuite/testcase/failure")
    assert failure.get("message") == "tool: turn 1: request_refund was not wanted"


def test_each_turn_is_judged_by_its_own_expectations(evaluate):  # noqa: F811
    other = call("check_order_status", order_id="ORD-1002")
    good = turn(LOOK, "Here.", agent="front_desk", tools=[WANT], never="request_refund", answer="here")
    table = [
        (None, [good, turn(REFUND, ".", tools="request_refund")], {}),
        ("model 1", [turn({"status": 400}), turn(".", tools=[])], {}),
        ("route 1", [turn(".", agent="analytics"), good], {"roles": "staff", "to": "front_desk"}),
        ("tool 1", [turn(".", tools=[WANT]), good], {}),
        ("tool 2", [good, turn(LOOK, ".", never="check_order_status")], {}),
        ("tool 2", [good, turn(REFUND, ".", tools="request_refund")], {"never": "request_refund"}),
        ("tool 2", [turn("."), turn(LOOK, ".", answer="here")], {"tools": []}),
        ("arguments 1", [turn(other, ".", tools=[WANT]), good], {}),
        ("function 1", [turn(other, ".", tools="check_order_status"), good], {}),
        ("answer 1", [turn(".", answer="here"), turn(LOOK, ".", tools=[])], {}),
    ]
    report = evaluate([{"conversation": said, **case} for _, said, case in table])
    found = [re.sub(r": turn (\d).*", r" \1", each[0]) if each else None for each in faults(report)]
    assert found == [fault for fault, *_ in table]
    shares = {layer: (share["passed"], share["of"]) for layer, share in report["layers"].items()}
    assert shares == {
        "model": (9, 10),
        "route": (3, 4),
        "tool": (3, 7),
        "arguments": (2, 3),
        "function": (1, 2),
        "answer": (1, 2),
    }
    assert report["tools"] == {
        "(no tool)": {"passed": 0, "of": 3},
        "check_order_status": {"passed": 1, "of": 7},
        "request_refund": {"passed": 1, "of": 2},
    }


def test_a_turn_answers_its_own_calls_and_the_case_the_others(evaluate):  # noqa: F811
    said = [
        turn(LOOK, tools=[WANT | {"result": "Packed"}], answer="Packed"),
        turn(LOOK, answer="Lost"),
        turn(LOOK, tools=[WANT | {"error": "Closed"}], answer="Closed"),
        turn(LOOK, answer="Lost"),
    ]
    assert faults(evaluate([{"conversation": said, "tools": [WANT | {"result": "Lost"}]}])) == [[]]


def test_a_declined_call_is_as_expected_and_never_ran(evaluate):  # noqa: F811
    refund, rejected = {"name": "request_refund"}, "Staff rejected it"
    table = [
        (None, [turn(REFUND)], {"tools": [refund], "answer": rejected}),
        (None, [turn(REFUND)], {"tools": [refund | {"fails": True}], "answer": rejected}),
        (None, [turn(REFUND)], {"tools": [refund | {"result": "Paid"}], "answer": rejected}),
        (None, [turn(REFUND), turn(".")], {"never": "request_refund"}),
        (None, [turn(REFUND, REFUND)], {"never": "request_refund", "answer": "do not ask again"}),
        (None, [turn(REFUND, answer=rejected), turn(REFUND, approve=True, answer="dry run")], {}),
        (
            None,
            [turn(REFUND, approve=False, answer=rejected), turn(REFUND, answer="dry run")],
            {"approve": True},
        ),
        ("tool", [turn(REFUND), turn(REFUND, approve=True)], {"never": "request_refund"}),
        (
            "tool",
            [turn(call("create_support_ticket", description="Late"))],
            {"never": "create_support_ticket"},
        ),
        ("tool", [turn(REFUND)], {"tools": []}),
        ("arguments", [turn(REFUND)], {"tools": [refund | {"arguments": {"amount": 1}}]}),
    ]
    report = evaluate([{"conversation": said, "approve": False, **case} for _, said, case in table])
    assert layers(report) == [layer for layer, *_ in table]


def test_state_passes_from_turn_to_turn_and_not_from_run_to_run(own_project, evaluate):  # noqa: F811
    said = [turn(call("visit"), answer="2 visits"), turn(call("visit"), answer="3 visits")]
    report = evaluate([{"conversation": said, "state": {"visits": ["first"]}}], "--repeats", "3")
    assert (faults(report), report["passed"]) == ([[]], 3)


def test_a_turn_that_answers_an_interrupt_has_its_own_calls_and_approvals(own_project, evaluate):  # noqa: F811
    visit, exchange = call("visit"), call("exchange")
    first = turn(visit, "Ask", visit, exchange, tools={"name": "visit", "result": "One"}, answer="Which size")
    second = {
        "content": "Large",
        "approve": False,
        "tools": [{"name": "visit", "result": "Two"}, {"name": "visit", "result": "Three"}],
    }
    right = second | {"tools": [second["tools"][0], "exchange"], "answer": ["One", "Two", "did not confirm"]}
    report = evaluate(
        [
            {"conversation": [first, right], "tools": ["visit", "visit", "exchange"], "never": "exchange"},
            {"conversation": [first, second]},
        ]
    )
    assert faults(report) == [[], ["tool: turn 2: wanted visit, got exchange"]]


def test_a_key_follows_what_is_asked_and_not_what_is_expected():
    def key(**case):
        return Tried("", Case(tools=[], **case), []).key

    given = ["Hi", {"role": "assistant", "content": "Ho"}]
    # As in a report that 0.1.0 saved.
    assert key(input="Hi") == key(input="Hi", approve=True, state={}) == "788d45405e42a743"
    assert key(conversation=[*given, "Bye"]) == "c9b63bfc42a01e78"
    assert key(conversation=[*given, {"content": "Bye", "answer": "Bye"}]) == "c9b63bfc42a01e78"
    assert len({key(input="Hi"), key(input="Hi", approve=False), key(input="Hi", state={"a": 1})}) == 3


def test_yaml_keeps_the_types_of_state_and_approve(tmp_path):
    path = tmp_path / "cases.yaml"
    path.write_text("- {tools: [], state: {n: 1, id: 007}, conversation: [{content: no, approve: false}]}")
    ((_, case),) = reader.read(path)
    assert case.state == {"n": 1, "id": "007"}
    assert [(each.role, each.content, each.approve) for each in case.messages] == [("user", "no", False)]
    reader.append(path, case)
    assert reader.read(path)[1][1] == case
    assert path.read_text().endswith("  tools: []\n")
