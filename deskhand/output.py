"""An agent's `output`: the type or JSON Schema that its answers must fit."""

import json
import logging
import math
import re
import traceback
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from deskhand.codec import dumps, strict_loads
from deskhand.errors import ConfigError
from deskhand.privacy.outputs import leaves_of
from deskhand.privacy.vault import PLACEHOLDER, Vault
from deskhand.toolcalls.hints import accept_typed_dicts
from deskhand.toolcalls.problems import misplaced_booleans, problems_in, summarize
from deskhand.toolcalls.slips import WithEveryDefault, without_slips
from deskhand.toolcalls.unrevealed import ANY_PLACEHOLDER

log = logging.getLogger("deskhand.output")

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_STRING_OR_PLACEHOLDER = re.compile(rf'"(?:[^"\\]++|\\.)*+"?|{PLACEHOLDER.pattern}', re.DOTALL)
_WHOLE_NUMBER = re.compile("[1-9][0-9]*")


class Misfit(ValueError):
    """An answer does not fit. The message says why, and may quote the answer."""


class Output:
    def __init__(self, agent: str, declared: Any) -> None:
        self._agent = agent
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

    def read(self, answer: str, vault: Vault) -> Any:
        """Return a masked answer's valid JSON value, revealed, or raise `Misfit`. It runs the project's validators."""
        fenced = _FENCED.fullmatch(answer.strip())
        text = _STRING_OR_PLACEHOLDER.sub(partial(_as_json_token, vault), fenced[1] if fenced else answer)
        try:
            value = strict_loads(text)
        except ValueError as error:
            raise Misfit(f"it is not JSON ({error})") from None
        try:
            try:
                return self._validated(vault.reveal(value), text)
            except Misfit:
                return self._validated(vault.reveal(without_slips(value, self._schema_with_defaults)), text)
        except Misfit:
            raise
        except Exception as error:
            # Not its message, which may hold a real value.
            kind, where = type(error).__name__, "".join(traceback.format_tb(error.__traceback__, -5))
            log.error("Checking the output of %s raised %s:\n%s", self._agent, kind, where)
            raise Misfit(f"a validator raised {kind}") from None

    def _validated(self, value: Any, text: str) -> Any:
        for leaf in leaves_of(value, keys=True):
            if isinstance(leaf, str) and (unknown := ANY_PLACEHOLDER.search(leaf)):
                raise Misfit(f"{unknown[0]} stands for no known value")
        if self._adapter is None:
            if problems := self._validator.problems(value):
                raise Misfit(summarize(problems))
            return value
        try:
            checked = self._adapter.validate_json(dumps(value))
        except ValidationError as error:
            raise Misfit(summarize(problems_in(error))) from None
        if problems := misplaced_booleans(self._adapter.validator, value):
            raise Misfit(summarize(problems))
        _check_numbers(self._adapter.dump_python(checked, exclude_defaults=True, warnings=False), text)
        return _read_back_as(self._adapter, checked, value)

    def _read_schema(self, schema: Mapping[str, Any]) -> None:
        from deskhand.toolcalls.json_schema import InvalidSchema, JsonSchema  # Slow to import.

        try:
            self._validator = JsonSchema(strict_loads(dumps(schema)), check_formats=True)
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


def _as_json_token(vault: Vault, found: re.Match[str]) -> str:
    """Where the schema wants a number, a model writes its placeholder with no quotes."""
    if found[0].startswith('"'):
        return found[0]
    real = vault.reveal(found[0])
    return real if _WHOLE_NUMBER.fullmatch(real) else dumps(found[0])


def _check_numbers(validated: Any, text: str) -> None:
    """pydantic takes "NaN" for a float, and reads a `Decimal` that is a JSON number through a float."""
    written: list[str] = []
    json.loads(text, parse_float=written.append)
    rounded = {Decimal(str(float(each))): each for each in written}
    for leaf in leaves_of(validated):
        if isinstance(leaf, float) and not math.isfinite(leaf):
            raise Misfit(f"{leaf} is not a finite number")
        if isinstance(leaf, Decimal) and leaf in rounded and leaf != Decimal(rounded[leaf]):
            raise Misfit(f"{rounded[leaf]} would be rounded, so write it as a string")


def _read_back_as(adapter: TypeAdapter[Any], checked: Any, given: Any) -> Any:
    """Return JSON from which the type reads `checked`: its dump, or else what it was read from.

    A dump may have other aliases, stars for a secret, or a value that a validator would change a second time.
    """
    for by_alias in (True, False):
        with suppress(Exception):
            dumped = adapter.dump_json(checked, by_alias=by_alias, warnings=False).decode()
            if adapter.validate_json(dumped) == checked:
                return strict_loads(dumped)
    return given
