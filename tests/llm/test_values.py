"""Odd values on their way from a model to a tool, and back."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pytest

from deskhand import Tool, ToolError
from deskhand.privacy.vault import Vault
from deskhand.toolcalls.serializing import as_json
from deskhand.toolcalls.unrevealed import unrevealed


@pytest.mark.parametrize("spell", ["{}".format, "【{}】".format, lambda name: f"[{name.upper()}]", str.lower])
def test_a_known_placeholder_is_revealed_however_it_is_spelled(spell):
    vault = Vault("ada", b"key")
    name = vault.placeholder("PHONE", "13912345678").strip("[]")
    assert vault.reveal(f"打{spell(name)}吧, phone_verified") == "打13912345678吧, phone_verified"


@pytest.mark.parametrize(
    "arguments",
    [
        {"to": "PHONE_j5gjdlg7"},
        {"to": "【PHONE_j5gjdlg7】"},
        {"to": "[PHONE_J5GJDLG7]"},
        {"to": "[PHONE_j5gj]"},
        {"to": "Li <[PHONE]>"},
        {"to": "Li Wei <[EMAIL]>, Bo Chen <[EMAIL]>"},
        {"to": [{"number": "+86 [PHONE]"}]},
        {"number": "[ID]"},
        {"amounts": {"[CARD]": 5}},
        {"text": "[PHONE]"},
        {"text": "请拨打PHONE_j5gjdlg7联系"},
    ],
)
def test_what_stands_for_an_unknown_value_is_found(arguments):
    assert unrevealed(arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {"description": "Call [PHONE]"},
        {"description": 'The record says {"phone":"[PHONE]"}'},
        {"problem": "Mail to Li <[EMAIL]> keeps bouncing"},
        {"problem": "客户的号码[PHONE]一直打不通"},
        {"code": "CARD_DECLINED", "id": "ID_a3f4b2c7", "field": "phone_verified"},
    ],
)
def test_quotes_and_look_alikes_pass(arguments):
    assert unrevealed(arguments) is None


def test_half_an_emoji_costs_one_character_of_a_result():
    result = {"text": "好 \ud83d", "paid": Decimal("1.10"), "rate": float("inf")}
    assert as_json(result) == {"text": "好 ?", "paid": "1.10", "rate": "Infinity"}


@dataclass
class Line:
    count: int


def order(
    amount: float | None = None, lines: tuple[Line, ...] = (), rush: bool = False, day: date | None = None
):
    """Order."""


@pytest.mark.parametrize("arguments", [{"amount": True}, {"lines": [{"count": False}]}])
def test_true_is_not_a_number(arguments):
    with pytest.raises(ToolError, match=r"valid (number|integer)"):
        Tool(order).signature.validate(arguments)


def test_a_boolean_in_its_place_leaves_the_other_arguments_lenient():
    checked = Tool(order).signature.validate({"amount": "12", "rush": True, "day": "2026-01-02"})
    assert checked == {"amount": 12, "lines": (), "rush": True, "day": date(2026, 1, 2)}
