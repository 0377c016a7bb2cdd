"""The text of a model's reply, whatever the protocol: what the user may hear, and the calls written in it."""

import re
from collections.abc import Iterable, Iterator, Sequence

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage

from deskhand.errors import ModelError
from deskhand.llm import text_calls
from deskhand.llm.faults import Garbled
from deskhand.llm.listener import Listener
from deskhand.llm.reasoning import ReasoningFilter
from deskhand.llm.reply import RawCall

_STARTS_THINKING = re.compile(r"\br1\b|qwq|think", re.IGNORECASE)


class ModelHabits:
    """What is remembered about one model at one server, from reply to reply."""

    def __init__(self, model: str) -> None:
        self.starts_thinking = bool(_STARTS_THINKING.search(model))


class ReplyText:
    """One reply's text. It begins a reply at `output`, and is the only one to send it text.

    `messages` are the request's, and `tools` the names that it offers, as they are on the wire.
    """

    def __init__(
        self, habits: ModelHabits, output: Listener, messages: Sequence[BaseMessage], tools: Iterable[str]
    ) -> None:
        self._habits, self._output, self._messages, self._tools = habits, output, messages, tools
        self._filter = ReasoningFilter(output.hear, starts_thinking=habits.starts_thinking)
        self._thinks_apart = False
        self._model = ""
        output.begin()

    def add(self, piece: str) -> None:
        """Take the next piece of the reply's text."""
        self._filter.add(piece)

    def note_model(self, name: str) -> None:
        """Take the name that the server gives the model in its reply, before the first piece."""
        self._model = name

    def note_thinking(self) -> None:
        """The server sent thinking in a field or block of its own. An empty field does not count."""
        self._thinks_apart = True

    def close(self, calls: list[RawCall], *, cut: bool) -> tuple[str, list[RawCall]]:
        """Return the text for the user, and the protocol's own `calls` or else those written as text.

        `cut` says that the reply reached its length limit. Raises `Garbled` if the model should try again.
        """
        text = self._filter.close(
            lambda tag: any(tag in content for content in self._untrusted_texts()),
            is_answer=not (cut or calls) or self._thinks_apart,
        )
        self._habits.starts_thinking = self._filter.starts_thinking
        text, written = text_calls.calls_in(text, self._untrusted_texts())
        if self._filter.streamed_wrong_text:
            self._output.begin()
            self._output.hear(text)
        if text or calls or written:
            return text, calls or written
        if cut:
            raise ModelError(
                "The model used up its tokens before it answered; raise the agent's `max_tokens`."
            )
        raise Garbled("Your reply was empty. Answer the user, or call a tool.")

    def _untrusted_texts(self) -> Iterator[str]:
        return (str(each.content) for each in self._messages if isinstance(each, HumanMessage | ToolMessage))
