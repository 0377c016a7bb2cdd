import json

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from deskhand.llm.offline.markdown import parse, render
from deskhand.llm.offline.wording import ENGLISH

MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])


def shown(result):
    return render(parse(json.dumps(result)), ENGLISH)


def test_lines_nested_parts_and_tables():
    order = {"order_id": "#W2378156", "note": None, "shipment": {"due": "2026-03-01"}, "tickets": []}
    assert shown(order | {"items": [{"sku": "a_1", "price": 1234567.5}, {"sku": "b|c"}]}).splitlines() == [
        "- order id: #W2378156",
        "- shipment:",
        "  - due: 2026-03-01",
        "- tickets: none",
        "",
        "**items**",
        "",
        "| sku | price |",
        "| --- | --- |",
        "| a_1 | 1234567.5 |",
        r"| b\|c |  |",
    ]


def test_rows_come_first_with_no_label():
    assert (
        shown({"start": "2026-03-01", "rows": [{"n": 1}]}) == "| n |\n| --- |\n| 1 |\n\n- start: 2026-03-01"
    )
    assert shown({"tickets": [{"n": 1}], "page": 2}) == "| n |\n| --- |\n| 1 |\n\n- page: 2"
    assert shown({"rows": [], "start": "2026-03-01"}) == "Nothing was found.\n\n- start: 2026-03-01"


def test_times_are_shown_with_their_zone():
    times = [
        "2026-12-27T10:31:56.5Z",
        "2026-12-27T10:31:00+08:00",
        "2026-12-27T10:31:00",
        "R-2026-12-27T10:31",
    ]
    assert shown(times).split(", ") == [
        "2026-12-27 10:31 UTC",
        "2026-12-27 10:31 UTC+08:00",
        "2026-12-27 10:31",
        "R-2026-12-27T10:31",
    ]


def test_numbers_stay_as_written():
    assert render(parse('{"a": 10.50, "b": -3, "c": 12345678901234567890.1}'), ENGLISH).split()[2::3] == [
        "10.50",
        "-3",
        "12345678901234567890.1",
    ]


def test_a_long_result_says_that_it_was_cut():
    assert shown([{"n": n} for n in range(1000)]).endswith("(950 more not shown.)")
    text = shown({f"key{n}": "x" * 1000 for n in range(1000)})
    assert len(text) < 9000
    assert text.endswith(ENGLISH.cut)


@given(st.text("ab1 _*`[]()<>|~&#;!\\-+=.:\n", min_size=1).filter(str.strip))
def test_values_stay_text(value):
    for result in ({"key": value}, [{"key": value}], [value]):
        inline = [token for token in MARKDOWN.parse(shown(result)) if token.type == "inline"][-1]
        assert {child.type for child in inline.children} == {"text"}
        assert "".join(child.content for child in inline.children).endswith(" ".join(value.split()))
    assert {token.type for token in MARKDOWN.parse(render(value, ENGLISH))} == {
        "paragraph_open",
        "inline",
        "paragraph_close",
    }


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=12,
    )
)
def test_any_json_is_shown_without_control_characters(result):
    assert "\x1b" not in shown([result, "\x1b[2J"])
