"""A request as far as it is understood, and the message that it leads to: calls, or a question."""

from dataclasses import dataclass, field
from itertools import product
from math import prod
from uuid import uuid4

from langchain_core.messages import AIMessage
from langchain_core.messages.tool import tool_call

from deskhand.llm.offline import answers
from deskhand.llm.offline.filling import Form
from deskhand.llm.offline.markdown import escape
from deskhand.llm.offline.slots import Slot, Values, nested
from deskhand.llm.offline.wording import Wording

_MOST_CALLS = 6


@dataclass
class Intent:
    form: Form
    values: Values
    partial: bool = False
    """Whether the message said more than the values hold."""
    unplaced: list[str] = field(default_factory=list)
    """Words that may be a filter. A figure that ignored them would be a wrong answer."""
    asking_again: bool = False

    def message(self, say: Wording) -> AIMessage:
        form, values = self.form, self.values
        single = {name: found for name, found in values.items() if not form.slots[name].many}
        # Several values for one slot make a read for each. A write, or a mix of several, is never guessed.
        fans_out = form.reads and sum(len(found) > 1 for found in single.values()) == 1
        fans_out = fans_out and prod(map(len, single.values())) <= _MOST_CALLS
        for name, slot in form.slots.items():
            found = values.get(name)
            missing = found == [] or (found is None and slot.required)
            if missing and slot.kind == "other":
                return AIMessage(
                    say.cannot_fill.format(tool=escape(form.tool.name), label=escape(slot.label))
                )
            if missing or (len(single.get(name, ())) > 1 and not fans_out):
                return self._ask(slot, answers.question(slot, found or (), say), say)
        if self.unplaced and form.filter:
            return self._ask(form.filter, answers.cannot_place(self.unplaced, form, form.filter, say), say)
        calls = [
            tool_call(
                name=form.tool.name,
                args=nested(form.slots, values | dict(zip(single, chosen, strict=True))),
                id=f"call_{uuid4().hex[:24]}",
            )
            for chosen in product(*single.values())
        ]
        memo = {"offline": {"partial": True}} if self.partial else {}
        return AIMessage("", tool_calls=calls, additional_kwargs=memo)

    def _ask(self, slot: Slot, question: str, say: Wording) -> AIMessage:
        memo = {
            "asking": slot.name,
            "tool": self.form.tool.name,
            "values": self.values,
            "partial": self.partial,
            "unplaced": self.unplaced,
        }
        text = f"{question} {say.ask_again}" if self.asking_again else question
        return AIMessage(text, additional_kwargs={"offline": memo})
