from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import NullPool, create_engine, literal, select

from deskhand import ConfigError
from deskhand.metrics import Metrics
from deskhand.metrics.expression import parse

GOOD = "metrics:\n  a: {table: t, count: id}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "define at least one metric"),
        ("- a", "define at least one metric"),
        ("metric: {}", "Did you mean 'metrics'"),
        ("metrics:\n\ta: 1", "line 2: .*not tabs"),
        (GOOD + "  a: {table: t, sum: x}", "line 3: 'a' is there twice"),
        (GOOD + "  b: {table: t, summ: x}", r"metrics\.b\.summ: .*Did you mean 'sum'"),
        (GOOD + "  b: {table: t, sum: x, description: one, two}", "comma needs quotes"),
        (GOOD + "  b: {table: t, sum: x, avg: x}", r"metrics\.b: give it exactly one of"),
        (GOOD + "  b: {sum: x}", r"metrics\.b: say which table"),
        (GOOD + "  b: {table: t, sum: x; drop table t}", r"metrics\.b\.sum: cannot read .* at ';'"),
        (GOOD + "  b: {table: t, sum: sum(x)}", r"at '\('"),
        (GOOD + "  b: {table: t, sum: x -- cents}", "at '--'"),
        (GOOD + "  b: {table: t, sum: x, where: }", "ends too soon"),
        (GOOD + "  b: {ratio: [a]}", "name two metrics"),
        (GOOD + "  b: {ratio: [a, b]}", "depends on itself"),
        (
            GOOD + "  b: {formula: a - c}\n  c: {formula: b * 2}\n  d: {formula: c}",
            r"b\.formula: it depends on",
        ),
        (GOOD + "row_filter: {r: {d: [x]}}", "Did you mean 'row_filters'"),
        (GOOD + "row_filters: {r: {contry: [x]}}", r"row_filters\.r: 'contry' is no dimension"),
        (GOOD + "row_filters: {r: {month: [x]}}", "'month' is no dimension"),
        (GOOD + "row_filters: {r: }", r"row_filters\.r: list the values"),
        (GOOD + "row_filters: {r: {}}", "list the values"),
        (GOOD + "row_filters: {r: {d: }}", r"row_filters\.r\.d: list the values"),
        (GOOD + "row_filters: {r: {d: []}}", "list the values"),
        (GOOD + "row_filters: {r: {d: {'!=': x}}}", "list the values"),
        (GOOD + "row_filters: [{r: {d: [x]}}]", "list the values"),
        (GOOD + "row_filters: {'r, s': {d: [x]}}", "not one role"),
        (GOOD + "  b: {formula: a - aa}", "'aa' is not a metric"),
        (GOOD + "  b: {formula: a ** 2}", r"metrics\.b\.formula: cannot read"),
        (GOOD + "  b: {formula: 'a # - a'}", "cannot read"),
        (GOOD + "  b: {formula: 1 + 1}", "at least one metric"),
        (GOOD + "  b: {formula: a, table: t}", "a formula takes no `table`"),
        (GOOD + "  b: {ratio: [a, a], where: x = 1}", "takes no `where`"),
        (GOOD + "  b: {table: t, sum: x, never_mix: money}", "'money' is no dimension"),
        (GOOD + "  b: {table: t, sum: x, synonyms: A}", "'A' already means 'a'"),
        (GOOD + "  month: {table: t, sum: x}", "a dimension has this name"),
        (GOOD + "dimensions: {month: {table: t, column: c}}", "built in"),
        (GOOD + "dimensions: {d: {table: t}}", r"dimensions\.d\.column: this key is missing"),
        (GOOD + "joins: [{from: a, to: t.b}]", r"joins\.1: name both tables"),
    ],
)
def test_a_mistake_names_the_file_the_entry_and_the_fix(tmp_path, text, message):
    (tmp_path / "m.yaml").write_text(text)
    with pytest.raises(ConfigError, match=rf"m\.yaml, .*{message}"):
        Metrics(tmp_path / "m.yaml")


def test_words_stay_as_written_and_no_database_is_opened(tmp_path):
    text = "metrics:\r\n  no: {table: t, count: id, synonyms: [007, on, 销量]}\r\ndimensions:\r\njoins:\r\n"
    (tmp_path / "m.yaml").write_text(text, "utf-8-sig")
    assert Metrics(tmp_path / "m.yaml").model.metric_words == {"no": ["007", "on", "销量"]}
    assert not (tmp_path / "home").exists()


def joined(operands, operators):
    pair = st.tuples(operands, st.sampled_from(operators), operands).map(" ".join)
    return pair | pair.map("({})".format)


sums = st.recursive(st.sampled_from(["x", "2", "-3"]), lambda inner: joined(inner, "+-*"), max_leaves=6)
conditions = st.recursive(
    joined(sums, ["=", "<>", "<", ">="]),
    lambda inner: joined(inner, ["and", "or"]) | inner.map("not {}".format),
    max_leaves=4,
)


@given(sums | conditions)
def test_an_expression_means_what_it_does_in_sql(text):
    with create_engine("sqlite://", poolclass=NullPool).connect() as connection:
        expected = connection.exec_driver_sql(f"SELECT {text} FROM (SELECT 7 AS x)").scalar()
        assert connection.scalar(select(parse(text)(lambda *_: literal(7), False))) == expected


@given(
    st.lists(st.sampled_from([*"()'\",.-*=1x ", "not", "in", "is", "null", "abs"]), max_size=8).map(" ".join)
)
def test_any_expression_is_parsed_or_refused(text):
    with suppress(ValueError):
        assert callable(parse(text))
