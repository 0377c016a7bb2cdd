"""What the offline model says: a question, a tool's result, or what it can do."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from langchain_core.messages import ToolMessage

from deskhand.llm.classifier import ends
from deskhand.llm.offline.filling import Form
from deskhand.llm.offline.filters import is_negated
from deskhand.llm.offline.history import Turn
from deskhand.llm.offline.markdown import escape, inline, parse, render
from deskhand.llm.offline.quoting import quote
from deskhand.llm.offline.slots import Slot, flattened
from deskhand.llm.offline.wording import Wording
from deskhand.llm.small_talk import PURPOSE
from deskhand.llm.terms import spaced
from deskhand.sources import passages_in

_FIRST_SENTENCE = re.compile(r".*?(?:[.!?](?=\s|$)|[。！？]|$)", re.DOTALL)


def question(slot: Slot, candidates: Sequence[Any], say: Wording) -> str:
    label = escape(slot.label)
    if len(candidates) > 1:
        return say.ask_which.format(label=label, options=inline(list(candidates), say))
    if slot.kind == "choice":
        options = [value for value in slot.schema["enum"] if value is not None]
        return say.ask_choice.format(label=label, options=inline(options, say))
    if slot.kind == "object":
        pairs = " ".join(f"{name}=…" for name in slot.schema.get("properties", ["name"]))
        return say.ask_pairs.format(label=label, example=escape(pairs))
    asked = (say.ask_yes_no if slot.kind == "boolean" else say.ask).format(label=label)
    return f"{asked} ({escape(_first_sentence(slot.description))})" if slot.description else asked


def cannot_place(unplaced: Sequence[str], form: Form, slot: Slot, say: Wording) -> str:
    names = list(dict.fromkeys(form.keys(slot).values()))
    value = "…" if is_negated(unplaced[0]) else unplaced[0]
    text = say.cannot_place.format(
        words=_quoted(unplaced),
        example=escape(f"{names[0] if names else 'name'}={value}"),
    )
    return f"{text} {say.filter_names.format(names=inline(names, say))}" if names else text


def abilities(opening: str, forms: Iterable[Form], say: Wording) -> str:
    able = {spaced(form.tool.name): _first_sentence(form.tool.description) for form in forms}
    return f"{opening}\n\n{render(able, say)}" if able else say.no_tools


def outcome(turn: Turn, forms: Mapping[str, Form], say: Wording) -> str:
    """Each result under the arguments that gave it, so that a misread request is plain to see."""
    arguments = {call["id"]: call["args"] for call in turn.calls}
    parts = []
    filters = any(forms[call["name"]].filter for call in turn.calls if call["name"] in forms)
    if filters and (purposes := PURPOSE.findall(ends(turn.text))):
        parts.append(say.unused.format(words=_quoted(purposes)))
    for reply in turn.replies:
        if (passages := passages_in(reply.name, parse(reply.text))) is not None:
            parts.append(quote(passages, say))
            continue
        form = forms.get(reply.name or "")
        slots = form.slots if form else {}
        used = "; ".join(
            f"{escape(spaced(name))}: {inline(value, say)}"
            for name, value in flattened(slots, arguments.get(reply.tool_call_id, {})).items()
            if name not in slots or slots[name].kind != "prose"
        )
        title = f"**{escape(spaced(reply.name or 'tool').capitalize())}**"
        parts += [
            f"{title} ({used})" if used else title,
            _result(reply, say, reads=bool(form and form.reads)),
        ]
    return "\n\n".join([say.partial, *parts] if turn.memo.get("partial") else parts)


def _result(reply: ToolMessage, say: Wording, *, reads: bool) -> str:
    result = parse(reply.text)
    if reply.artifact and "status" in reply.artifact:
        return str(getattr(say, reply.artifact["status"]))
    if reply.artifact:
        refusal = say.declined if reply.artifact["refused_by"] == "user" else say.rejected
        return refusal.format(reason=escape(reply.artifact["reason"], 2000)).strip()
    if reply.status == "error":
        error = result.get("error", result) if isinstance(result, dict) else result
        return escape(error, 2000) if reads else say.failed.format(error=escape(error, 2000))
    if isinstance(result, dict) and result.keys() == {"result", "notes"}:
        result = result["result"]
    return render(result, say)


def _quoted(phrases: Iterable[str]) -> str:
    return ", ".join(f"“{escape(words)}”" for words in phrases)


def _first_sentence(text: str) -> str:
    return next(_FIRST_SENTENCE.finditer(text))[0].rstrip(".。")
