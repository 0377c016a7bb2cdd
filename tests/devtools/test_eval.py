"""`eval` on the shipped project, in this process, against a scripted model whose mistakes are known."""

import json
from collections import Counter
from xml.etree import ElementTree

import hypothesis
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand.cli import app
from deskhand.devtools.evals import reader
from deskhand.devtools.evals.cases import Case, fits
from deskhand.errors import InvalidInput, ModelError
from deskhand.llm.terms import normal
from deskhand.project import load_project
from deskhand.settings import settings
from deskhand.testing.scripted import KEY, ScriptedModel, call, plan
from tests.support.needs import ROOT

LOOK = call("check_order_status", order_id="ORD-1001")
REFUND = call("request_refund", order_id="ORD-1001", reason="Broken")
WANT = {"name": "check_order_status", "arguments": {"order_id": "ORD-1001"}}


@pytest.fixture
def model(monkeypatch):
    server = ScriptedModel()
    for name, value in {
        "DESKHAND_MODEL": "scripted",
        "OPENAI_BASE_URL": server.url,
        "OPENAI_API_KEY": KEY,
    }.items():
        monkeypatch.setenv(name, value)
    settings.cache_clear()
    yield server
    server.stop()


@pytest.fixture
def evaluate(tmp_path, capsys):
    """The report on these cases, with the command's exit code."""

    def run(cases, *options):
        (tmp_path / "cases.jsonl").write_text("".join(f"{json.dumps(case)}\n" for case in cases))
        code = app(["eval", "cases.jsonl", "--json", *options], standalone_mode=False)
        return json.loads(capsys.readouterr().out) | {"code": code or 0}

    return run


def layers(report):
    return [next((failure["layer"] for failure in case["failures"]), None) for case in report["cases"]]


def test_each_fault_is_put_in_its_layer(model, evaluate, tmp_path):
    other = call("check_order_status", order_id="ORD-1002")
    both = [{"name": "check_order_status"}, WANT]
    table = [
        (None, [LOOK, "It is **here**."], {"agent": "front_desk", "tools": [WANT], "answer": "is HERE"}),
        (None, [LOOK, REFUND, "."], {"tools": ["request_refund"]}),
        (None, [call("check_order_status"), LOOK, "."], {"tools": [WANT]}),
        (None, [[LOOK, call("check_order_status", order_id="ord-1001")], "."], {"tools": both}),
        (None, [other, "."], {"tools": [{"name": "check_order_status", "fails": True}]}),
        (None, [other], {"tools": [{"name": "check_order_status", "result": "Lost"}], "answer": "Lost"}),
        (None, [REFUND], {"tools": [{"name": "request_refund", "error": "Too late"}], "answer": "Too late"}),
        (None, [LOOK, "."], {"never": "request_refund"}),
        ("model", [{"status": 400}], {"tools": []}),
        ("route", ["."], {"roles": ["staff"], "to": "front_desk", "agent": "analytics"}),
        ("tool", [call("find_tickets"), "."], {"tools": [WANT]}),
        ("tool", [LOOK, "."], {"tools": []}),
        ("tool", [LOOK, REFUND, "."], {"tools": [WANT]}),
        ("tool", [REFUND, "."], {"never": "request_refund"}),
        ("tool", [LOOK, "."], {"tools": both}),
        ("arguments", [other, "."], {"tools": [WANT]}),
        ("arguments", [call("check_order_status", id=1), "."], {"tools": ["check_order_status"]}),
        ("function", [other, "."], {"tools": ["check_order_status"]}),
        ("answer", [LOOK, "No idea <&>\x01"], {"tools": [WANT], "answer": ["delivered"]}),
    ]
    report = evaluate([{"input": plan(*turns), **case} for _, turns, case in table], "--junit", "out/j.xml")
    assert layers(report) == [layer for layer, *_ in table]
    assert (report["passed"], report["of"], report["code"]) == (8, 19, 1)
    assert report["layers"]["tool"] == {"passed": 12, "of": 17}
    assert report["tools"]["request_refund"] == {"passed": 2, "of": 2}
    assert {"wanted": "check_order_status", "got": "find_tickets", "times": 1} in report["confused"]
    assert report["model_calls"] == len(model.requests) - 1
    assert report["input_tokens"] > report["output_tokens"] > 0
    failures = ElementTree.parse(tmp_path / "out/j.xml").iterfind("testsuite/testcase/failure")
    assert [each.get("type") for each in failures] == [layer for layer, *_ in table if layer]
    assert not settings().home.exists()


def test_repeats_give_pass_k_and_a_saved_run_is_compared(model, evaluate):
    flaky = {"input": plan({"tries": ["yes", "yes", "no", "yes"]}), "answer": "yes", "name": "flaky"}
    cases = [flaky, {"input": plan("yes"), "answer": "yes"}]
    first = evaluate(
        cases, "--repeats", "4", "--concurrency", "1", "--threshold", "0.875", "--save", "run.json"
    )
    assert (first["pass_k"], first["code"]) == ([0.875, 0.75, 0.625, 0.5], 0)
    second = evaluate([*cases[::-1], {"input": "New", "answer": "no"}], "--compare", "run.json")
    then, now = {"passed": 7, "of": 8}, {"passed": 2, "of": 2}
    assert second["change"] == {"then": then, "now": now, "better": ["flaky"], "worse": []}


def test_a_conversation_is_run_or_given_and_is_masked_and_dated(model, evaluate):
    given = [{"role": "user", "content": "One"}, {"role": "assistant", "content": "Two"}]
    asked = plan(call("query_metrics", metrics=["orders"], where={"period": "last month"}))
    said = [*given, "I am ada@example.org", asked]
    case = {"conversation": said, "roles": "analyst", "today": "2024-03-05", "answer": "2024-02-29"}
    assert evaluate([case], "--model", "another")["models"] == ["another"]
    assert evaluate([case])["passed"] == 1
    prompt, *thread = (each["content"] for each in model.requests[-1]["messages"])
    assert "Today is Tuesday, 2024-03-05" in prompt
    assert [text[:17] for text in thread[:2] + thread[3:4]] == ["One", "Two", "You said: I am [E"]


def test_an_eval_stops_when_the_model_never_answers(model, evaluate):
    model.key = "another"
    with pytest.raises(ModelError, match=r"first 5 runs all failed.*OPENAI_API_KEY"):
        evaluate([{"input": "Hi", "tools": []}] * 200)
    assert len(model.requests) < 30


def test_the_shipped_cases_are_sound_and_apart_from_the_examples(capsys):
    files = sorted(ROOT.glob("evals/*.yaml"))
    cases = [case for file in files for _, case in reader.read(file)]
    project = load_project(ROOT)
    offered = [tool for agent in project.agents.values() for tool in agent.tools.values()]
    known = {normal(text).lower() for tool in offered for text in (*tool.examples, *tool.counterexamples)}
    assert [
        said.content for case in cases for said in case.messages if normal(said.content).lower() in known
    ] == []
    wanted = Counter(
        (tool.name, case.messages[0].content.isascii()) for case in cases for tool in case.tools or ()
    )
    assert set(wanted) == {(tool.name, english) for tool in offered for english in (True, False)}
    assert not app(["eval", *map(str, files), "--threshold", "0"], standalone_mode=False)
    assert f"of {len(cases)} passed" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "holds no case"),
        ("input: Hi", "line 1: Write a list"),
        ("- Hi", "line 1: A case is"),
        ("- {input: Hi}", "expects nothing"),
        ("- {tools: []}", "needs `input`"),
        ("- {input: ' ', tools: []}", "`input`. It is empty"),
        (
            "- {input: Hi, tools: []}\n- {input: Hi, tool: []}",
            "line 2: There is no key 'tool'. Did you mean 'tools'",
        ),
        ("- input: Hi\n  tools:\n  agent: front_desk", "`tools"),
        ("- input: Hi\n  tools: []\n  input: Ho", "line 3: A key is there twice"),
        ("- input: a: b", "line 1: The YAML is broken"),
        ("- {input: Hi, today: 03/04/2026, tools: []}", "`today`"),
        ("- &a {input: Hi, tools: []}\n- *a", "alias"),
        ("[" * 5000, "nested too deeply"),
        ("- {input: Hi, tools: [check_order]}", ":1: There is no tool 'check_order'. Did you mean"),
        ("- {input: Hi, agent: analytics}", "not open to customer"),
        ("- conversation: [{content: Hi, approve: false}]", "expects nothing"),
        ("- conversation: [{content: Hi, tool: []}]", "no key 'tool'. Did you mean 'tools'"),
        ("- conversation: [{content: Hi, tools: [{name: a, reslt: 1}]}]", "Did you mean 'result'"),
        ("- conversation: [{content: Hi, tools: {name: a, reslt: 1}}]", "Did you mean 'result'"),
        ("- conversation: [{content: Hi, tools: [check_order]}, Bye]", "no tool 'check_order'"),
        ("- conversation: [{content: Hi, never: refund}, Bye]", "no tool 'refund'"),
        ("- conversation: [{content: Hi, agent: front}, Bye]", "no agent 'front'"),
        ("- conversation: [{content: Hi, agent: analytics}, Bye]", "not open to customer"),
        (
            "- conversation: [{content: Hi, tools: []}, {role: assistant, content: Ho}, Bye]",
            "item 1 of its `conversation` is not run, since its reply is given",
        ),
        (
            "- {conversation: [Hi, {role: assistant, content: Ho, approve: false}, Bye], tools: []}",
            "item 2 of its `conversation` is not run, since it is the assistant's",
        ),
        ("- {input: Hi, tools: [], state: [a]}", "`state`"),
        ("- {input: Hi, tools: [], approve: maybe}", "`approve`"),
        ("- {input: Hi, tools: [], functions: [{name: a b, description: x}]}", "needs a `name=`"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_in_a_sentence(text, complaint, tmp_path):
    (tmp_path / "cases.yaml").write_text(text)
    with pytest.raises(InvalidInput) as refused:
        app(["eval", "cases.yaml"], standalone_mode=False)
    assert complaint in str(refused.value)


@pytest.mark.parametrize("option", ["--save", "--junit"])
def test_a_report_never_replaces_cases(option, tmp_path):
    for name in ("a.yaml", "b.yaml"):
        (tmp_path / name).write_text("- {input: Hi, tools: []}")
    with pytest.raises(InvalidInput, match=r"a\.yaml is for cases"):
        app(["eval", option, "a.yaml", "b.yaml"], standalone_mode=False)
    assert len(reader.read(tmp_path / "a.yaml")) == 1


def test_yaml_keeps_what_only_looks_like_a_value(tmp_path):
    path = tmp_path / "cases.yaml"
    path.write_text("- {input: no, answer: [007, 12:30, 2026-03-01, 1.50], data: {a: 1.50, b: '1', c: null}}")
    ((_, case),) = reader.read(path)
    assert (case.input, case.answer) == ("no", ["007", "12:30", "2026-03-01", "1.50"])
    assert case.data == {"a": 1.5, "b": "1", "c": None}


TEXTS = st.text() | st.sampled_from(["1e5", "null", "no", "007", "1.50", "true", "a\x85b", "~", "1e+16"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)


@hypothesis.settings(max_examples=60)
@given(value=VALUES, suffix=st.sampled_from([".yaml", ".jsonl"]))
def test_a_saved_case_reads_back_as_it_was(tmp_path_factory, value, suffix):
    path = tmp_path_factory.mktemp("cases") / f"saved{suffix}"
    case = Case(input="Hi", tools=[{"name": "look", "arguments": {"value": value}, "result": value}])
    reader.append(path, case)
    reader.append(path, case)
    assert [read for _, read in reader.read(path)] == [case, case]
    assert fits(value, value)


@pytest.mark.parametrize(
    ("wanted", "good", "bad"),
    [
        (12.5, "12.50", 125),
        ("007", "007", "7"),
        (True, True, 1),
        (1, 1.0, True),
        ({"a": None}, {"b": 1}, {"a": 0}),
        (["a", "b"], ["A", "b"], ["b", "a"]),
        ({"one_of": [1, None]}, None, 2),
        ({"contains": "late"}, "Too LATE", None),
        ({"contains": "a"}, ["b", "a"], ["ab"]),
    ],
)
def test_which_arguments_fit(wanted, good, bad):
    assert (fits(wanted, good), fits(wanted, bad)) == (True, False)
