"""Learns whether a server's template opens a model's thinking, so that its replies start in the middle of it."""

import re

from deskhand.llm.markers import Thinking

# Only their makers serve these, and never with thinking in the text. `scripted` is the model for tests.
_HOSTED = re.compile(
    r"(?:(?:openai|anthropic|google|models|x-ai|qwen)/|(?:\w+\.)?anthropic\.)?"
    r"(?:gpt-\d|chatgpt-|o\d(?:-|\Z)|claude-|gemini-|grok-[3-9]|qwen-(?:turbo|plus|max|flash)"
    r"|scripted\Z)"
)
_THINKS = re.compile(r"\br1\b|qwq|think|reason|distill", re.IGNORECASE)
# A model that thinks may skip it now and then, so one plain answer proves less of it than of any other.
_PROOF_FOR_A_THINKER = 3


class ModelHabits:
    """What is remembered about one model at one server, from reply to reply."""

    def __init__(self, model: str) -> None:
        self.opened_by_template: Thinking | None = None
        self._answers_needed = 1
        self._has_answered_a_user = self._has_learned = False
        self._name = ""
        self.note_name(model)

    @property
    def starts_with_answer(self) -> bool:
        return self._answers_needed == 0

    @property
    def probably_starts_thinking(self) -> bool:
        return not self.starts_with_answer and bool(self.opened_by_template or _THINKS.search(self._name))

    def note_name(self, name: str) -> None:
        """A name only stands in for what the replies have yet to show."""
        if self._has_learned or name in ("", self._name) or _THINKS.search(self._name):
            return
        self._name = name
        self._answers_needed = (
            _PROOF_FOR_A_THINKER if _THINKS.search(name) else 0 if _HOSTED.match(name) else 1
        )

    def note_separate_thinking(self) -> None:
        self.opened_by_template, self._answers_needed, self._has_learned = None, 0, True

    def note_opened_by_template(self, family: Thinking) -> None:
        self.opened_by_template, self._answers_needed, self._has_learned = family, _PROOF_FOR_A_THINKER, True

    def note_no_thinking(self, *, is_answer: bool, after_a_tool: bool) -> None:
        """Take a reply that ended by itself with no marker of thinking."""
        # Some templates open the thinking after a user's message, and not after a tool's result.
        self._has_answered_a_user |= not after_a_tool
        if is_answer and self._has_answered_a_user and self._answers_needed:
            self._answers_needed, self._has_learned = self._answers_needed - 1, True
            if self.starts_with_answer:
                self.opened_by_template = None
