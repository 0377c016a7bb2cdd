"""For each rule, a tool that trips it and one that does not."""

import pytest

from deskhand import InvalidInput
from deskhand.devtools import lint
from tests.support.needs import ROOT
from tests.support.projects import other_project, write_project

HEAD = """
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal, TypedDict
from pydantic import BaseModel, Field
from deskhand import tool

class Login(TypedDict):
    apiKey: str

@dataclass
class Account:
    logins: list[Login] | None
    parent: "Account | None"

class Profile(BaseModel):
    has_password: bool
    input_tokens: int
    next_page_token: str
    password_hash: str = Field(exclude=True)
"""
WHEN = "Get an order. Use when someone asks about one."


def declared(name="get_order", said=WHEN, returns="dict", body="", options="", **parameters):
    """Each parameter is its type, or its type and description."""
    typed = {
        key: each if isinstance(each, tuple) else (each, "What it is.") for key, each in parameters.items()
    }
    notes = "".join(f"        {key}: {note}\n" for key, (_, note) in typed.items() if note)
    signature = ", ".join(f"{key}: {kind}" for key, (kind, _) in typed.items())
    arguments = f"\n\n    Args:\n{notes}    " if notes else ""
    return f'\n@tool({options})\ndef {name}({signature}) -> {returns}:\n    """{said}{arguments}"""\n    {body}\n'


def several(count):
    names = "apples boats cats dogs eggs figs goats hats inks".split()[:count]  # noqa: SIM905
    tools = "".join(declared(f"get_{name}", f"Get {name}. Use for {name}.") for name in names)
    return tools, f"[{', '.join(f'get_{name}' for name in names)}]"


@pytest.fixture
def check(tmp_path_factory):
    def check(project, ignore=()):
        tools, listed = (project, "[]") if isinstance(project, str) else project
        with other_project():
            return lint.check(write_project(tmp_path_factory.mktemp("lint"), HEAD + tools, listed), ignore)

    return check


OTHER = "Get a parcel's tracking number. Use for deliveries."
CASES = [
    (
        "load",
        "needs a `name=`",
        declared(options="name='get order'"),
        declared(options="name='erp.get_order'"),
    ),
    (
        "load",
        "invalid JSON Schema",
        declared(options="parameters={'id': {'type': 'text'}}", id="str"),
        declared(options="parameters={'id': {'type': 'string', 'description': 'Its id.'}}", id="str"),
    ),
    (
        "load",
        "two tools called",
        declared() + declared("other", OTHER, options="name='get_order'"),
        declared() + declared("other", OTHER, options="name='get_parcel'"),
    ),
    ("load", "Did you mean 'get_order'", (declared(), "[get_ordr]"), (declared(), "[get_order]")),
    (
        "load",
        "to a shell",
        declared(body="import os; os.system('ls ' + id)", id="str"),
        declared(body="import subprocess; subprocess.run(['ls', id])", id="str"),
    ),
    (
        "invalid-schema",
        "$.properties.id.maxLength",
        declared(id="Annotated[str, Field(json_schema_extra={'maxLength': 'ten'})]"),
        declared(id="Annotated[str, Field(json_schema_extra={'maxLength': 10})]"),
    ),
    ("vague-name", "verb and an object", declared("do_stuff"), declared("getOrder")),
    ("vague-name", "verb and an object", declared("handle"), declared("erp_find_order")),
    ("vague-name", "verb and an object", declared("get_data"), declared("get_order_data")),
    (
        "vague-name",
        "verb and an object",
        declared("order_status"),
        declared("order_pizza", "Order a pizza. Use for food."),
    ),
    (
        "no-when",
        "Use when",
        declared(said="Get an order."),
        declared(said="Call this if an order is wanted."),
    ),
    ("no-when", "Use when", declared(said="查询订单。"), declared(said="查询订单。当用户询问订单时使用。")),
    (
        "overlap",
        "`get_order`",
        declared() + declared("find_order", "Get orders. Use when someone asks about an order."),
        declared() + declared("get_parcel", OTHER),
    ),
    (
        "undescribed-parameter",
        "`id`",
        declared(id=("str", "")),
        declared(id=("Annotated[str, Field(description='Id.')]", "")),
    ),
    (
        "many-parameters",
        "It has 4",
        declared(a="int", b="int", c="int", d="int"),
        declared(a="int", b="int", c="int"),
    ),
    ("date-format", "`start_date`", declared(start_date="str | None"), declared(start_date="date | None")),
    ("date-format", "`since`", declared(since="str"), declared(since=("str", "As YYYY-MM-DD."))),
    (
        "date-format",
        "`start`",
        declared(start=("str", "The first date.")),
        declared(update="str", day="Literal['mon']"),
    ),
    ("many-tools", "has 9 tools", several(9), several(8)),
    ("secret-field", "`apiKey`", declared(returns="list[Account]"), declared(returns="Profile")),
]


@pytest.mark.parametrize(("rule", "words", "bad", "good"), CASES, ids=[case[0] for case in CASES])
def test_a_rule_trips_on_the_bad_tool_alone(check, rule, words, bad, good):
    (finding,) = check(bad)
    assert (finding.rule, finding.level) == (rule, "error" if rule in lint.ERRORS else "warning")
    assert words in finding.message
    assert check(good) == []


def test_every_rule_is_tried_and_documented():
    rules = {*lint.ERRORS, *lint.WARNINGS}
    assert {case[0] for case in CASES} == rules - {"mcp-server"}  # Tried in test_tools_commands.py.
    assert [rule for rule in rules if f"| `{rule}` |" not in (ROOT / "docs/tools.md").read_text()] == []


def test_the_shipped_tools_are_clean():
    assert lint.check(ROOT) == []


def test_a_warning_can_be_ignored_but_not_an_error(check):
    two = declared("handle") + declared("process", OTHER)
    assert check(two, ["vague-name"]) == []
    assert [each.subject for each in check(two, ["vague-name:handle"])] == ["process"]
    with pytest.raises(InvalidInput, match="no warning 'load'"):
        check(two, ["load"])
