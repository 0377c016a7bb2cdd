"""A tool's parameters: the JSON Schema that the model sees, and the validation of its arguments."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import docstring_parser
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PydanticUserError,
    TypeAdapter,
    ValidationError,
    create_model,
)
from pydantic.json_schema import GenerateJsonSchema

from deskhand.errors import DeclarationError, ToolError, suggest
from deskhand.toolcalls.callables import Unwrapped, unwrap
from deskhand.toolcalls.hints import accept_typed_dicts
from deskhand.toolcalls.problems import Problem, misplaced_booleans, problems_in, summarize, validate_as_json
from deskhand.toolcalls.rewriting import with_portable_patterns, without_properties
from deskhand.toolcalls.serializing import as_json, log
from deskhand.toolcalls.slips import WithEveryDefault, may_hold_slip, without_slips

if TYPE_CHECKING:
    from deskhand.toolcalls.json_schema import JsonSchema

_CONFIG = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class _Untitled(GenerateJsonSchema):
    """Leaves out titles, which only repeat the name and cost tokens in every request."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _json_type(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any"
    kind = schema.get("type") or [_json_type(each) for each in schema.get("anyOf", ())]
    return kind if isinstance(kind, str) else next((each for each in kind if each != "null"), "any")


class Signature:
    def __init__(
        self,
        tool: str,
        func: Unwrapped,
        parameters: Mapping[str, Any] | None,
        required: Sequence[str] | None,
    ) -> None:
        self._tool, self._is_typed = tool, parameters is None
        self.function, self.bound = func.function, func.bound
        doc = docstring_parser.parse(func.doc)
        self.description = " ".join((doc.description or "").split())

        declared = func.parameters
        self.is_method = bool(declared) and declared[0].name == "self"
        self._declared = {p.name: p for p in (declared[1:] if self.is_method else declared)}
        self._takes_kwargs = any(p.kind is p.VAR_KEYWORD for p in declared)
        self._hints = self._type_hints(func)
        if parameters is None:
            self._require_types()

        descriptions = {p.arg_name: " ".join((p.description or "").split()) for p in doc.params}
        if getattr(self.function, "__doc__", None):  # A class's docstring describes its constructor.
            self._require_declared(descriptions, "its docstring describes")
        try:
            self._model = self._build_model(descriptions)
            schema = self._given_schema(parameters) if parameters is not None else self._derived_schema()
        except PydanticUserError as error:
            raise self._error(
                f"takes a type that JSON cannot carry ({error.message.split('. ')[0]}). "
                "Use str, numbers, dates, enums, lists, dataclasses or pydantic models."
            ) from None
        if required is not None:
            schema["required"] = list(required)
        self.schema: dict[str, Any] = without_properties(schema, self.bound)
        self.json_schema = None if parameters is None and required is None else self._check_schema()
        """Only if the author gave the schema, or a part of it."""
        self.schema = self.json_schema.for_model if self.json_schema else with_portable_patterns(self.schema)

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Turn JSON arguments into the function's keywords, or raise a ToolError that says what to change."""
        problems: list[Problem] = [([name], "It cannot be given") for name in self.bound if name in arguments]
        try:
            if self.json_schema and not problems:
                problems = self.json_schema.problems(as_json(arguments))
            if not problems:
                checked = validate_as_json(self._model.__pydantic_validator__, arguments)
                problems = misplaced_booleans(self._model.__pydantic_validator__, arguments)
        except ValidationError as error:
            problems = problems_in(error)
        except ToolError:
            raise
        except Exception:
            log.exception("A validator of %s failed", self._tool)
            raise ToolError(f"{self._tool} was not run: its arguments could not be checked.") from None
        if problems:
            raise ToolError(
                f"Bad arguments for {self._tool}: {summarize(problems)[:2000]}. Correct them and call it again."
            )
        named = {str(field.alias): getattr(checked, key) for key, field in self._model.model_fields.items()}
        return named | (checked.model_extra or {})

    def corrected(self, arguments: dict[str, Any], *, null_means_omitted: bool) -> dict[str, Any]:
        """Return the arguments without slips. Those that the tool takes as they are stay as they are."""
        if not may_hold_slip(arguments):
            return arguments
        meant: dict[str, Any] = without_slips(
            arguments, self._schema_with_defaults, null_means_omitted=null_means_omitted
        )
        if meant != arguments:
            with suppress(ToolError):  # A validator of the tool's own may take more than its schema says.
                self.validate(arguments)
                return arguments
        return meant

    def omitted(self, arguments: Mapping[str, Any]) -> dict[str, str]:
        """Return the JSON type of each parameter that these arguments leave out."""
        properties = self.schema.get("properties", {})
        return {
            name: _json_type(schema) for name, schema in properties.items() if arguments.get(name) is None
        }

    def by_name(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """Convert the arguments of an ordinary Python call to keywords."""
        names = [p.name for p in self._declared.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
        if len(args) > len(names) or kwargs.keys() & names[: len(args)]:
            raise TypeError(f"{self._tool}() got too many arguments, or one of them twice")
        return dict(zip(names, args, strict=False)) | dict(kwargs)

    def require_subset(self, check: Callable[..., Any]) -> None:
        """Check that an approval function requires only parameters that the tool has."""
        parameters = unwrap(check).parameters
        needed = [
            p.name for p in parameters if p.kind in _BY_NAME and p.default is p.empty and p.name != "self"
        ]
        self._require_declared(needed, "its approval function takes")

    def revive(self, result: Any) -> Any:
        """Convert a result that was stored as JSON back to the function's return type."""
        return validate_as_json(self._returns, result)

    @cached_property
    def _schema_with_defaults(self) -> dict[str, Any]:
        """The schema, with a `default` wherever the function has one."""
        if self._is_typed:
            derived = self._model.model_json_schema(schema_generator=WithEveryDefault)
            return derived | {"required": self.schema.get("required", [])}
        optional = (name for name, each in self._declared.items() if each.default is not each.empty)
        defaults = {"properties": {name: {"default": None} for name in optional}}
        return self.schema | {"allOf": [*self.schema.get("allOf", ()), defaults]}

    @cached_property
    def _returns(self) -> TypeAdapter[Any]:
        accept_typed_dicts(self._hints.get("return"))
        return TypeAdapter(self._hints.get("return", Any))

    def _type_hints(self, func: Unwrapped) -> dict[str, Any]:
        try:
            hints = func.type_hints()
            for name in hints.keys() & self._declared.keys():
                accept_typed_dicts(hints[name])
            return hints
        except NameError as error:
            raise self._error(f"names a type that is not defined ({error}). Import it at the top.") from None

    def _require_types(self) -> None:
        for name, parameter in self._declared.items():
            if parameter.kind not in _BY_NAME:
                raise self._error(
                    f"takes `{parameter}`, which a model cannot pass by name. "
                    "List each parameter, or give `parameters=` a JSON Schema."
                )
            if name not in self._hints:
                raise self._error(f"has no type for {name!r}. Annotate it, as in `{name}: str`.")

    def _require_declared(self, names: Mapping[str, Any] | Sequence[str], source: str) -> None:
        for name in names:
            if name not in self._declared and name not in self.bound and not self._takes_kwargs:
                raise self._error(
                    f"has no parameter {name!r}, which {source}. {suggest(name, self._declared)}"
                )

    def _build_model(self, descriptions: Mapping[str, str]) -> type[BaseModel]:
        # Fields go by position and alias, so that a parameter may be called `json` or `model_name`.
        fields: dict[str, Any] = {}
        for position, (name, parameter) in enumerate(self._declared.items()):
            if parameter.kind in _BY_NAME:
                info = (
                    Field(alias=name, description=descriptions[name])
                    if descriptions.get(name)
                    else Field(alias=name)
                )
                default = ... if parameter.default is parameter.empty else parameter.default
                fields[f"p{position}"] = (Annotated[self._hints.get(name, Any), info], default)
        config = _CONFIG | ConfigDict(extra="allow") if self._takes_kwargs else _CONFIG
        return create_model(self._tool, __config__=config, **fields)

    def _derived_schema(self) -> dict[str, Any]:
        schema = self._model.model_json_schema(schema_generator=_Untitled)
        del schema["title"]
        return schema

    def _given_schema(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(parameters, Mapping):
            raise self._error("needs a dict for `parameters=`: a JSON Schema, or just its properties.")
        if isinstance(parameters.get("type"), str):
            return dict(parameters)
        needed = [field.alias for field in self._model.model_fields.values() if field.is_required()]
        return {"type": "object", "properties": dict(parameters), "required": needed}

    def _check_schema(self) -> "JsonSchema":
        # Imported here because most tools never need it, and it slows every start.
        from deskhand.toolcalls.json_schema import InvalidSchema, JsonSchema

        try:
            checked = JsonSchema(self.schema)
        except InvalidSchema as error:
            raise self._error(f"has a schema that {error}.") from None
        if self.schema["type"] != "object":
            raise self._error('needs a schema of `"type": "object"`, with a property for each parameter.')
        properties = self.schema.get("properties", {})
        self._require_declared([*properties, *self.schema.get("required", ())], "its schema names")
        for field in self._model.model_fields.values():
            if field.is_required() and field.alias not in properties:
                raise self._error(
                    f"needs {field.alias!r}, which its schema lacks. Add it, or give it a default."
                )
        return checked

    def _error(self, what: str) -> DeclarationError:
        return DeclarationError(f"Tool {self._tool!r} {what}")
