import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.privacy import mask_json
from tests.privacy.test_stream import texts


@pytest.mark.parametrize(
    ("name", "value", "masked"),
    [
        ("phone", 4155552671, "[PHONE]"),
        ("phone", 4155552671.0, "[PHONE]"),
        ("customerPhoneNumber", "555 1234", "[PHONE]"),
        ("phone_e164", "4155552671", "[PHONE]"),
        ("phone", "4155552671 after six", "[PHONE] after six"),
        ("phones", [{"type": "home", "number": "4155552671"}], [{"type": "home", "number": "[PHONE]"}]),
        ("mobile", "５５５１２３４", "[PHONE]"),
        ("手机号码", 88886666, "[PHONE]"),
        ("ssn", 78051120, "[SSN]"),
        ("card_number", "1234567812345678", "[CARD]"),
        ("身份证", "123456", "[ID]"),
        ("id_card_no", "123456789012345678", "[ID]"),
        ("user_id", "11010519491231002X", "[ID]"),
        ("order_id", "call 13812345678", "call [PHONE]"),
        ("anything", 13812345678, "[PHONE]"),
    ],
)
def test_a_name_is_evidence(name, value, masked):
    assert mask_json({name: value}) == {name: masked}
    assert json.loads(mask_json(json.dumps({name: value}))) == {name: masked}


@pytest.mark.parametrize(
    "name", ["order_id", "itemIds", "tracking_id", "sku", "amount", "phone_id", "订单号"]
)
def test_ids_and_amounts_stay(name):
    value = {name: ["13812345678", 13812345678, "4111111111111111"]}
    assert mask_json(value) == value


def test_what_only_stands_near_a_personal_name_stays():
    value = {
        "phone": {"price": 1299000, "item": "6469567736"},
        "phone_verified_at": 1700000000,
        "mobile": [True, None, 12, 1234567.89],
        "card": {"last_four": "9212"},
        "gdp": 15000000000,
    }
    assert mask_json(value) == value


def test_personal_keys_are_masked_and_kept_apart():
    value = {"a@x.com": 1, "b@x.com": 2, "[EMAIL]": 3, "13812345678": 4}
    assert mask_json(value) == {"[EMAIL] (2)": 1, "[EMAIL] (3)": 2, "[EMAIL]": 3, "[PHONE]": 4}


@pytest.mark.parametrize(
    "name",
    ["password", "password_hash", "hashedPassword", "apiKey", "X-API-Key", "access_token", "client_secret",
     "AWS_SECRET_ACCESS_KEY", "refresh_tokens", "token_value", "salt", "cvv", "密码", "支付密码"],
)  # fmt: skip
def test_secrets_are_dropped(name):
    value = {"user": [{name: "hunter2", "name": "Li"}]}
    assert mask_json(value) == json.loads(mask_json(json.dumps(value))) == {"user": [{"name": "Li"}]}
    assert mask_json(value, drop_secrets=False) == value


def test_a_key_is_dropped_by_its_value():
    assert mask_json({"key": "9f86d081884c7d659a2f", "stripe_key": "sk_test_1", "auth": "Bearer abc"}) == {}


def test_look_alikes_of_secrets_stay():
    value = {
        "input_tokens": 12, "keyboard": "US", "hashtag": "#sale", "sort_key": "9f86d081884c7d659a2f",
        "a": [{"key": "color"}, {"key": "PROJ-12"}, {"key": "shipping_address_line_1"}], "token_type": "bearer",
        "has_password": True, "password_changed_at": "2024-01-05", "next_page_token": "abc", "secretary": "Li",
    }  # fmt: skip
    assert mask_json(value) == value


def test_unmasked_fields_are_left_at_any_depth():
    value = {"a": [{"hotline": "415-555-2671", "token": "t", "b": '{"hotline": "415-555-2671"}'}]}
    assert mask_json(value, unmasked={"hotline", "token"}) == value


def test_columns_name_the_cells_of_rows():
    table = {"columns": ["Phone", "order_id", "password"], "rows": [[4155552671, 13812345678, "x"]]}
    assert mask_json(table)["rows"] == [["[PHONE]", 13812345678, None]]


def test_json_in_a_string_keeps_its_spelling():
    text = '{ "total":1.10, "name":"\\u674e",\n "order_id": "13812345678", "x": NaN, "phone":%s }'
    assert mask_json(text % "null") == text % "null"
    assert mask_json(text % "4155552671") == text % '"[PHONE]"'


@pytest.mark.parametrize("start", ['{"a": "', "[" * 5000, "[" * 600 + '"'])
def test_broken_json_is_masked_as_text(start):
    assert mask_json(f"{start}13812345678") == f"{start}[PHONE]"


def test_a_repeated_name_hides_nothing():
    assert mask_json('{"a": "13812345678", "a": 1}') == '{"a": "[PHONE]", "a": 1}'


def test_json_too_deep_to_walk_is_masked_as_text():
    assert mask_json("[" * 600 + "13812345678" + "]" * 600) == "[" * 600 + "[PHONE]" + "]" * 600


names = st.sampled_from(["phone", "order_id", "password", "number", "note", "a@b.co", "c@d.co"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(13812345678) | st.floats(allow_nan=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=6,
)


@settings(deadline=None)
@given(values)
def test_the_input_is_untouched_and_a_second_pass_changes_nothing(value):
    original = copy.deepcopy(value)
    once = mask_json(value)
    assert value == original
    assert mask_json(once) == once


@settings(deadline=None)
@given(values)
def test_arguments_can_be_restored_exactly(value):
    vault = {}

    def keep(kind, found):
        vault[placeholder := f"[{kind}_{len(vault):08}]"] = found
        return placeholder

    arguments = [value, json.dumps(value, ensure_ascii=False, separators=(",", ":"))]
    restored = json.dumps(mask_json(arguments, keep, drop_secrets=False), ensure_ascii=False)
    for placeholder, found in vault.items():
        restored = restored.replace(placeholder, found)
    assert json.loads(restored) == arguments


@pytest.mark.parametrize(
    "value",
    [
        {"orders": [("ORD-1", "张三", "13987654321"), ("ORD-2", "李四", 13987654321)]},
        {"订单": ["ORD-1", "13987654321"]},
        {"tickets": ["13987654321 is my number"]},
        {"note": "加我wx13987654321"},
    ],
)
def test_the_name_of_a_list_does_not_shield_all_that_its_rows_hold(value):
    assert "13987654321" not in str(mask_json(value))


@pytest.mark.parametrize(
    "value",
    [
        {"revenue": {"mobile": 1250000}, "by_payment": {"card": 4200000}, "销售额": {"手机": 5230000}},
        {"mobile": "48210", "gmv": 15234567890, "营收": 15234567890},
        {"item_ids": ["13987654321", "13987654322"]},
    ],
)
def test_figures_named_after_a_channel_stay(value):
    assert mask_json(value) == value
