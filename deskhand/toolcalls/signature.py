"""A tool's parameters: the JSON Schema that the model sees, and the validation of its arguments."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, get_type_hints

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

from deskhand.codec import dumps
from deskhand.errors import DeclarationError, ToolError, suggest
from deskhand.toolcalls.serializing import as_json, log

_CONFIG = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class _Untitled(GenerateJsonSchema):
    """Leaves out titles, which only repeat the name and cost tokens in every request."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _holds_boolean(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_boolean, value.values() if isinstance(value, dict) else value))
    return isinstance(value, bool)


def _json_type(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any"
    kind = schema.get("type") or [_json_type(each) for each in schema.get("anyOf", ())]
    return kind if isinstance(kind, str) else next((each for each in kind if each != "null"), "any")


class Signature:
    def __init__(
        self,
        tool: str,
        func: Callable[..., Any],
        parameters: Mapping[str, Any] | None,
        required: Sequence[str] | None,
    ) -> None:
        self._tool = tool
        doc = docstring_parser.parse(inspect.getdoc(func) or "")
        self.description = " ".join((doc.description or "").split())

        declared = list(inspect.signature(func).parameters.values())
        self.is_method = bool(declared) and declared[0].name == "self"
        self._declared = {p.name: p for p in (declared[1:] if self.is_method else declared)}
        self._takes_kwargs = any(p.kind is p.VAR_KEYWORD for p in declared)
        self._hints = self._type_hints(func)
        if parameters is None:
            self._require_types()

        descriptions = {p.arg_name: " ".join((p.description or "").split()) for p in doc.params}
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
        self.schema: dict[str, Any] = schema
        self._validator = None if parameters is None and required is None else self._check_schema()

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Turn JSON arguments into the function's keywords, or raise a ToolError that says what to change."""
        errors = self._validator.iter_errors(as_json(arguments)) if self._validator else ()
        problems = [(error.absolute_path, error.message) for error in errors]
        if not problems:
            try:
                checked = self._model.model_validate(arguments)
                problems = self._misplaced_booleans(arguments)
            except ValidationError as error:
                problems = [(each["loc"], each["msg"]) for each in error.errors()]
            except ToolError:
                raise
            except Exception:
                log.exception("A validator of %s failed", self._tool)
                raise ToolError(f"{self._tool} was not run: its arguments could not be checked.") from None
            if not problems:
                fields = self._model.model_fields
                named = {str(field.alias): getattr(checked, key) for key, field in fields.items()}
                return named | (checked.model_extra or {})
        listed = "; ".join(f"{'.'.join(map(str, at))}: {why}" if at else why for at, why in problems[:10])
        raise ToolError(f"Bad arguments for {self._tool}: {listed[:2000]}. Correct them and call it again.")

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
        parameters = inspect.signature(check).parameters.values()
        needed = [
            p.name for p in parameters if p.kind in _BY_NAME and p.default is p.empty and p.name != "self"
        ]
        self._require_declared(needed, "its approval function takes")

    def revive(self, result: Any) -> Any:
        """Convert a result that was stored as JSON back to the function's return type."""
        return self._returns.validate_python(result)

    @cached_property
    def _returns(self) -> TypeAdapter[Any]:
        return TypeAdapter(self._hints.get("return", Any))

    def _misplaced_booleans(self, arguments: Mapping[str, Any]) -> list[tuple[Any, str]]:
        """Find booleans given for other types. Lax pydantic takes `true` for 1; strict would reject "12" too."""
        if _holds_boolean(arguments):
            try:
                self._model.model_validate_json(dumps(as_json(arguments)), strict=True)
            except ValidationError as error:
                return [
                    (each["loc"], each["msg"]) for each in error.errors() if isinstance(each["input"], bool)
                ]
        return []

    def _type_hints(self, func: Callable[..., Any]) -> dict[str, Any]:
        try:
            return get_type_hints(func, include_extras=True) if inspect.isroutine(func) else {}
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
            if name not in self._declared and not self._takes_kwargs:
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

    def _check_schema(self) -> Any:
        # Imported here because most tools never need it, and it slows every start.
        from jsonschema import Draft202012Validator, SchemaError

        try:
            Draft202012Validator.check_schema(self.schema)
        except SchemaError as error:
            raise self._error(f"has an invalid JSON Schema at {error.json_path}: {error.message}.") from None
        if self.schema["type"] != "object":
            raise self._error('needs a schema of `"type": "object"`, with a property for each parameter.')
        properties = self.schema.get("properties", {})
        self._require_declared([*properties, *self.schema.get("required", ())], "its schema names")
        for field in self._model.model_fields.values():
            if field.is_required() and field.alias not in properties:
                raise self._error(
                    f"needs {field.alias!r}, which its schema lacks. Add it, or give it a default."
                )
        return Draft202012Validator(self.schema)

    def _error(self, what: str) -> DeclarationError:
        return DeclarationError(f"Tool {self._tool!r} {what}")
