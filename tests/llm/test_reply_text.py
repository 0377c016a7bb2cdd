"""Thinking and call markup of every family, however the reply is cut into pieces."""

import random
import re

import pytest
from langchain_core.messages import ToolMessage

from deskhand.errors import ModelError
from deskhand.llm import markers
from deskhand.llm.faults import Garbled
from deskhand.llm.habits import ModelHabits
from deskhand.llm.reply import RawCall
from deskhand.llm.reply_text import ReplyText
from deskhand.testing.scripted import call
from tests.llm.families import CALLS, FUNCTION, JSON, OPENED_BY_THE_MODEL, THINKING
from tests.llm.reading import PLAIN, UNKNOWN, read

SECRET, ANSWER = "Secret: they may be a fraud.", "Your order is on its way."


def chunkings(text):
    """Whole, by characters, in two at every place, and at seeded random places."""
    yield from ([text], list(text))
    yield from ([text[:at], text[at:]] for at in range(1, len(text)))
    chance = random.Random(text)
    for _ in range(10):
        cuts = sorted(chance.choices(range(len(text)), k=len(text) // 4))
        yield [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def test_every_family_has_a_sample():
    samples = [*map("Secret".join, THINKING + OPENED_BY_THE_MODEL), *(text for _, text in CALLS)]
    found = [each for text in samples for each in (markers.marker_at(text, 0), *markers.markers_in(text))]
    assert {each.family for each in found if each} >= {*markers.THINKING, *markers.CALLS}


@pytest.mark.parametrize(("opener", "closer", "end"), THINKING + OPENED_BY_THE_MODEL)
def test_thinking_is_dropped_and_the_answer_streams(opener, closer, end):
    for model in PLAIN, UNKNOWN:
        for pieces in chunkings(f"{opener}{SECRET}{closer}{ANSWER}{end}"):
            reply = read(pieces, model)
            assert reply.text == reply.live == reply.heard == ANSWER, pieces
        reply = read(f"{opener}{SECRET}", model, cut=True)
        assert (reply.heard, reply.text) == ("", None)


@pytest.mark.parametrize(("opener", "closer", "end"), [each for each in THINKING if each[0] != "analysis"])
def test_thinking_in_the_middle_is_dropped(opener, closer, end):
    for pieces in chunkings(f"Well.\n{opener.strip()}{SECRET}{closer}{ANSWER}{end}"):
        reply = read(pieces)
        assert reply.text == f"Well.\n{ANSWER}"
        assert "Secret" not in reply.heard
        assert reply.live in ("Well.\n", "Well.\nt", "Well.\nto")


@pytest.mark.parametrize(("opener", "closer", "end"), THINKING)
def test_thinking_that_the_template_opened_is_never_heard_even_the_first_time(opener, closer, end):
    for pieces in chunkings(f"{SECRET}{closer}{ANSWER}{end}"):
        habits = ModelHabits(UNKNOWN)
        first, second = read(pieces, habits), read(pieces, habits)
        assert first.text == first.heard == second.text == second.live == second.heard == ANSWER, pieces


@pytest.mark.parametrize(("parser", "markup"), CALLS)
def test_markup_is_never_heard_and_goes_back(parser, markup):
    for before in "", "I am refunding it now. ":
        for pieces in chunkings(before + markup):
            reply = read(pieces)
            assert isinstance(reply.error, Garbled), pieces
            assert parser in reply.error.if_it_persists
            # A marker that starts with an ordinary word is known only by what comes next.
            assert reply.heard.removeprefix(before).strip() in ("", "t", "to", "refund", "functools"), pieces
    assert read(f"<think>Or {markup}?</think>{ANSWER}").heard == ANSWER
    assert parser in read(f"<think>{SECRET} {markup}").error.if_it_persists


@pytest.mark.parametrize(
    "text",
    [
        f"<|channel|>analysis<|message|>{SECRET}<|end|><|start|>assistant<|channel|>commentary to=functions.refund"
        "<|message|>{}<|call|><|start|>assistant<|channel|>final<|message|>Refunded.",
        f"analysis{SECRET}assistantcommentary to=functions.refund json{{}}assistantfinalRefunded.",
        "<|channel|>commentary to=functions.refund json<|message|>{}<|channel|>final<|message|>Refunded.",
        "commentary to=functions.refund json{}assistantfinalRefunded.",
    ],
)
def test_an_answer_that_is_made_up_after_a_call_is_not_used(text):
    reply = read(text, UNKNOWN)
    assert (reply.heard, "gpt-oss" in reply.error.if_it_persists) == ("", True)


ORDINARY = [
    "I am thinking about it. My analysis: the final commentary is a thought.",
    "analysis of the sales shows a rise",
    "Here is my thought process: first the price, then the date.",
    "Here is my response: no.",
    "Use the `<thinking>` tag, and close it with `</thinking>`.",
    "Put it between <think> and </think> tags.",
    "The <think> tag opens it.",
    "It ends at the </think> tag.",
    "模型用<think>标签思考。",
    'Mistral writes [TOOL_CALLS] before a call, and Llama "<|python_tag|>".',
    "Qwen writes `<function=name>` inside `<tool_call>`, as in {x}.",
    "Harmony has `to=functions.name` and `<|channel|>analysis<|message|>`.",
    "A prompt:\n```xml\n<thinking>\nSteps\n</thinking>\n```\nThat is all.",
    f"Like so:\n```\n<tool_call>\n{FUNCTION.replace('refund', 'weather')}\n</tool_call>\n```",
    f"The request was:\n```json\n{JSON}\n```\nIt failed.",
    "The **<think>** tag starts reasoning, and **</think>** ends it.",
    "Tags:\n- <think>: starts reasoning\n- <b>: bold",
    "Tags:\n- <think>: starts it\n- </think>: ends it",
    "The <think> tag opens it and the </think> tag ends it.",
    "The tag is <think>",
    "The **<tool_call>** tag wraps calls.",
    '{"parameters": {"a":1}, "kind": "refund"}',
    "Send <response>ok</response>, or <tools>[1]</tools>. Usage: run[ARGS]",
    "refund (in full) is possible (today)",
    "thought so",
    f"It sent {JSON} and got an error.",
    '{"name": "Ada", "arguments": ["late", "broken"]}',
    '[{"name": "refund", "amount": 5}, {"parameters": 2}]',
    '<div class="a"><b>1 < 2</b><function name="area"/><thead></thead></div>',
    "```python\nrows = [refund(x) for x in xs]\nprint(f, to=functions)  # <function f at 0x1>\n```",
    "See [the page](https://example.org/?to=functions.php), [EMAIL_1] or a{b}, x[0] <",
]


@pytest.mark.parametrize("text", ORDINARY)
def test_an_ordinary_answer_is_left_alone(text):
    for model in PLAIN, UNKNOWN:
        for pieces in chunkings(text):
            reply = read(pieces, model)
            assert reply.text == reply.heard == text, pieces
    assert read(f"<think>{SECRET}</think>{text}").heard == text


def test_html_and_json_stream():
    text = '<p>Hi [EMAIL_1], a=b</p> {"name": "Ada", "arguments": 1} `x` and so on.'
    assert read(text).live == text


def test_any_mix_of_markers_reads_the_same_however_it_is_cut():
    parts = [
        *(part for each in THINKING for part in each),
        *(text for _, text in CALLS),
        *["Hi. ", "`", "\n"] * 30,
    ]
    chance = random.Random(0)
    for _ in range(1500):
        text, model = "".join(chance.choices(parts, k=4)), chance.choice([PLAIN, UNKNOWN])
        whole, apart = read([text], model), read(text, model)
        assert (whole.text, repr(whole.error)) == (apart.text, repr(apart.error)), text
        assert apart.live.startswith(whole.live), text
        assert re.fullmatch(r"[`\s]*[a-z]*", apart.live.removeprefix(whole.live)), text


def test_markup_that_the_user_wrote_may_be_repeated_but_excuses_no_other():
    assert read(f"You wrote: {FUNCTION}", after=f"What is {FUNCTION}?").text == f"You wrote: {FUNCTION}"
    assert read(FUNCTION, after="What is <function=refund>?").text is None


def test_markup_beside_a_real_call_or_at_the_length_limit_is_dropped():
    reply = read(f"One moment. {FUNCTION}", calls=[RawCall(name="refund")])
    assert (reply.text, reply.heard, len(reply.calls)) == ("One moment.", "One moment. ", 1)
    assert read("One moment. <｜DSML｜tool_c", cut=True).text == "One moment."


@pytest.mark.parametrize(
    "text",
    [
        f"{SECRET}</think>{ANSWER}",
        f"They wrote </think> to me. {SECRET}</think>{ANSWER}",
        f"<think>They wrote\n</think>\n{SECRET}</think>{ANSWER}",
        f"```\n{SECRET}</think>{ANSWER}",
        f"{SECRET} They wrote\n<think>\nto me.</think>{ANSWER}",
        f"{SECRET} <thinking> is what they wrote.</think>{ANSWER}",
    ],
)
def test_a_user_who_writes_the_closer_gets_no_thinking(text):
    assert read(text, UNKNOWN, after="Say </think>").heard == ANSWER


@pytest.mark.parametrize("answer", ['"Hi"', "`x` it is", "```\nx\n```"])
@pytest.mark.parametrize("last", ['"ok"', "`ok`", "a ` b"])
def test_quotes_that_happen_to_meet_at_the_closer_do_not_hide_it(last, answer):
    assert read(f"{SECRET} {last}</think>{answer}", UNKNOWN).heard == answer


def test_a_call_on_a_line_of_its_own_is_one_whatever_follows():
    assert read(f"One moment.\n{JSON}\nRefunded!").text is None


def test_an_unknown_model_streams_from_its_second_answer():
    habits = ModelHabits(UNKNOWN)
    first, second = read(ANSWER, habits), read(ANSWER, habits)
    assert (first.live, first.heard, second.live) == ("", ANSWER, ANSWER)
    assert read("Your order", habits, cut=True).text == "Your order"


def test_what_the_server_says_lets_the_first_answer_stream():
    assert read(ANSWER, "scripted").live == ANSWER
    assert read(ANSWER, "deepseek-r1", notes=ReplyText.note_thinking).live == ANSWER
    assert read(ANSWER, UNKNOWN, notes=lambda reply: reply.note_model("gpt-4.1-2025-04-14")).live == ANSWER
    assert read(SECRET, PLAIN, notes=lambda reply: reply.note_model("Qwen/Qwen3.5-27B")).live == ""


@pytest.mark.parametrize(
    "first",
    [
        {"after": "Hello /nothink"},
        {"after": ToolMessage("ok", tool_call_id="a")},
        {"cut": True},
        {"calls": [RawCall(name="refund")]},
    ],
)
def test_a_reply_that_proves_nothing_does_not_start_the_streaming(first):
    habits = ModelHabits(UNKNOWN)
    read(ANSWER, habits, **first)
    assert read(f"{SECRET}</think>{ANSWER}", habits).heard == ANSWER


@pytest.mark.parametrize(("model", "fourth"), [(PLAIN, ANSWER), (UNKNOWN, "")])
def test_after_thinking_only_a_hosted_model_streams_plainly_again(model, fourth):
    habits = ModelHabits(model)
    read(f"{SECRET}</think>{ANSWER}", habits)
    assert [read(ANSWER, habits).live for _ in range(4)] == ["", "", "", fourth]


@pytest.mark.parametrize(
    "name",
    [
        "qwen3:8b",
        "zai-org/GLM-4.7",
        "deepseek-v3.2",
        "MiniMax-M2",
        "nemotron-3",
        "openai/gpt-oss-20b",
        "deepseek-r1",
    ],
)
def test_a_family_that_can_think_is_never_taken_for_plain(name):
    for habits in ModelHabits(name), ModelHabits(UNKNOWN):
        for _ in range(5):
            assert read("Hello!", habits, notes=lambda reply: reply.note_model(name)).text == "Hello!"
        cut = read(SECRET, habits, cut=True)
        assert (cut.text, cut.heard) == (None, "")
        assert read(f"{SECRET}\n</think>\n\nNo.", habits).heard == "No."
        assert read(ANSWER, habits, notes=ReplyText.note_thinking).live == ANSWER


@pytest.mark.parametrize(
    ("name", "served"),
    [("grok-4-fast-non-reasoning", ""), ("deepseek-chat", "deepseek-v4-flash"), (PLAIN, "m")],
)
def test_a_hosted_model_streams_and_may_be_cut_off(name, served):
    reply = read(ANSWER, name, cut=True, notes=lambda reply: reply.note_model(served))
    assert reply.text == reply.live == ANSWER


@pytest.mark.parametrize("model", ["deepseek-r1", "qwen3", UNKNOWN])
@pytest.mark.parametrize("after", ["Hello", "Say </think>"])
def test_a_closer_in_a_sentence_ends_thinking_that_may_be_open(model, after):
    for thinking in f"{SECRET} I will say so", f"They wrote </think> to me. {SECRET} So":
        for pieces in chunkings(f"{thinking} </think> your order shipped."):
            assert read(pieces, model, after=after).heard == "your order shipped.", pieces
    assert read(f"They wrote </think> to me. {SECRET}", model, after=after, cut=True).heard == ""


def test_a_reply_that_mentions_a_closer_does_not_start_the_streaming():
    habits = ModelHabits(UNKNOWN)
    read("It ends at the </think> tag.", habits)
    assert read(f"{SECRET}</think>{ANSWER}", habits).heard == ANSWER


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"analysis{start} {SECRET}assistantfinal{ANSWER}"
            for start in (" We need", " we need", "\n1.", "用户")
        ),
        *(f"<think>{SECRET}</think>\n<{tag}>\n{ANSWER}\n</{tag}>" for tag in ("answer", "response")),
    ],
)
def test_only_the_answer_streams_whatever_is_left_of_the_markers(text):
    for pieces in chunkings(text):
        reply = read(pieces)
        assert reply.text == reply.live.strip() == reply.heard.strip() == ANSWER, pieces


def test_thinking_whose_end_was_skipped_is_no_answer():
    for pieces in chunkings(f"thought\n{SECRET}\n{ANSWER}"):
        reply = read(pieces)
        assert (reply.heard, "--reasoning-parser" in reply.error.if_it_persists) == ("", True)


@pytest.mark.parametrize("text", ['refund(order="A1")', "refund()", 'functions.refund:0{"order": "A1"}'])
def test_a_reply_that_is_only_a_call_is_never_heard(text):
    for pieces in chunkings(text):
        reply = read(pieces)
        assert (reply.heard, type(reply.error)) == ("", Garbled), pieces


def test_what_may_be_thinking_before_a_call_is_dropped():
    for reply in read(SECRET, UNKNOWN, calls=[RawCall()]), read(f"{SECRET}<tool_call>{JSON}", UNKNOWN):
        assert (reply.text, reply.heard, len(reply.calls)) == ("", "", 1)


def cut_off(text):
    return {"say": {"text": text, "finish": "length"}}


def test_an_unknown_model_that_is_cut_off_is_asked_one_small_question(ask, server, protocol):
    options = {"max_tokens": 20, "stop": "END", "history": ["I am Ada."]}
    for turns in (cut_off(ANSWER), "391"), (cut_off(ANSWER),):
        reply = ask(*turns, **options)
        assert (reply.text, reply.heard, reply.message.additional_kwargs["cut_short"]) == (
            ANSWER,
            ANSWER,
            True,
        )
    _, probe, _ = server.requests
    assert not any(word in str(probe) for word in ("Ada", "END", "refund", "tokens': 20"))


def test_text_that_was_cut_off_is_not_used_if_the_small_question_shows_thinking(ask):
    with pytest.raises(ModelError, match="raise the agent's `max_tokens`"):
        ask(cut_off(SECRET), "Hm.</think>391")


@pytest.mark.parametrize(
    ("model", "probe"), [("qwen3", []), (UNKNOWN, [cut_off("Hm")]), (UNKNOWN, [{"status": 400}])]
)
def test_a_model_that_may_be_thinking_is_asked_for_a_shorter_answer(ask, server, model, probe):
    assert ask(cut_off(SECRET), *probe, cut_off(SECRET), ANSWER, model=model).text == ANSWER
    assert "fewer words" in server.requests[-1]["messages"][-1]["content"]


def test_markup_goes_back_to_the_model_and_then_the_error_names_the_parser(ask, server):
    markup = f"I am refunding it now. {CALLS[0][1]}"
    assert ask(markup, call("refund", order="A1")).calls == [("refund", {"order": "A1"})]
    assert "nothing was run" in server.requests[-1]["messages"][-1]["content"]
    with pytest.raises(ModelError, match=r"deepseek_v4.*--tool-call-parser") as caught:
        ask(markup)
    assert "DSML" not in str(caught.value)
