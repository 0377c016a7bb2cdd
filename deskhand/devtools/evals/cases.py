"""The models of an eval case, and the matching of a call's arguments against it."""

from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Literal, Self
from unicodedata import normalize

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

Text = Annotated[str, Field(pattern=r"\S")]
_one_or_many = BeforeValidator(lambda given: given if isinstance(given, list) else [given])
Words = Annotated[list[Text], _one_or_many]


def _parse_date(given: object) -> date:
    try:
        return date.fromisoformat(str(given))
    except ValueError:
        raise ValueError("Write it as YYYY-MM-DD") from None


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Expected(Part):
    """A call that the model should make. With a `result` or an `error`, that answers it and nothing runs."""

    name: Text
    arguments: dict[str, JsonValue] = {}
    result: JsonValue = None
    error: Text | None = None
    fails: bool = False
    """Whether the tool is right to refuse it."""

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @property
    def is_answered(self) -> bool:
        return "result" in self.model_fields_set or self.error is not None


class Expectations(Part):
    """What should come of a turn."""

    agent: Text | None = None
    tools: Annotated[list[Expected], _one_or_many] | None = None
    never: Words = []
    answer: Words = []
    output: JsonValue = None

    @property
    def expects_something(self) -> bool:
        is_given = self.tools is not None or self.output is not None
        return is_given or bool(self.agent or self.never or self.answer)


class Said(Expectations):
    role: Literal["user", "assistant"] = "user"
    content: Text
    approve: bool | None = None
    """In place of the case's."""

    @model_validator(mode="before")
    @classmethod
    def _by_content(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"content": given}


class Function(Part):
    """A tool that is only a schema, as in a benchmark's rows."""

    name: Text
    description: Text
    parameters: dict[str, JsonValue] = {"type": "object", "properties": {}}


class Case(Expectations):
    """Its `never` is about every turn, and its other expectations are about the last."""

    name: Text | None = None
    input: Text | None = None
    conversation: list[Said] = []
    user: Text = "ada"
    roles: Words = ["customer"]
    data: dict[str, JsonValue] = {}
    state: dict[str, JsonValue] = {}
    approve: bool = True
    today: Annotated[date, BeforeValidator(_parse_date)] | None = None
    to: Text | None = None
    """The agent that the caller names, which bypasses the router."""
    functions: list[Function] | None = None

    @model_validator(mode="after")
    def _check_complete(self) -> Self:
        if bool(self.input) == bool(self.conversation):
            raise ValueError("it needs `input` or `conversation`, and not both")
        if self.messages[-1].role != "user":
            raise ValueError("its `conversation` must end with the user's message")
        for position, said in enumerate(self.messages):
            if not self.is_run(position) and (said.expects_something or said.approve is not None):
                why = "it is the assistant's" if said.role == "assistant" else "its reply is given"
                raise ValueError(
                    f"item {position + 1} of its `conversation` is not run, since {why}, "
                    "so it can have only `role` and `content`"
                )
        if not any(each.expects_something for each in self.expectations):
            raise ValueError("it expects nothing; give it `agent`, `tools`, `never`, `answer` or `output`")
        return self

    @property
    def messages(self) -> list[Said]:
        return self.conversation or [Said(content=self.input or "")]

    @property
    def expectations(self) -> list[Expectations]:
        return [*self.conversation, self]

    def is_run(self, position: int) -> bool:
        """A user's message is run unless the case itself gives the reply."""
        return all(each.role == "user" for each in self.messages[position : position + 2])

    def approves(self, said: Said) -> bool:
        return self.approve if said.approve is None else said.approve


def fits(wanted: Any, given: Any) -> bool:
    """Whether `given` matches `wanted`. Extra keys, case, spacing and a number's format are ignored."""
    match wanted:
        case {"one_of": list(choices)} if len(wanted) == 1:
            return any(fits(each, given) for each in choices)
        case {"contains": part} if len(wanted) == 1:
            if isinstance(given, list):
                return any(fits(part, each) for each in given)
            return isinstance(given, str) and folded(str(part)) in folded(given)
        case dict():
            inner = {} if given is None else given
            return isinstance(inner, dict) and all(fits(each, inner.get(key)) for key, each in wanted.items())
        case list():
            return isinstance(given, list) and len(given) == len(wanted) and all(map(fits, wanted, given))
        case None | bool():
            return given is wanted
        case str() if isinstance(given, str):
            return folded(wanted) == folded(given)
    try:
        return Decimal(str(wanted)) == Decimal(str(given))
    except InvalidOperation:
        return False


def folded(text: str) -> str:
    return " ".join(normalize("NFKC", text).casefold().split())
