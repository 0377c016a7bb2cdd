"""Finds a call that the model wrote in its family's own markup, and that the server did not parse."""

import re
from collections.abc import Callable, Collection
from itertools import islice

from deskhand.llm import mentions
from deskhand.llm.faults import Garbled
from deskhand.llm.markers import JSON, NAME_AND_BRACE, PYTHONIC, TOOL_CALL, Marker, markers_in
from deskhand.llm.text_calls import end_of_block

_FENCE_AT_END = re.compile(r"```\w{0,12}\s{0,4}\Z")
_WORD = re.compile(r"[\w-]+")
_NAME_WITHIN = 300
_FENCE_LENGTH = 100


def find_markup(
    text: str, tools: Collection[str], is_quoted: Callable[[str], bool], *, cut: bool
) -> Marker | None:
    """Return the marker of the first call. Talk of markers, examples and quotations are not calls."""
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
    return _FENCE_AT_END.sub("", text[: _start_of(marker)]).strip()


def unparsed_call(text: str, marker: Marker) -> Garbled:
    # Several families start with `<tool_call>`, and what comes next tells them apart.
    first = (each for each in islice(markers_in(text, marker.start), 2) if each.kind == "call")
    parser = next((each.family.parser for each in first if each.family.parser), "")
    return Garbled(
        "You wrote a tool call as text, so nothing was run. Call the tool in the way that you were given, or"
        " answer in plain words.",
        "The model keeps writing its tool calls as text, so nothing was run: its server lacks the right tool-call"
        f" parser{f', probably {parser}' if parser else ''}. Start vLLM or SGLang with `--tool-call-parser`, and"
        " vLLM also with `--enable-auto-tool-choice`.",
    )


def _start_of(marker: Marker) -> int:
    return marker.start - len(marker.tool or "") if marker.family is NAME_AND_BRACE else marker.start


def _is_call(text: str, marker: Marker, tools: Collection[str], *, in_code: bool, cut: bool) -> bool:
    if marker.family.is_plain or in_code:
        named = [marker.tool] if marker.tool else _WORD.findall(text, marker.start, marker.end + _NAME_WITHIN)
        if not any(name in tools for name in named):
            return False
    if marker.family in (JSON, PYTHONIC, NAME_AND_BRACE):
        # With no marker of its own, a call starts a line or ends the reply. Anywhere else it is being explained.
        if in_code:
            return marker.start < _FENCE_LENGTH and not text_before(text, marker)
        start = _start_of(marker)
        return start == 0 or text[start - 1] == "\n" or cut or text.endswith(("}", "]"))
    return not (mentions.is_in_quotes(text, marker) or mentions.sentence_goes_on(text, marker))
