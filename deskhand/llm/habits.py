"""Learns whether a server's template opens a model's thinking, so that its replies start in the middle of it."""

import re

from deskhand.llm.markers import Thinking

# Only their makers serve these, and never with thinking in the text. `scripted` is the model for tests.
_HOSTED = re.compile(
    r"(?:(?:openai|anthropic|google|models|x-ai|qwen|deepseek)/|(?:\w+\.)?anthropic\.)?"
    r"(?:gpt-\d|chatgpt-|o\d(?:-|\Z)|claude-|gemini-|grok-[3-9]|qwen-(?:turbo|plus|max|flash)"
    r"|(?:deepseek-chat|scripted)\Z)(?!.*distill)"
)
_THINKS = re.compile(r"\br1\b|qwq|distill|(?<!non-)(?:think|reason)", re.IGNORECASE)
# The families that have a reasoning parser in vLLM or SGLang. They think in one reply, and not in the next.
_MAY_THINK = re.compile(
    r"qwen-?[3-9](?!.*(?:instruct|coder))|deepseek-(?:chat-)?v[3-9]|glm|gpt-?oss|minimax|nemotron|kimi|magistral"
    r"|gemma-?[4-9]|olmo-?[3-9]|granite|ernie|hunyuan|seed-oss|command-a|solar-open|inkling|laguna|poolside"
    r"|apertus|plamo|k2-horizon|intern-?s1|smollm3|exaone|\b(?:holo-?\d|hy-?v?\d|step-?[3-9]|mimo|muse)",
    re.IGNORECASE,
)
# Their own servers may answer to a hosted name with that of their open model.
_OPEN_MAKERS = ("deepseek", "qwen")
_PLAIN_ANSWERS_AFTER_THINKING = 3


class ModelHabits:
    """What is remembered about one model at one server, from reply to reply."""

    def __init__(self, model: str) -> None:
        self.opened_by_template: Thinking | None = None
        self._name = model
        self._is_hosted = bool(_HOSTED.match(model))
        self._can_think = not self._is_hosted and _names_a_thinker(model)
        """If so, no number of plain answers proves anything."""
        self._answers_needed = 0 if self._is_hosted else 1
        self._has_answered_a_user = self._thinks_apart = False
        self._served_as = model

    @property
    def starts_with_answer(self) -> bool:
        return self._answers_needed == 0

    @property
    def is_unknown(self) -> bool:
        """Whether one reply that ends by itself would tell."""
        return not (self.starts_with_answer or self._can_think or self.opened_by_template)

    @property
    def probably_starts_thinking(self) -> bool:
        return not self.starts_with_answer and bool(self.opened_by_template or _THINKS.search(self._name))

    def note_name(self, name: str) -> None:
        """Take the server's name for the model, since the configured one may be an alias."""
        if name == self._served_as or self._thinks_apart:
            return
        self._served_as = name
        if _HOSTED.match(name):
            if self.is_unknown:
                self._is_hosted, self._answers_needed = True, 0
        elif _names_a_thinker(name) and not self._is_its_makers_name(name):
            self._can_think, self._answers_needed = True, 1

    def note_separate_thinking(self) -> None:
        self.opened_by_template, self._answers_needed, self._thinks_apart = None, 0, True

    def note_opened_by_template(self, family: Thinking) -> None:
        self.opened_by_template, self._answers_needed = family, _PLAIN_ANSWERS_AFTER_THINKING
        # From a hosted model, it was more likely a stray tag.
        self._can_think |= not self._is_hosted

    def note_no_thinking(self, *, is_answer: bool, after_a_tool: bool) -> None:
        """Take a reply that ended by itself with no marker of thinking."""
        # Some templates open the thinking after a user's message, and not after a tool's result.
        self._has_answered_a_user |= not after_a_tool
        if is_answer and self._has_answered_a_user and self._answers_needed and not self._can_think:
            self._answers_needed -= 1
            if self.starts_with_answer:
                self.opened_by_template = None

    def _is_its_makers_name(self, name: str) -> bool:
        return self._is_hosted and any(maker in self._name and maker in name for maker in _OPEN_MAKERS)


def _names_a_thinker(name: str) -> bool:
    return bool(_THINKS.search(name) or _MAY_THINK.search(name))
