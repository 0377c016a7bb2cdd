"""Who hears a model's reply while it is being written."""

from contextvars import ContextVar


class Listener:
    """This one does nothing with it."""

    def begin(self) -> None:
        """A new reply starts, and what was heard of an unfinished one is void."""

    def hear(self, text: str) -> None:
        """More of the text that is meant for the user."""

    def count(self, input_tokens: int, output_tokens: int) -> None:
        """A request was answered."""


listener: ContextVar[Listener] = ContextVar("deskhand_listener", default=Listener())  # noqa: B039
