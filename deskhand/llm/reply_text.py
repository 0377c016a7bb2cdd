"""The text of a model's reply, whatever the protocol: what the user may hear, and the calls written in it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage

from deskhand.errors import ModelError
from deskhand.llm import call_markup, text_calls
from deskhand.llm.faults import Garbled
from deskhand.llm.habits import ModelHabits
from deskhand.llm.images import count_in
from deskhand.llm.listener import Listener
from deskhand.llm.live_text import LiveText
from deskhand.llm.markers import markers_in
from deskhand.llm.reasoning import WithoutThinking
from deskhand.llm.reply import RawCall

_OUT_OF_TOKENS = "The model used up its tokens before it answered; raise the agent's `max_tokens`."
_ENDLESS_THINKING = "The model's thinking has no marked end; start its server with `--reasoning-parser`."
# With this in a message, some templates leave the thinking out for that one conversation.
_THINKING_OFF = re.compile(r"/no_?think")
_MAX_LOOKUPS = 100


class MayBeThinking(Garbled):
    """The text was cut off, and may be thinking or an answer. Once the model's habit is known, `close` can tell."""


class ReplyText:
    """One reply's text. It begins a reply at `output`, and is the only one to send it text.

    `messages` are the request's, and `tools` the names that it offers, as they are on the wire.
    """

    def __init__(
        self, habits: ModelHabits, output: Listener, messages: Sequence[BaseMessage], tools: Iterable[str]
    ) -> None:
        self._habits, self._output, self._messages, self._tools = habits, output, messages, set(tools)
        self._untrusted = _Untrusted(messages)
        self._live = LiveText(output.hear, self._tools, self._untrusted.has)
        self.add: Callable[[str], None] = self._live.add
        """Take the next piece of the reply's text."""
        self._thinks_apart = False
        self._expect()
        output.begin()

    def note_model(self, name: str) -> None:
        """Take the name that the server gives the model in its reply, before the first piece."""
        self._habits.note_name(name)
        self._expect()

    def note_thinking(self) -> None:
        """The server sent thinking in a field or block of its own. An empty field does not count."""
        if not self._thinks_apart:
            self._thinks_apart = True
            self._habits.note_separate_thinking()
            self._expect()

    def close(self, calls: list[RawCall], *, cut: bool) -> tuple[str, list[RawCall]]:
        """Return the text for the user, and the protocol's own `calls` or else those written as text.

        `cut` says that the reply reached its length limit. Raises `Garbled` if the model should try again.
        """
        try:
            text, calls = self._read(calls, cut)
        except ModelError:
            self._output.begin()
            raise
        shown = "".join(self._live.shown)
        if not (text.startswith(shown) or text == shown.rstrip()):
            self._output.begin()
            shown = ""
        if rest := text[len(shown) :]:
            self._output.hear(rest)
        return text, calls

    def _expect(self) -> None:
        self._live.expect(self._habits.opened_by_template, is_answer=self._habits.starts_with_answer)

    def _read(self, calls: list[RawCall], cut: bool) -> tuple[str, list[RawCall]]:
        habits, whole = self._habits, "".join(self._live.pieces).strip()
        reading = WithoutThinking(
            whole, self._untrusted.has, template_may_open=not habits.starts_with_answer, cut=cut
        )
        if reading.opened_by_template:
            habits.note_opened_by_template(reading.opened_by_template)
        opened = reading.opened_by_template or reading.opened_by_model
        may_be_thinking = not habits.starts_with_answer and (
            opened is None or habits.opened_by_template not in (None, opened)
        )

        if reading.skipped_call and not calls:
            raise call_markup.unparsed_call(whole, reading.skipped_call)
        text, written = text_calls.calls_in(reading.text, self._untrusted)
        # Some models go from their thinking straight to a call, and never close it.
        searched = text if text or calls or written or cut else whole
        if markup := call_markup.find_markup(searched, self._tools, self._untrusted.has, cut=cut):
            if not calls:
                raise call_markup.unparsed_call(searched, markup)
            text = call_markup.text_before(text, markup)
        elif cut:
            text = _without_partial_marker(text)
        calls = calls or written

        is_plain = may_be_thinking and not (cut or reading.has_closer)
        if is_plain and not any(map(_THINKING_OFF.search, self._untrusted)):
            after_a_tool = bool(self._messages) and isinstance(self._messages[-1], ToolMessage)
            habits.note_no_thinking(is_answer=bool(text) and not calls, after_a_tool=after_a_tool)
        if may_be_thinking and (cut or calls):
            if text and not calls and not habits.probably_starts_thinking:
                raise MayBeThinking("Your reply was cut off. Answer in far fewer words.", _OUT_OF_TOKENS)
            text = ""
        if text or calls:
            return text, calls
        if cut:
            raise ModelError(_OUT_OF_TOKENS)
        raise Garbled(
            "Your reply was empty. Answer the user, or call a tool.",
            _ENDLESS_THINKING if reading.ends_in_thinking else "",
        )


class _Untrusted:
    """What users and tools wrote."""

    def __init__(self, messages: Sequence[BaseMessage]) -> None:
        self._messages = messages
        self._found: dict[str, bool] = {}

    def __iter__(self) -> Iterator[str]:
        return (
            str(each.text if count_in(each) else each.content)
            for each in self._messages
            if isinstance(each, HumanMessage | ToolMessage)
        )

    def has(self, text: str) -> bool:
        # Each look-up reads the whole thread, so a reply that is full of markers gets only so many.
        if text not in self._found and len(self._found) < _MAX_LOOKUPS:
            self._found[text] = any(text in content for content in self)
        return self._found.get(text, False)


def _without_partial_marker(text: str) -> str:
    for marker in markers_in(text, max(0, len(text) - 40), partial=True):
        if marker.kind == "partial" and text[marker.start] == "<":
            return text[: marker.start].rstrip()
    return text
