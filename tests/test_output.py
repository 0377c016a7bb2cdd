"""Agents whose answers must fit a type or a JSON Schema."""

import asyncio
import json
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage
from langgraph.graph import END, START, StateGraph
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, create_model

from deskhand import Agent, HandOff, nodes, tool
from deskhand.devtools.dry_run import DryThread, Unattended, _InMemory
from deskhand.devtools.evals.cases import Case
from deskhand.devtools.evals.judging import PlayedTurn, judge
from deskhand.engine.graphs.graph import Graph
from deskhand.errors import ConfigError
from deskhand.nodes.dry_run import DryRunOptions
from deskhand.nodes.placeholders import KnownVault
from deskhand.output import Misfit, Output
from deskhand.project import Project
from deskhand.records.tickets import open_hand_off
from deskhand.settings import settings
from deskhand.testing.scripted import KEY, ScriptedModel, call
from deskhand.toolcalls.ledger import JobRequest
from deskhand.worker.spans import _PROVIDERS, span_of_job


class Claim(BaseModel):
    model_config = ConfigDict(strict=True)
    day: date
    items: list[str] = []
    email: str = Field("a@b", pattern="@")


CLAIM = {"day": "2026-03-01", "items": [], "email": "a@b"}
GOOD = '{"day": "2026-03-01"}'


@tool(read_only=True, examples=["Find my claim"])
def find_claim() -> dict:
    """Find a claim."""
    return {"day": "2026-03-01"}


@tool(read_only=True)
def escalate() -> None:
    """Ask for a person."""
    raise HandOff("Help.")


@pytest.fixture(scope="module")
def server():
    server = ScriptedModel()
    yield server
    server.stop()


@pytest.fixture
def model(server, monkeypatch):
    for name, value in (
        ("DESKHAND_MODEL", "scripted"),
        ("OPENAI_BASE_URL", server.url),
        ("OPENAI_API_KEY", KEY),
    ):
        monkeypatch.setenv(name, value)
    settings.cache_clear()
    server.reset()
    return server


def play(
    text="Find my claim", *, output=Claim, to="claims", start="claims", guard=lambda state: {}, **options
):
    agents = {
        "claims": Agent(
            "claims", "", [find_claim, escalate], description="Claims.", output=output, **options
        ),
        "chat": Agent("chat", description="Small talk."),
    }
    project, desk = Project(Path(), {}, agents), StateGraph(nodes.State)
    for name, agent in agents.items():
        desk.add_node(name, nodes.make_agent(project, agent))
        desk.add_conditional_edges(name, nodes.after_agent, {"calls tools": "tools", "has answered": "guard"})
    desk.add_node("tools", nodes.make_tools(project))
    desk.add_node("hand_off", nodes.make_hand_off(open_hand_off))
    desk.add_node("guard", guard)
    desk.add_conditional_edges(
        "tools", nodes.after_tools, {"claims": "claims", "chat": "chat", "needs a person": "hand_off"}
    )
    desk.add_edge(START, start).add_edge("guard", END)

    async def run():
        vault, dry = KnownVault("ada"), DryRunOptions()
        request = JobRequest("job", vault.hide(text), "ada", frozenset(), "thread", to)
        try:
            return await DryThread(Graph("desk", desk)).play(Unattended(request, vault, dry, live_reads=True))
        finally:
            await dry.models.close()

    return asyncio.run(run())


@pytest.mark.parametrize(
    "said", [GOOD, f"```json\n{GOOD}\n```", '{"day": "2026-03-01", "items": "[]", "email": null}']
)
def test_an_answer_that_fits_is_the_output(model, said):
    model.script(call("find_claim"), said)
    played = play()
    assert (played.status, played.output, json.loads(played.said)) == ("done", CLAIM, CLAIM)
    assert '"format":"date"' in model.requests[0]["messages"][0]["content"]


def test_the_model_is_told_what_does_not_fit(model):
    model.script("Sorry, not JSON", '{"day": "soon"}', GOOD)
    assert play().output == CLAIM
    assert "day: Input should be a valid date" in model.requests[-1]["messages"][-1]["content"]


def test_repairs_are_bounded_over_the_whole_job(model):
    model.script("No", call("find_claim"), "No", call("find_claim"), "No", GOOD)
    played = play()
    assert (played.status, played.output, len(model.requests)) == ("failed", None, 5)
    assert "`output` of 'claims' in 3 tries: it is not JSON" in played.said


def test_real_values_are_validated_and_given_but_never_stored_or_sent(model):
    class Contact(BaseModel):
        email: str = Field(pattern="@")
        phone: int

    schema = {"type": "object", "properties": {"phone": {"type": "string", "maxLength": 11}}}

    def answer(request):
        _, email, _, phone = request["messages"][1]["content"].split()
        tries = [
            {"email": "[EMAIL_abcd2345]"},
            {"email": email, "phone": [phone]},
            {"email": email, "phone": phone},
        ]
        return json.dumps(tries[len(request["messages"]) // 2 - 1])

    model.next_turn = answer
    for output, phone in ((Contact, 13812345678), (schema, "13812345678")):
        played = play("Mail mei@example.com phone 13812345678", output=output)
        assert played.output == {"email": "mei@example.com", "phone": phone}
        kept = str([played.said, played.run.fields, played.run.steps, model.requests])
        assert "mei@" not in kept
        assert "13812345678" not in kept


@pytest.mark.parametrize(
    ("kind", "said", "written", "real"),
    [
        (int, "13812345678", '"{}"', 13812345678),
        (Annotated[int, Field(strict=True)], "13812345678", "{}", 13812345678),
        (str, "4111\t1111\t1111\t1111", '"{}"', "4111\t1111\t1111\t1111"),
        (
            Annotated[str, AfterValidator(lambda text: text.replace(" ", "")[-10:])],
            "+1 415 555 0134",
            '"{}"',
            "4155550134",
        ),
    ],
)
def test_the_stored_output_is_masked_and_still_json(model, kind, said, written, real):
    shape = create_model("Shape", n=int, reach=kind)
    model.next_turn = lambda request: f'{{"n":7,"reach":{written.format(request["messages"][1]["content"])}}}'
    played = play(said, output=shape)
    record = _InMemory(played)
    answer, output = record.revealed(played.run.vault, record.output())
    assert output == shape.model_validate_json(answer).model_dump() == {"n": 7, "reach": real}
    listed = record.result().output
    assert (listed["n"], played.run.vault.known_values()[listed["reach"]]) == (7, str(real))


def look_up(key):
    return {}[key]


def read(kind, written):
    shape = create_model("Shape", x=kind)
    return shape, Output("claims", shape).read(written, KnownVault("ada"))


@pytest.mark.parametrize(
    ("kind", "written"),
    [
        (Annotated[int, Field(validation_alias="A")], '{"A": 1}'),
        (Annotated[int, Field(serialization_alias="A")], '{"x": 1}'),
        (Annotated[int, AfterValidator(lambda amount: amount * 100)], '{"x": 5}'),
        (SecretStr, '{"x": "abc"}'),
        (Decimal, '{"x": 19.90}'),
        (Decimal, '{"x": "12345678901234567.89"}'),
    ],
)
def test_the_type_reads_from_the_answer_what_was_validated(kind, written):
    shape, valid = read(kind, written)
    assert shape.model_validate_json(json.dumps(valid)) == shape.model_validate_json(written)


@pytest.mark.parametrize(
    ("kind", "written", "why"),
    [
        (float, '"NaN"', "not a finite number"),
        (float, "true", "valid number"),
        (Decimal, "12345678901234567.89", "write it as a string"),
        (str, r'"to\nPHONE_abcd2345"', "no known value"),
        (Annotated[str, AfterValidator(look_up)], '"mei@example.com"', "raised KeyError$"),
    ],
)
def test_what_pydantic_alone_would_let_through_is_a_misfit(kind, written, why, caplog):
    with pytest.raises(Misfit, match=why):
        read(kind, f'{{"x": {written}}}')
    assert "mei@" not in caplog.text


def test_a_schemas_formats_are_checked(model):
    model.script('"tomorrow"', '"2026-03-01"')
    assert play(output={"type": "string", "format": "date"}).output == "2026-03-01"


def test_a_job_that_is_put_off_for_good_fails(model, monkeypatch):
    monkeypatch.setattr("deskhand.nodes.agent.MAX_PUT_OFF", -1)
    played = play()
    assert (played.status, played.output, "gave no output" in played.said) == ("failed", None, True)


def test_a_named_agent_keeps_the_job_and_otherwise_the_one_that_answers_counts(model):
    model.script(call("transfer_to_chat"), GOOD)
    assert play().output == CLAIM
    assert "transfer_to_chat" not in str(model.requests[0])

    model.script(call("transfer_to_chat"), "Hello.")
    played = play(to=None)
    assert (played.status, played.said, played.output) == ("done", "Hello.", None)
    model.script(call("transfer_to_claims"), "Hello.", GOOD)
    assert play(to="chat", start="chat").output == CLAIM


def test_a_hand_off_or_a_replaced_answer_has_no_output(model):
    model.script(call("escalate"))
    played = play()
    assert (played.status, played.output) == ("handed_off", None)
    model.script(GOOD)
    played = play(guard=lambda state: {"messages": [AIMessage("{}", id=state["messages"][-1].id)]})
    assert (played.said, played.output) == ("{}", None)


def test_a_read_that_a_nodes_own_model_cannot_be_shown_is_recorded_as_an_error():
    unshowable = tool(lambda: object(), name="get", description="Get.", read_only=True)
    told = []
    played = play(guard=lambda state: told.append(unshowable.as_langchain().invoke({})) or {})
    assert (played.calls[-1].status, [played.calls[-1].error]) == ("error", told)


def test_unsupported_figures_leave_the_json_whole(model):
    model.script(*['{"total": 987654}'] * 2)
    played = play(output={"type": "object"}, check_figures=True)
    assert (played.output, played.run.fields["unsupported"]) == ({"total": 987654}, '["987654"]')


def test_the_offline_model_passes_on_a_result_that_fits():
    assert play().output == CLAIM
    played = play(output={"type": "array"})
    assert (played.status, played.said.endswith("Set DESKHAND_MODEL.")) == ("failed", True)


def test_an_eval_checks_the_output():
    played = play()
    for day, failed in (("2026-03-01", None), ("2026-03-02", "answer")):
        case = Case(input="Find my claim", output={"day": day})
        assert judge(case, [PlayedTurn(1, case.messages[0], played, played.calls)]).failed == failed


@pytest.mark.parametrize(
    "output",
    [
        "Claim",
        3,
        {"type": "whole"},
        {"name": "string"},
        {"$ref": "other.json"},
        {"const": date.min},
        asyncio.Lock,
    ],
)
def test_a_bad_output_is_refused_at_once(output):
    with pytest.raises(ConfigError, match=r"bad `output`: .+ Give a JSON Schema"):
        Agent("claims", description="Claims.", output=output)


OUTPUT = Output("claims", Claim)


@given(st.lists(st.sampled_from([*'{}[]",:`', '"day":', '"2026-03-01"', GOOD, "null", "```", "\ud800"])))
def test_any_text_either_fits_or_is_a_misfit(pieces):
    try:
        valid = OUTPUT.read("".join(pieces), KnownVault("ada"))
    except Misfit:
        assert pieces != [GOOD]
    else:
        assert valid == CLAIM


def test_a_fallbacks_span_names_its_own_provider(model, monkeypatch):
    for name, value in {
        "MODEL": "spare",
        "PROVIDER": "deepseek",
        "BASE_URL": model.url,
        "API_KEY": KEY,
    }.items():
        monkeypatch.setenv(f"DESKHAND_FALLBACK_{name}", value)
    settings.cache_clear()
    model.script({"status": 503}, "Hello.")
    (span,) = span_of_job(_InMemory(play(to="chat", start="chat")), []).children[0].children
    assert (span.name, span.attributes["gen_ai.provider.name"]) == ("chat spare", "deepseek")


def test_spans_follow_the_genai_conventions_and_hold_nothing_that_was_said(model):
    model.script([call("mail_Mei_Lin"), call("transfer_to_claims")], call("find_claim"), "No", GOOD)
    root = span_of_job(_InMemory(play(to="chat", start="chat")), ["find_claim"])

    def walk(span):
        return [span, *(each for child in span.children for each in walk(child))]

    assert [(each.name, [child.name for child in each.children]) for each in root.children] == [
        ("invoke_agent chat", ["chat scripted", "execute_tool unknown"]),
        (
            "invoke_agent claims",
            ["chat scripted", "execute_tool find_claim", "chat scripted", "retry output", "chat scripted"],
        ),
        ("node guard", []),
    ]
    assert root.children[0].children[0].attributes.items() >= {
        ("gen_ai.provider.name", "openai"),
        ("gen_ai.request.model", "scripted"),
        ("gen_ai.usage.input_tokens", 10),
    }
    attributes = [pair for each in walk(root) for pair in each.attributes.items()]
    known = {value for name, value in vars(gen_ai_attributes).items() if name.startswith("GEN_AI_")}
    assert {name for name, _ in attributes if name.startswith("gen_ai.")} <= known
    operations = {value for name, value in attributes if name == "gen_ai.operation.name"}
    assert operations <= {each.value for each in gen_ai_attributes.GenAiOperationNameValues}
    assert set(_PROVIDERS.values()) <= {each.value for each in gen_ai_attributes.GenAiProviderNameValues}
    assert not [word for word in ("Mei", "ada", "thread", "2026", "JSON") if word in str(root)]
