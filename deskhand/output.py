"""An agent's `output`: the type or JSON Schema that its answers must fit."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from deskhand.codec import dumps, strict_loads
from deskhand.errors import ConfigError
from deskhand.privacy.vault import PLACEHOLDER
from deskhand.toolcalls.hints import accept_typed_dicts
from deskhand.toolcalls.problems import problems_in, summarize
from deskhand.toolcalls.slips import WithEveryDefault, without_slips

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


class Misfit(ValueError):
    """An answer does not fit. The message says why, and may quote the answer."""


class Output:
    def __init__(self, agent: str, declared: Any) -> None:
        self._adapter: TypeAdapter[Any] | None = None
        try:
            if isinstance(declared, Mapping):
                self._read_schema(declared)
            else:
                self._read_type(declared)
        except (ValueError, TypeError, PydanticUserError) as error:
            why = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
            raise ConfigError(
                f"Agent {agent!r} has a bad `output`: {why}. Give a JSON Schema, or in Python a pydantic model."
            ) from None

    def read(self, answer: str) -> str:
        """Return the answer as compact, valid JSON, or raise `Misfit`. It may run the project's validators."""
        if unknown := PLACEHOLDER.search(answer):
            raise Misfit(f"{unknown[0]} stands for no known value")
        fenced = _FENCED.fullmatch(answer.strip())
        try:
            value = strict_loads(fenced[1] if fenced else answer)
        except ValueError as error:
            raise Misfit(f"it is not JSON ({error})") from None
        try:
            return self._validated(value)
        except Misfit:
            return self._validated(without_slips(value, self._schema_with_defaults))

    def _validated(self, value: Any) -> str:
        if self._adapter is None:
            if problems := self._validator.problems(value):
                raise Misfit(summarize(problems))
            return dumps(value)
        try:
            checked = self._adapter.validate_json(dumps(value))
        except ValidationError as error:
            raise Misfit(summarize(problems_in(error))) from None
        return self._adapter.dump_json(checked, by_alias=True).decode()

    def _read_schema(self, schema: Mapping[str, Any]) -> None:
        from deskhand.toolcalls.json_schema import InvalidSchema, JsonSchema  # Slow to import.

        try:
            self._validator = JsonSchema(strict_loads(dumps(schema)))
            self._validator.require_own_refs()
        except InvalidSchema as error:
            raise ValueError(f"it {error}") from None
        if not schema.keys() & {"type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf"}:
            raise ValueError("it has no `type`, so any answer would fit")
        self.schema = self._schema_with_defaults = self._validator.for_model

    def _read_type(self, kind: Any) -> None:
        if isinstance(kind, str):
            raise TypeError(f"{kind!r} is only a name")
        accept_typed_dicts(kind)
        self._adapter = TypeAdapter(kind)
        self.schema = self._adapter.json_schema()
        self._schema_with_defaults = self._adapter.json_schema(schema_generator=WithEveryDefault)
