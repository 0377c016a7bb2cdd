"""Markdown as a tree of harmless elements."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand.api.console.markdown import MAX_LENGTH, elements

TAGS = {"p", "h3", "h4", "ul", "ol", "li", "blockquote", "pre", "code", "em", "strong", "s", "a", "br", "hr"}
TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}
PIECES = [*"*_`[]()<>!|\\\n #->:", "~~", "```", "\n\n", "1. ", "a", "退", "|a|b|\n|-|-:|\n", "&#106;", "<b>"]
PIECES += ["[a](", "![a](", "javascript:a", "data:image/png;a", "//a.test", "https://a.test", "[a]: "]


@pytest.mark.parametrize(
    ("text", "inside"),
    [
        ("a **b**\n`<c>`", ["a ", ["strong", {}, "b"], "", ["br", {}], ["code", {}, "<c>"]]),
        ("<b>a</b> &amp;", ["<b>a</b> &"]),
        ("![logo](https://a.test/b.png)", ["[logo]"]),
        ("[a](HTTPS://a.test)", [["a", {"href": "HTTPS://a.test"}, "a"]]),
        ("<ada@a.test>", [["a", {"href": "mailto:ada@a.test"}, "ada@a.test"]]),
        ("[a](/signout)[b](//a.test)[c](ftp://a.test)", ["a", "b", "c"]),
    ],
)
def test_a_paragraph(text, inside):
    assert elements(text) == [["p", {}, *inside]]


def test_blocks():
    assert elements("# a\n3. b\n\n|c|\n|-|\n|d|\n\n    <e>") == [
        ["h3", {}, "a"],
        ["ol", {"start": 3}, ["li", {}, "b"]],
        ["table", {}, ["thead", {}, ["tr", {}, ["th", {}, "c"]]], ["tbody", {}, ["tr", {}, ["td", {}, "d"]]]],
        ["pre", {}, "<e>"],
    ]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_only_harmless_elements_and_links_come_out(text):
    left = elements(text)
    while left:
        if isinstance(element := left.pop(), list):
            tag, attributes, *children = element
            assert tag in TAGS
            assert attributes.keys() <= {"href", "start"}
            assert attributes.get("href", "https://").lower().startswith(("http://", "https://", "mailto:"))
            left += children


@pytest.mark.parametrize(
    "text",
    [
        "*" * 5000 + "a" + "*" * 5000,
        "|a" * 200 + "\n" + "|-" * 200 + "\na" * 300,
        "a" * (MAX_LENGTH + 1),
        f"[a]: https://a.test/{'b' * 1000}\n\n" + "[a] " * 250,
    ],
    ids=["deep", "many cells", "long", "one address many times"],
)
def test_the_tree_stays_near_the_size_of_the_text(text):
    assert len(json.dumps(elements(text))) < 20 * len(text)
