"""The markers in which model families write thinking and calls, as vLLM 0.36 and SGLang 1.0 parse them.

Every pattern has a bounded length, so that finding them takes linear time.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, NamedTuple


class Thinking(NamedTuple):
    opener: str
    closer: str


class Calls(NamedTuple):
    opener: str
    parser: str = ""
    """Its name in vLLM, then in SGLang if that differs."""
    is_plain: bool = False
    """Whether ordinary text can look the same, so that it counts only if it names a tool."""


def _tag(name: str) -> Thinking:
    return Thinking(f"<{name}>", f"</{name}>")


_NAME = r"[A-Za-z0-9_.-]{1,80}"
_GAP = r"\s{0,24}"
_SUFFIX = r":\w{1,16}"  # Hunyuan's tags may end in an id of the checkpoint.

# Harmony and Muse. A server that skips special tokens leaves only the words, run together.
CHANNELS = Thinking(
    r"<\|channel\|>analysis<\|message\|>|(?:to=self)?<\|message\|>|analysis|assistantanalysis",
    r"<\|channel\|>(?:final|commentary) ?(?:<\|constrain\|>\w{1,12})?<\|message\|>"
    r"|to=(?:user|commentary)<\|message\|>|assistantfinal",
)
GRANITE = Thinking("Here(?:'s| is) my thought process:", "Here(?:'s| is) my response:")
INKLING = Thinking(r"<\|content_thinking\|>", r"<\|end_message\|>")
OPENED_BY_MODELS = (
    _tag("thinking"),
    _tag("thought"),
    _tag("scratch_pad"),
    _tag("reasoning"),
    GRANITE,
    INKLING,
)
"""Templates are not known to open these."""
THINKING = (
    *OPENED_BY_MODELS,
    _tag("think"),
    _tag(f"think{_SUFFIX}"),
    _tag("(?:seed|mm|ernie):think"),
    _tag(r"ifm\|think(?:_fast|_faster)?"),
    Thinking("◁think▷", "◁/think▷"),
    Thinking(r"\[THINK\]", r"\[/THINK\]"),
    Thinking(r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),
    Thinking(r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),
    Thinking(r"<\|open\|>think<\|sep\|>", r"<\|close\|>think<\|sep\|>"),
    Thinking(r"<\|plamo:begin_think:plamo\|>", r"<\|plamo:end_think:plamo\|>"),
    Thinking(r"<\|channel>|thought\n", r"<channel\|>"),  # With special tokens skipped, Gemma's has no end.
    Thinking("<ctrl1>", "<ctrl2>"),
    CHANNELS,
)

TOOL_CALL = Calls("<tool_call>")
RECIPIENT = Calls(
    rf"<\|channel\|>(?:commentary|analysis) to=|(?<![\w?&-])to=functions\.{_NAME}", "openai or gpt-oss"
)
OTHER_RECIPIENT = Calls(rf"to={_NAME} ?<\|(?:message|channel)\|>", "muse or beam")
NAME_IN_JSON = rf'"(?:name|tool|tool_name|function)" ?: ?"(?P<tool>{_NAME})"'
JSON = Calls(
    rf'(?:\[{_GAP})?\{{{_GAP}(?:"(?:type|id|tool_call_id)": ?"[\w-]{{0,40}}",{_GAP}){{0,2}}'
    rf'(?:"function": ?\{{{_GAP})?'
    rf'(?:{NAME_IN_JSON},{_GAP})?"(?:arguments|parameters|args)" ?:',
    "llama3_json, llama3, phi4_mini_json or xlam",
    is_plain=True,
)
PYTHONIC = Calls(rf"\[{_GAP}(?P<tool>{_NAME})\({_GAP}(?:\)|{_NAME} ?=)", "pythonic", is_plain=True)
# What is left of Mistral's, Gemma's and Kimi's calls when the server skips special tokens.
NAME_AND_BRACE = Calls(
    rf"(?<=(?P<tool>{_NAME})(?::\d{{1,4}} ?)?)(?:\{{|\[ARGS\]|\[CALL_ID\])",
    "mistral, gemma4 or kimi_k2",
    is_plain=True,
)
CALLS = (
    TOOL_CALL,
    RECIPIENT,
    OTHER_RECIPIENT,
    JSON,
    PYTHONIC,
    NAME_AND_BRACE,
    Calls(
        r"<[｜|]DSML[｜|] ?(?:\w{0,9}calls>|invoke)", "deepseek_v32 or deepseek_v4 (no underscore in SGLang)"
    ),
    Calls("<｜tool▁calls?▁begin｜>", "deepseek_v3 or deepseek_v31 (no underscore in SGLang)"),
    Calls("<｜tool_calls?_begin｜>|<steptml:invoke", "step3"),
    Calls("<｜GCML｜(?:tool_calls>|invoke)", "gigachat35 or gigachat4"),
    Calls(r"<\|function_call\|>|<\|role_sep\|>", "gigachat3"),
    Calls(f"<function ?= ?{_NAME}>?|<parameter={_NAME}>", "qwen3_coder"),
    Calls("<TOOLCALL>"),
    Calls(rf"<tools>{_GAP}[\[{{]", is_plain=True),
    Calls(f"<function>(?P<tool>{_NAME})<", is_plain=True),
    Calls("<arg_key>", "glm47, glm45 or glm"),
    Calls("<param_key>", "xing4_0"),
    Calls(r"<\|tool_call(?:s_section)?_begin\|>", "kimi_k2"),
    Calls(r"<\|open\|>(?:tools<\|sep\|>|call )", "kimi_k3"),
    Calls(r"\[TOOL_CALLS\]", "mistral"),
    Calls(r"<\|python_tag\|>", "llama3_json or llama3"),
    Calls(r"<\|python_start\|>", "llama4_pythonic or pythonic"),
    Calls(r"<\|tool_call>", "gemma4"),
    Calls("<start_function_call>", "functiongemma"),
    Calls(r"<\|tool_call\|>", "granite"),
    Calls("<function_call>", "granite-20b-fc"),
    Calls("<function_calls>", "olmo3"),
    Calls(r"<\|tool_call_start\|>", "lfm2"),
    Calls(r"<\|tools_prefix\|>", "apertus or apertus2509"),
    Calls(r"<\|START_ACTION\|>", "cohere_command3 or cohere_command4"),
    Calls(r"<\|action_start\|>", "internlm or interns1"),
    Calls(r"<\|plamo:begin_tool_requests?:plamo\|>", "plamo3"),
    Calls(r"<\|content_invoke_tool(?:_json|_text)?\|>", "inkling"),
    Calls(f"<tool_calls>|<tool_calls?{_SUFFIX}>", "hunyuan_a13b, hy_v3, hy_v4 or hunyuan"),
    Calls("<minimax:tool_call>", "minimax_m2 or minimax-m2"),
    Calls(r"\]<\]minimax\[>\[", "minimax_m3 or minimax-m3"),
    Calls("<seed:tool_call>", "seed_oss"),
    Calls("<ernie:tool_call>", "ernie55"),
    Calls(r"<ifm\|tool_calls?>", "k2_horizon"),
    Calls("<atem:(?:function_calls>|invoke)", "muse"),
    Calls("<longcat_tool_call>", "longcat"),
    Calls("<iquest_tool_call>", "iquest_q1"),
    Calls("<zyphra_tool_call>", "zaya or zyphra_xml"),
    Calls("<dots_function_call>", "dots"),
    Calls("<ctrl3>", "ergo"),
    Calls(f"<function ?name=[\"'](?P<tool>{_NAME})[\"']", "minicpm5", is_plain=True),
    Calls(f"<invoke name=[\"'](?P<tool>{_NAME})[\"']", is_plain=True),
)

# What the families that have channels put around an answer.
_FRAME = (
    r"<\|start\|>assistant|<\|(?:end|return|call|eom|eot|end_of_msg|(?:START|END)_(?:RESPONSE|TEXT))\|>"
    r"|<\|(?:message_model|content_text|content_model_end_sampling)\|>"
    r"|<\|(?:open|close)\|>(?:response|message)<\|sep\|>"
)
# What some families put around the answer after their thinking. Anywhere else it is ordinary XML.
_WRAPPER = "</?(?:answer|response)>"

SIGNS = "<[]{◁="
"""Every marker has one of these, or else one of the words."""
_WORDS = ("assistantfinal", "assistantanalysis", " my response:")
_START = re.compile(r"[<\[{◁]|\](?=<|\Z)|to=|assistant[fa]|Here(?:'s| is) my r")
_SHORT = 100  # In a longer text, looking for each sign is quicker than one pass of the pattern.
_FIRST_WORDS = ("analysis", "assistant", "Here is my", "Here's my", "to=", "thought\n")
_STARTS_OF_WORDS = {words[:end] for words in _FIRST_WORDS for end in range(len(words))}


class Marker(NamedTuple):
    kind: Literal["opener", "closer", "call", "frame", "wrapper", "partial"]
    family: Any
    start: int
    end: int
    tool: str | None = None


def marker_at(text: str, position: int, *, partial: bool = False) -> Marker | None:
    """Return the marker that starts here. With `partial`, also one that the text ends in the middle of."""
    if text[position] not in SIGNS:
        words = text[position : position + 10]
        if not (words.startswith(_FIRST_WORDS) or words in _STARTS_OF_WORDS):
            return None
    pattern, meanings = _compiled(text[position])
    found = pattern.match(text, position, partial=partial)
    if not found:
        return None
    if found.partial:
        return Marker("partial", None, position, len(text))
    row = found.lastgroup
    kind, family = meanings[row]
    tool = found[f"{row}_tool"] if kind == "call" and "?P<tool>" in family.opener else None
    return Marker(kind, family, position, found.end(), tool and tool.removeprefix("functions."))


def markers_in(text: str, position: int = 0, *, partial: bool = False) -> Iterator[Marker]:
    """Yield the markers in order. Openers that are only words are left out: they count only at a reply's start."""
    if len(text) > _SHORT and not any(sign in text for sign in (*SIGNS, *_WORDS)):
        return
    while start := _START.search(text, position):
        marker = marker_at(text, start.start(), partial=partial)
        position = marker.end if marker else start.start() + 1
        if marker:
            yield marker


@cache
def _compiled(first: str) -> tuple[Any, dict[str, tuple[Any, Any]]]:
    """Return one pattern for the markers that may start with this character, and each row's kind and family."""
    # Unlike `re`, it can tell that a text ends in the start of a match. Most replies never need it.
    import regex

    rows = [
        *((each.closer, "closer", each) for each in THINKING),
        *((each.opener, "opener", each) for each in THINKING),
        *((each.opener, "call", each) for each in CALLS),
        (_FRAME, "frame", None),
        (_WRAPPER, "wrapper", None),
    ]
    groups, meanings = [], {}
    for number, (pattern, kind, family) in enumerate(rows):
        if re.escape(first) not in pattern:
            continue
        row = f"row{number}"
        groups.append(f"(?P<{row}>{pattern.replace('?P<tool>', f'?P<{row}_tool>')})")
        meanings[row] = kind, family
    return regex.compile("|".join(groups)), meanings
