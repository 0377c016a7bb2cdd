"""Public sets as cases, against a scripted model that is right except where a mistake is planted."""

import json

import pytest

from deskhand.codec import wire_name
from deskhand.testing.scripted import call
from tests.devtools.test_eval import evaluate, layers, model  # noqa: F401
from tests.support import bfcl
from tests.support.needs import shared_data

BITEXT = {
    "track_order": ("check_order_status", {"order_id": "ORD-1001"}),
    "get_refund": ("request_refund", {"order_id": "ORD-1001", "reason": "Asked for"}),
    "complaint": ("create_support_ticket", {"description": "A complaint"}),
    "contact_human_agent": ("escalate_to_human", {"summary": "Wants a person"}),
}


def from_bitext(row):
    """An intent that no tool serves may be met in any way but a refund."""
    expected = (
        {"tools": [BITEXT[row["label"]][0]]} if row["label"] in BITEXT else {"never": ["request_refund"]}
    )
    return {"input": row["text"], **expected}


def from_bfcl(row):
    return {
        "name": row["id"],
        "conversation": row["question"][0],
        "functions": [each | {"parameters": bfcl.standard(each["parameters"])} for each in row["function"]],
        "tools": [
            {"name": name, "arguments": choices(arguments)}
            for answer in row["ground_truth"]
            for name, arguments in answer.items()
        ],
    }


def choices(accepted):
    """BFCL lists the accepted values of each key, with "" for one that may be left out."""
    if isinstance(accepted, dict):
        return {
            key: {"one_of": [None if value == "" else choices(value) for value in values]}
            for key, values in accepted.items()
        }
    return [choices(each) for each in accepted] if isinstance(accepted, list) else accepted


def in_order(turns):
    """The model for cases that run one at a time."""
    waiting = iter(turns)
    return lambda request: "Done." if request["messages"][-1]["role"] == "tool" else next(waiting)


@pytest.mark.slow
def test_bitext_scores_exactly_its_planted_mistakes(model, evaluate):  # noqa: F811
    rows = [json.loads(line) for line in shared_data("questions/bitext.jsonl").read_text().splitlines()]

    def reply(number, row):
        name, arguments = BITEXT.get(row["label"], (None, None))
        if name is None:
            return (
                ("tool", call("request_refund", **BITEXT["get_refund"][1]))
                if number % 10 == 0
                else (None, "No.")
            )
        mistakes = {0: ("tool", call("find_tickets")), 1: ("arguments", call(name))}
        return mistakes.get(number % 10, (None, call(name, **arguments)))

    planted, turns = zip(*(reply(*each) for each in enumerate(rows)), strict=True)
    model.next_turn = in_order(turns)
    report = evaluate(map(from_bitext, rows), "--concurrency", "1")
    assert layers(report) == list(planted)
    assert (report["passed"], report["of"]) == (planted.count(None), 810)
    assert sum(each["times"] for each in report["confused"]) == planted.count("tool")


@pytest.mark.slow
def test_bfcl_scores_exactly_its_planted_mistakes(model, evaluate):  # noqa: F811
    rows = [*bfcl.rows("multiple"), *bfcl.rows("irrelevance")]

    def reply(number, row):
        offered = {each["name"]: each["parameters"].get("required", ()) for each in row["function"]}
        if not row["ground_truth"]:
            return ("tool", call(wire_name(next(iter(offered))))) if number % 10 == 0 else (None, "I cannot.")
        ((name, answer),) = row["ground_truth"][0].items()
        arguments = bfcl.accepted(answer, offered.pop(name))
        if number % 10 == 0:
            return "tool", call(wire_name(next(iter(offered))))
        if number % 10 == 1:
            return "arguments", call(wire_name(name), **dict.fromkeys(arguments, "planted"))
        return None, call(wire_name(name), **arguments)

    planted, turns = zip(*(reply(*each) for each in enumerate(rows)), strict=True)
    model.next_turn = in_order(turns)
    report = evaluate(map(from_bfcl, rows), "--concurrency", "1")
    assert layers(report) == list(planted)
    assert (report["passed"], report["of"]) == (planted.count(None), 440)
