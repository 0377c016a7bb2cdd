"""Decides the next message: call a tool, ask for what is missing, or say that nothing fits."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from deskhand.language import plain_answer
from deskhand.llm.classifier import SURE, Described, ends
from deskhand.llm.offline import answers
from deskhand.llm.offline.articles import Articles, offer_in
from deskhand.llm.offline.filler import FILLER, PHRASES
from deskhand.llm.offline.filling import Filled, Form
from deskhand.llm.offline.filters import is_negated
from deskhand.llm.offline.history import Turn, in_chinese, recent_turns
from deskhand.llm.offline.ids import TOKEN
from deskhand.llm.offline.intent import Intent
from deskhand.llm.offline.pending import as_ordinary_turns
from deskhand.llm.offline.picking import Picker
from deskhand.llm.offline.reading import Reading
from deskhand.llm.offline.slots import Slot, slots_of
from deskhand.llm.offline.wording import CHINESE, ENGLISH, Wording
from deskhand.llm.routing import FOLLOW_UP
from deskhand.llm.small_talk import SMALL_TALK
from deskhand.llm.terms import REFUSAL, content, normal
from deskhand.periods import BASELINE

_NEVER_MIND = re.compile(
    r"\b(?:never ?mind|nvm|forget (?:it|that|about it)|(?:cancel|skip|leave) (?:it|that))\b"
    r"|算了|不用了|不办了",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(
    r"\b(?:it|that|this|these|those|them|same|results?)\b|这|那|它|结果|刚才", re.IGNORECASE
)
_ANOTHER = re.compile(r"\b(?:other|another|different|second|new|all)\b|另|别的|其他|其它|所有", re.IGNORECASE)
_ALL = re.compile(r"^(?:the )?(?:all|whole|full|everything|ignore)\b|^全[部额退]|^忽略", re.IGNORECASE)
_NEXT_REQUEST = re.compile(r"[.?!;]\s|[。？！；]|\b(?:and|also|then)\b|然后|顺便|并且", re.IGNORECASE)
_CONDITION = re.compile(r"\d|\b(?:not|no|other than)\b|n't|[不非未没除]", re.IGNORECASE)
_COMPARES = re.compile(rf"{BASELINE.pattern}|\b(?:up or down|(?:go|gone|went) (?:up|down))\b", BASELINE.flags)
_GREETING = re.compile(
    r"(?:hi|hello|hey|help|good \w+|what can you do|你好|您好|在吗|你能做什么)\W*", re.IGNORECASE
)
_THANKS = re.compile(
    r"(?:(?:ok|great|好的)\W*)?(?:thanks?(?: you)?(?: a lot| \w+ much)?|谢谢你?|多谢)\W*", re.IGNORECASE
)


class Dialogue:
    def __init__(self, tools: Sequence[Described]) -> None:
        id_kinds = {slot.cues: slot for tool in tools for slot in slots_of(tool) if slot.kind == "id"}
        self._listed = [Form(tool, list(id_kinds.values())) for tool in tools]
        self._forms = {form.tool.name: form for form in self._listed}
        self._picker = Picker(tools)
        self._articles = Articles(self._forms, lambda text: self._pick(text)[0])

    def reply(self, messages: Sequence[BaseMessage]) -> AIMessage:
        turn, *earlier = recent_turns(as_ordinary_turns(messages)) or [Turn("")]
        say = CHINESE if in_chinese(messages) else ENGLISH
        if turn.replies:
            return AIMessage(answers.outcome(turn, self._forms, say), additional_kwargs=offer_in(turn))
        if _THANKS.fullmatch(turn.text.strip()):
            return AIMessage(say.welcome)
        if _GREETING.fullmatch(turn.text.strip()):
            return AIMessage(answers.abilities(say.greeting, self._listed, say))
        form, score = self._pick(turn.text)
        form = self._pick_in_family(ends(turn.text), form)
        memo = earlier[0].memo if earlier else {}
        if first := self._articles.before_all(form, turn.text, memo, say):
            step: Intent | str | None = first
        elif memo.get("tool") in self._forms and memo.get("asking") in self._forms[memo["tool"]].slots:
            step = self._continue_waiting(turn.text, memo, form, score, say)
        else:
            step = self._follow_up(turn.text, earlier, form, say)
        step = step or self._look_up(turn.text, form)
        step = step or self._articles.instead_of(form, score, turn.text, say)
        if form and not step:
            step = self._new_request(turn.text, form, earlier)
        if isinstance(step, Intent):
            return step.message(say)
        return AIMessage(step or answers.abilities(say.nothing_fits, self._listed, say))

    def _pick(self, text: str) -> tuple[Form | None, float]:
        # "Year over year" asks for a comparison, though none of its words does.
        if any(form.compares for form in self._listed):
            text = _COMPARES.sub(" compare growth ", text)
        picked = self._picker.pick(text)
        return (self._listed[picked[0]], picked[1]) if picked else (None, 0.0)

    def _pick_in_family(self, text: str, form: Form | None) -> Form | None:
        """Choose within a family by the words that are not values. Default to its first tool."""
        if not (form and form.family):
            return form
        first, *others = (other for other in self._listed if other.family == form.family)
        rest = first.fill(_COMPARES.sub(" compare growth ", text)).rest if others else ""
        rest = PHRASES.sub(" ", SMALL_TALK.sub(" ", rest))
        said = content(rest) - first.own_words
        meant = [other for other in others if said & other.own_words]
        asked, _ = self._pick(rest)
        if asked in meant:
            return asked
        return form if form in meant else first

    def _continue_waiting(
        self, text: str, memo: dict[str, Any], picked: Form | None, score: float, say: Wording
    ) -> Intent | str | None:
        """Continue the request that was waiting for this message. Return None if the message is a new request."""
        form = self._forms[memo["tool"]]
        slot = form.slots[memo["asking"]]
        filled = form.fill(text, asked=slot.name)
        if slot is form.filter and (placed := _resolve_unplaced(text, memo, form, slot, filled)):
            return placed
        answered = bool(filled.values.get(slot.name))
        free_text = slot.kind in ("prose", "name")
        if not (answered and slot.kind == "boolean"):
            refused = (
                not (answered and slot.kind == "prose")
                and REFUSAL.search(normal(text[:200]))
                and picked is not form
            )
            if plain_answer(text) is False or _NEVER_MIND.search(text[:200]) or refused:
                return None if picked not in (None, form) and score >= SURE else say.dropped
        # "ORD-1, it came broken" answers the question, whatever the rest of it sounds like.
        opens_with_answer = answered and not free_text and filled.rest.startswith(",")
        needed = 1.5 * SURE if slot.kind == "prose" else SURE
        clearly_new = score >= needed or not answered or text.rstrip().endswith(("?", "？"))
        if picked not in (None, form) and clearly_new and not opens_with_answer:
            return None
        if slot is form.filter and picked is form and form.is_complete(filled.values):
            return None
        values = form.merged(memo["values"], filled.values)
        if not answered and not slot.required and _ALL.search(text[:200]):
            kept = {name: got for name, got in values.items() if name != slot.name or slot is form.filter}
            return Intent(form, kept, memo["partial"])
        if answered and not free_text and content(filled.rest) - form.own_words:
            for name in memo["values"].keys() & {name for name, s in form.slots.items() if s.kind == "prose"}:
                values[name] = [f"{values[name][0]}\n{text}"[: form.slots[name].schema.get("maxLength")]]
        partial = memo["partial"] or (not free_text and self._has_unused_words(form, filled))
        unplaced = memo["unplaced"] + (filled.unplaced if answered and slot is not form.filter else [])
        return Intent(form, values, partial, unplaced, asking_again=not filled.values)

    def _follow_up(
        self, text: str, earlier: Sequence[Turn], picked: Form | None, say: Wording
    ) -> Intent | str | None:
        """Repeat the last read, changed as the message says: "and by product?"."""
        last = next((turn for turn in earlier[:2] if turn.calls), None)
        form = self._forms.get(last.calls[-1]["name"]) if last else None
        if not (last and form and form.reads):
            return None
        filled = form.fill(text)
        is_follow_up = bool(FOLLOW_UP.match(normal(text[:100])))
        complete = form.is_complete(filled.values)
        only_values = not content(filled.rest) - FILLER
        if only_values:
            continues = is_follow_up or not complete
        else:
            continues = is_follow_up and (picked is None or (picked is form and not complete))
        narrows = is_follow_up and filled.unplaced and not TOKEN.search(text)
        if continues and (filled.values or narrows):
            values = form.merged(last.used(form.slots), filled.values)
            return Intent(form, values, self._has_unused_words(form, filled), filled.unplaced)
        if is_follow_up and picked is None and content(text) and not TOKEN.search(text):
            return say.cannot_apply
        return None

    def _new_request(self, text: str, form: Form, earlier: Sequence[Turn]) -> Intent:
        filled = form.fill(text)
        values = filled.values
        missing = [slot for slot in form.slots.values() if slot.required and slot.name not in values]
        # An id that could not be placed, or "my other one", means that the earlier one is not meant.
        if not _ANOTHER.search(text) and not TOKEN.search(filled.rest):
            values |= {
                slot.name: ids
                for slot in missing
                if slot.kind == "id" and (ids := _recall(form, slot, earlier))
            }
        last = next((turn for turn in earlier[:2] if turn.calls), None)
        if last and _REFERS_BACK.search(filled.rest) and any(slot.kind == "choice" for slot in missing):
            source = self._forms.get(last.calls[-1]["name"])
            used = last.used(source.slots) if source and source.reads else {}
            if all(slot.name in used for slot in missing):
                values = {name: found for name, found in used.items() if name in form.slots} | values
        parts = _NEXT_REQUEST.split(filled.rest[:500])[:6]
        picks = map(self._pick, parts if len(parts) > 1 else ())
        # The explanation that comes with one write often sounds like another.
        second_request = any(
            other and other is not form and score >= SURE and (form.reads or other.reads)
            for other, score in picks
        )
        return Intent(form, values, second_request or self._has_unused_words(form, filled), filled.unplaced)

    def _look_up(self, text: str, picked: Form | None) -> Intent | None:
        """Treat a message of only ids as a look-up, and likewise one whose other words match no tool."""
        if len(text) > 200 or not TOKEN.search(text):
            return None
        alone = not content(TOKEN.sub(" ", text))
        if not alone and (picked or self._picker.is_ruled_out(text)):
            return None
        reads = [(form, slot) for form in self._listed if form.reads for slot in form.slots.values()]
        id_slots = [(form, slot) for form, slot in reads if slot.kind == "id" or slot.prefix]
        id_slots.sort(key=lambda pair: (not pair[1].required, pair[0] is not picked))
        for guess, (form, slot) in product((False, True) if alone else (False,), id_slots):
            if ids := form.ids(slot, Reading(text), guess=guess):
                return Intent(form, {slot.name: ids}, partial=not alone)
        return None

    def _has_unused_words(self, form: Form, filled: Filled) -> bool:
        """Whether words are left that may have been meant for a slot that is still empty."""
        if form.filter:
            return not filled.unplaced and bool(_CONDITION.search(filled.rest))
        unset = [slot for name, slot in form.slots.items() if name not in filled.values and not slot.required]
        if any(slot.kind == "number" for slot in unset) and TOKEN.search(filled.rest):
            return True
        if not form.reads or not (unset or any(slot.kind != "id" for slot in form.slots.values())):
            return False
        return bool(content(filled.rest) - form.own_words - FILLER or _CONDITION.search(filled.rest))


def _resolve_unplaced(
    text: str, memo: dict[str, Any], form: Form, slot: Slot, filled: Filled
) -> Intent | None:
    """Continue the waiting request, if the message explains its unplaced words: `region=North`, or "region"."""
    unplaced: list[str] = memo["unplaced"]
    name = form.keys(slot).get(normal(text).strip(" .!。").lower())
    if name and any(map(is_negated, unplaced)):
        return Intent(form, memo["values"], memo["partial"], unplaced)
    if name and unplaced:
        values = form.merged(memo["values"], {slot.name: [{name: unplaced[0]}]})
        return Intent(form, values, memo["partial"], unplaced[1:])
    if slot.name not in filled.values or form.is_complete(filled.values):
        return None
    left = [words for words in unplaced if words.lower() not in text.lower()]
    # A value may be given in other words than at first, such as North for 华北.
    left = left if len(unplaced) > len(filled.values[slot.name][0]) else []
    return Intent(form, form.merged(memo["values"], filled.values), memo["partial"], left + filled.unplaced)


def _recall(form: Form, slot: Slot, earlier: Sequence[Turn]) -> list[Any]:
    """Return the ids of this kind that the thread mentioned last."""
    for turn in earlier:
        if used := turn.used(form.slots).get(slot.name):
            return [] if all(reply.status == "error" for reply in turn.replies) else used
        for text in (turn.text, *(reply.text for reply in turn.replies if reply.status == "success")):
            if ids := form.ids(slot, Reading(text[:20_000]), guess=False):
                return list(dict.fromkeys(ids))
    return []
