"""Finds a call that the model wrote in its family's own markup, and that the server did not parse."""

import re
from collections.abc import Callable, Collection
from itertools import islice

from deskhand.llm import mentions
from deskhand.llm.faults import Garbled
from deskhand.llm.markers import JSON, NAME_AND_BRACE, NAME_IN_JSON, PYTHONIC, TOOL_CALL, Marker, markers_in
from deskhand.llm.text_calls import end_of_block

_WORD = re.compile(r"[\w-]+")
_NAME_IN_JSON = re.compile(NAME_IN_JSON)
_NAME_IN_MARKER = re.compile(r"= ?(?:functions\.)?([\w-]+)")
_NAME_AFTER = re.compile(r"\s{0,4}(?:functions\.|call:)?([\w-]+)")
_NAME_BEFORE = re.compile(r"(?:call:)?[A-Za-z0-9_.-]+(?::\d+ ?)?\Z")
_NAME_WITHIN = 300
_ONLY_A_CALL = re.compile(
    r"(?:```\w*\s*)?(?:print\()?(?:\w+\.)?(?P<tool>[\w-]+)\(\s*(?:(?:\w+ ?=|[\"'{\d]).*)?\)(?:\s*```)?",
    re.DOTALL,
)
_ENDS_AS_A_CALL = re.compile(r"[}\]](?:\s*</[\w:-]+>)?\Z")


def find_markup(
    text: str, tools: Collection[str], is_quoted: Callable[[str], bool], *, cut: bool
) -> Marker | None:
    """Return the marker of the first call. Talk of markers, examples and quotations are not calls."""
    if (only := _ONLY_A_CALL.fullmatch(text)) and only["tool"] in tools and not is_quoted(text):
        return Marker("call", PYTHONIC, 0, len(text), only["tool"])
    code, skip_to = mentions.CodeSpans(text), 0
    for marker in markers_in(text):
        if marker.kind != "call" or marker.start < skip_to:
            continue
        if marker.family is TOOL_CALL and (end := end_of_block(text, marker.start)):
            skip_to = end  # One that is still here was quoted.
        elif _is_call(text, marker, tools, in_code=code.contain(marker), cut=cut):
            end = max(marker.end, *(text.rfind(bracket) + 1 for bracket in ">]}"))
            return None if is_quoted(text[marker.start : end]) else marker
    return None


def text_before(text: str, marker: Marker) -> str:
    return text[: _start_with_fence(text, marker)].strip()


def unparsed_call(text: str, marker: Marker) -> Garbled:
    # Several families start with `<tool_call>`, and what comes next tells them apart.
    first = (each for each in islice(markers_in(text, marker.start), 2) if each.kind == "call")
    parser = next((each.family.parser for each in first if each.family.parser), marker.family.parser)
    return Garbled(
        "You wrote a tool call as text, so nothing was run. Call the tool in the way that you were given, or"
        " answer in plain words.",
        "The model keeps writing its tool calls as text, so nothing was run: its server lacks the right tool-call"
        f" parser{f', probably {parser}' if parser else ''}. Start vLLM or SGLang with `--tool-call-parser`, and"
        " vLLM also with `--enable-auto-tool-choice`.",
    )


def _start_of(text: str, marker: Marker) -> int:
    if marker.family is not NAME_AND_BRACE:
        return marker.start
    name = _NAME_BEFORE.search(text, max(0, marker.start - _NAME_WITHIN), marker.start)
    return name.start() if name else marker.start


def _start_with_fence(text: str, marker: Marker) -> int:
    start = _start_of(text, marker)
    fence = mentions.start_of_fence(text, 0, start)
    return fence if text.startswith(("```", f"`{text[start]}"), fence) else start


def _is_call(text: str, marker: Marker, tools: Collection[str], *, in_code: bool, cut: bool) -> bool:
    if (marker.family.is_plain or in_code) and not any(name in tools for name in _names_near(text, marker)):
        return False
    if marker.family in (JSON, PYTHONIC, NAME_AND_BRACE):
        return _stands_alone(text, marker, in_code=in_code, cut=cut)
    named = _NAME_IN_MARKER.search(text, marker.start, marker.end) or _NAME_AFTER.match(text, marker.end)
    if marker.tool or (named and named[1] in tools):
        return True
    return not (mentions.is_named(text, marker) or mentions.sentence_goes_on(text, marker))


def _names_near(text: str, marker: Marker) -> list[str]:
    if marker.tool:
        return [marker.tool]
    pattern = _NAME_IN_JSON if marker.family.is_plain else _WORD
    return pattern.findall(text, marker.start, marker.end + _NAME_WITHIN)


def _stands_alone(text: str, marker: Marker, *, in_code: bool, cut: bool) -> bool:
    """With no marker of its own, a call starts a line or ends the reply. Anywhere else it is being explained."""
    start = _start_of(text, marker)
    if in_code:
        fence = _start_with_fence(text, marker)
        return fence == 0 or (fence < start and text.find("```", marker.end) == len(text) - len("```"))
    return start == 0 or text[start - 1] == "\n" or cut or bool(_ENDS_AS_A_CALL.search(text[-_NAME_WITHIN:]))
