"""MessagePack, extended so that a value comes back as the type that it went in as.

LangGraph's own serializer turns a tuple into a list, a date that is a dict's key into text, and a model that it
cannot rebuild into a dict. Here a value comes back whole or is refused as it is stored. Unpacking fills in the
fields of an allowed class, and calls no function that the data names.
"""

import dataclasses
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, time
from enum import Enum
from functools import cache, cached_property
from typing import Any
from zoneinfo import ZoneInfo

import ormsgpack
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Send
from pydantic import AnyHttpUrl, AnyUrl, BaseModel, HttpUrl, SecretBytes, SecretStr
from pydantic_core import PydanticUndefined

from deskhand.errors import SerializationError
from deskhand.serde import allowed

_OPTIONS = (
    ormsgpack.OPT_PASSTHROUGH_BIG_INT
    | ormsgpack.OPT_PASSTHROUGH_DATACLASS
    | ormsgpack.OPT_PASSTHROUGH_DATETIME
    | ormsgpack.OPT_PASSTHROUGH_ENUM
    | ormsgpack.OPT_PASSTHROUGH_SUBCLASS
    | ormsgpack.OPT_PASSTHROUGH_TUPLE
    | ormsgpack.OPT_PASSTHROUGH_UUID
)
# The codes of the extension types. They and the names in the tables below are part of the stored format.
_BUILT_IN, _MESSAGE, _RECORD, _STANDARD = 1, 2, 3, 4
_MESSAGES = {"human": HumanMessage, "ai": AIMessage, "tool": ToolMessage, "system": SystemMessage}
_FACTORIES = {kind.__name__: kind for kind in (list, dict, set, int, float, str)}
_LANGGRAPH = JsonPlusSerializer(allowed_msgpack_modules=None)
"""For the standard types that it does bring back: Decimal, date, UUID, paths, addresses, arrays."""


def pack(value: Any) -> bytes:
    """Raises SerializationError, which names the type, for a value that would not come back as it is."""
    refusals: list[SerializationError] = []

    def extend(each: Any) -> Any:
        try:
            return _extension(each)
        except SerializationError as refusal:
            refusals.append(refusal)  # ormsgpack drops it.
            raise

    try:
        return ormsgpack.packb(value, default=extend, option=_OPTIONS)
    except ormsgpack.MsgpackEncodeError:
        if not refusals:
            with suppress(ormsgpack.MsgpackEncodeError, RecursionError):
                return ormsgpack.packb(_escaped(value), default=extend, option=_OPTIONS)
    raise refusals[0] if refusals else SerializationError("A value that contains itself cannot be stored.")


def unpack(packed: bytes) -> Any:
    failures: list[Exception] = []

    def revive(code: int, payload: bytes) -> Any:
        try:
            return _revive(code, payload)
        except Exception as failure:
            failures.append(failure)
            raise

    try:
        return ormsgpack.unpackb(packed, ext_hook=revive)
    except ormsgpack.MsgpackDecodeError as error:
        raise (failures[0] if failures else error) from None


class Serializer:
    """For a LangGraph checkpointer."""

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        return "deskhand", pack(type(obj).__name__ if isinstance(obj, BaseException) else obj)

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        return unpack(data[1])


def _pairs(mapping: dict[Any, Any]) -> list[list[Any]]:
    return [list(pair) for pair in mapping.items()]


def _with_zone(value: datetime | time) -> list[Any]:
    if isinstance(value.tzinfo, ZoneInfo):
        return [value.replace(tzinfo=None).isoformat(), value.fold, value.tzinfo.key]
    return [value.isoformat(), value.fold, None]


def _in_zone(kind: Any, text: str, fold: int, zone: str | None) -> Any:
    value = kind.fromisoformat(text)
    return value.replace(fold=fold, tzinfo=ZoneInfo(zone) if zone else value.tzinfo)


def _with_factory(value: defaultdict[Any, Any]) -> list[Any]:
    name = getattr(value.default_factory, "__name__", "")
    if _FACTORIES.get(name) is not value.default_factory:
        raise SerializationError(f"A defaultdict of {name} cannot be stored; use a dict.")
    return [name, _pairs(value)]


_BUILT_INS: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    tuple: (list, tuple),
    set: (list, set),
    frozenset: (list, frozenset),
    deque: (lambda value: [list(value), value.maxlen], lambda stored: deque(*stored)),
    dict: (_pairs, dict),
    OrderedDict: (_pairs, OrderedDict),
    Counter: (_pairs, lambda stored: Counter(dict(stored))),
    defaultdict: (_with_factory, lambda stored: defaultdict(_FACTORIES.get(stored[0]), stored[1])),
    int: (hex, lambda stored: int(stored, 16)),
    str: (
        lambda value: value.encode(errors="surrogatepass"),
        lambda stored: stored.decode(errors="surrogatepass"),
    ),
    datetime: (_with_zone, lambda stored: _in_zone(datetime, *stored)),
    time: (_with_zone, lambda stored: _in_zone(time, *stored)),
    Send: (
        lambda value: [value.node, value.arg, value.timeout],
        lambda stored: Send(stored[0], stored[1], timeout=stored[2]),
    ),
    **{kind: (str, kind) for kind in (AnyUrl, AnyHttpUrl, HttpUrl)},
    **{kind: (kind.get_secret_value, kind) for kind in (SecretStr, SecretBytes)},
}
_BY_NAME = {kind.__name__: revive for kind, (_, revive) in _BUILT_INS.items()}


def _escaped(value: Any) -> Any:
    """Wrap what ormsgpack refuses without asking: a dict whose keys are not all text, and half an emoji."""
    if type(value) is list:
        return [_escaped(each) for each in value]
    if type(value) is dict and all(type(key) is str and _is_utf8(key) for key in value):
        return {key: _escaped(each) for key, each in value.items()}
    if type(value) is dict or (type(value) is str and not _is_utf8(value)):
        return _extension(value)
    return value


def _is_utf8(text: str) -> bool:
    return text.isascii() or text.encode(errors="replace").decode() == text


def _extension(value: Any) -> Any:
    kind: Any = type(value)
    if kind in _BUILT_INS:
        return ormsgpack.Ext(_BUILT_IN, pack([kind.__name__, _BUILT_INS[kind][0](value)]))
    if kind in _MESSAGES.values():
        return ormsgpack.Ext(_MESSAGE, pack([value.type, _fields_off_default(value)]))
    if allowed.is_record(kind):
        return ormsgpack.Ext(_RECORD, pack([*_allowed_name(kind), _fields(value)]))
    if allowed.is_from_library(kind):  # Such as the kind of str that `message.text` gives.
        if isinstance(value, str):
            return _escaped(str.__str__(value))
        if isinstance(value, dict | list):
            return _escaped(dict(value) if isinstance(value, dict) else list(value))
    with suppress(TypeError, ValueError):
        form, payload = _LANGGRAPH.dumps_typed(value)
        if form == "msgpack" and type(_LANGGRAPH.loads_typed((form, payload))) is kind:
            return ormsgpack.Ext(_STANDARD, payload)
    raise SerializationError(
        f"A {'.'.join(allowed.name_of(kind))} cannot be stored; use plain data, a pydantic model or a dataclass."
    )


def _revive(code: int, payload: bytes) -> Any:
    if code == _STANDARD:
        return _LANGGRAPH.loads_typed(("msgpack", payload))
    *name, stored = unpack(payload)
    if code == _BUILT_IN:
        return _BY_NAME[name[0]](stored)
    if code == _MESSAGE:
        return _MESSAGES[name[0]](**stored)
    if (kind := allowed.find((name[0], name[1]))) is None:
        raise SerializationError(
            f"This thread holds a {'.'.join(name)}, which the project has lost; put it back, or start a new thread."
        )
    return _rebuilt(kind, stored)


@cache
def _defaults(kind: type[BaseModel]) -> dict[str, Any]:
    return {name: field.get_default(call_default_factory=True) for name, field in kind.model_fields.items()}


def _fields_off_default(message: BaseMessage) -> dict[str, Any]:
    defaults = _defaults(type(message))
    fields = {
        name: value
        for name, value in vars(message).items()
        if type(value) is not type(default := defaults.get(name, ...)) or value != default
    }
    return fields | (message.model_extra or {})


def _allowed_name(kind: type) -> allowed.Name:
    origin = getattr(kind, "__pydantic_generic_metadata__", {}).get("origin")  # `Page` for `Page[Order]`.
    for each in filter(None, (kind, origin)):
        if allowed.find(name := allowed.name_of(each)):
            return name
    raise SerializationError(
        f"A {'.'.join(allowed.name_of(kind))} cannot be stored; define it at the top of one of the project's "
        "modules, or name it in the graph's state schema."
    )


def _fields(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, BaseModel):
        fields = {name: vars(value)[name] for name in type(value).model_fields if name in vars(value)}
        return [fields, sorted(value.model_fields_set), value.model_extra, value.__pydantic_private__]
    if isinstance(value, tuple):
        return dict(zip(value._fields, value, strict=True))  # type: ignore[attr-defined]
    # With what `__post_init__` has set, and without what can be computed again.
    names = [*(field.name for field in dataclasses.fields(value)), *getattr(value, "__dict__", ())]
    return {
        name: getattr(value, name)
        for name in names
        if hasattr(value, name)
        and not name.startswith("__")
        and not isinstance(getattr(type(value), name, None), cached_property)
    }


def _rebuilt(kind: Any, stored: Any) -> Any:
    """With no validator or `__init__`, which could change the value a second time. A new field gets its default."""
    if issubclass(kind, Enum):
        return kind(stored)
    if issubclass(kind, BaseModel):
        return _rebuilt_model(kind, *stored)
    if issubclass(kind, tuple):
        return kind(**stored)
    instance = object.__new__(kind)
    for field in dataclasses.fields(kind):
        if field.name not in stored and field.default_factory is not dataclasses.MISSING:
            stored[field.name] = field.default_factory()
        elif field.name not in stored and field.default is not dataclasses.MISSING:
            stored[field.name] = field.default
    for name, value in stored.items():
        with suppress(AttributeError):  # A field that is gone, from a class with slots.
            object.__setattr__(instance, name, value)
    return instance


def _rebuilt_model(
    kind: type[BaseModel], fields: Any, given: list[str], extra: Any, private: Any
) -> BaseModel:
    values: dict[str, Any] = {}
    for name, field in kind.model_fields.items():
        if name in fields:
            values[name] = fields[name]
        elif not field.is_required():
            values[name] = field.get_default(call_default_factory=True, validated_data=values)
    new = {name: each for name, each in kind.__private_attributes__.items() if name not in (private or {})}
    defaults = {name: each.get_default(call_default_factory=True) for name, each in new.items()}
    private = {name: each for name, each in defaults.items() if each is not PydanticUndefined} | (
        private or {}
    )
    model = object.__new__(kind)
    model.__setstate__(
        {
            "__dict__": values,
            "__pydantic_fields_set__": set(given),
            "__pydantic_extra__": (extra or {}) if kind.model_config.get("extra") == "allow" else None,
            "__pydantic_private__": private if kind.__private_attributes__ else None,
        }
    )
    return model
