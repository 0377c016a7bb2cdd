"""A value comes back as it went in, or is refused by name."""

import enum
import ipaddress
import re
import sys
import threading
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass, field, make_dataclass
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

import ormsgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, AIMessageChunk, RemoveMessage, ToolMessage
from langgraph.types import Command, Interrupt, Overwrite, Send
from pydantic import BaseModel, ConfigDict, Field, HttpUrl, PrivateAttr, RootModel, SecretStr, field_validator

from deskhand.errors import SerializationError
from deskhand.serde import allowed
from deskhand.serde.packing import pack, unpack

T = TypeVar("T")


class Size(enum.StrEnum):
    SMALL = "s"


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Point(NamedTuple):
    x: int
    y: int


class Base(BaseModel):
    pass


class Order(Base):
    model_config = ConfigDict(extra="allow", frozen=True)

    id: str = Field(alias="orderId")
    cents: int = 0
    secret: SecretStr | None = Field(default=None, exclude=True)
    link: HttpUrl | None = None
    when: datetime | None = None
    _seen: int = PrivateAttr(0)

    @field_validator("cents")
    @classmethod
    def _from_dollars(cls, dollars):
        return dollars * 100


class Page(BaseModel, Generic[T]):
    items: list[T]


class Holder(BaseModel):
    inner: Base


class Tags(RootModel[list[str]]):
    pass


@dataclass(frozen=True, slots=True)
class Basket:
    size: Size
    items: list = field(default_factory=list)


class Label(BaseModel):
    cls: str
    loads: int = 0

    def model_post_init(self, context):
        self.loads += 1


@dataclass
class Bill:
    items: list

    def __post_init__(self):
        self.total = sum(self.items)

    @cached_property
    def lock(self):
        return threading.Lock()


for declared in (Label, Bill, Access, Point, Order, Page, Holder, Tags, Basket):
    allowed.allow_declared(declared)

ORDER = Order(
    orderId="A", cents=2, secret="x", link="https://example.org/a", when="2026-01-02T03:04:05+08:00", note="n"
)
ORDER._seen = 3
text = st.text(st.characters(exclude_categories=()))
hashable = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.integers(2**63, 2**200),
    st.floats(allow_nan=False),
    text,
    st.binary(),
    st.decimals(allow_nan=False),
    st.dates(),
    st.times(),
    st.timedeltas(),
    st.datetimes(
        timezones=st.none() | st.sampled_from([ZoneInfo("Asia/Shanghai"), ZoneInfo("Europe/London")])
    ),
    st.uuids(),
    st.sampled_from([Size.SMALL, Point(1, 2), (1, "a")]),
)
values = st.recursive(
    hashable,
    lambda inner: st.one_of(
        st.lists(inner),
        st.lists(inner).map(tuple),
        st.dictionaries(hashable, inner),
        st.builds(Basket, st.just(Size.SMALL), st.lists(inner)),
    ),
    max_leaves=12,
)


@given(values)
def test_any_value_comes_back_with_its_types(value):
    assert repr(unpack(pack(value))) == repr(value)


@pytest.mark.parametrize(
    "value",
    [
        ORDER,
        Holder(inner=ORDER),
        Page[int](items=[1]),
        Tags(["a"]),
        Label(cls="a"),
        Access.READ | Access.WRITE,
        {1, 2},
        frozenset({(1, 2)}),
        deque([1], maxlen=2),
        OrderedDict(b=1, a=2),
        Counter("aab"),
        defaultdict(list, {date(2026, 1, 1): [Decimal("1.50")]}),
        Path("/a/b"),
        re.compile("a+", re.IGNORECASE),
        ipaddress.ip_address("192.0.2.1"),
        AIMessage("", tool_calls=[{"name": "f", "args": {"a": (1,)}, "id": "1"}], own="field"),
        ToolMessage("", tool_call_id="1", artifact=0, status="error"),
        AIMessageChunk("a"),
        RemoveMessage(id="1"),
        Document("text", metadata={"a": 1}),
        Send("node", ORDER),
        Command(goto="a", update={"b": 1}),
        Interrupt({"a": 1}, "id"),
        Overwrite([1]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_these_come_back_equal(value):
    back = unpack(pack(value))
    assert (back, type(back).__name__.partition("[")[0]) == (value, type(value).__name__.partition("[")[0])


def test_the_text_of_a_message_is_text():
    assert repr(unpack(pack({"answer": AIMessage("a").text}))) == "{'answer': 'a'}"


@pytest.mark.parametrize(
    ("value", "name"),
    [
        (Fraction(1, 2), "fractions.Fraction"),
        (ValueError("x"), "builtins.ValueError"),
        (make_dataclass("Stranger", ["a"])(1), "Stranger"),
        (type("Money", (float,), {})(1), "Money"),
        (defaultdict(lambda: 1), "defaultdict of <lambda>"),
        (len, "builtin_function_or_method"),
    ],
)
def test_any_other_type_is_refused_by_name(value, name):
    with pytest.raises(SerializationError, match=re.escape(name)):
        pack({"deep": [Basket(Size.SMALL, [(value,)])]})


def test_a_value_that_contains_itself_is_refused():
    plain, basket = [], Basket(Size.SMALL)
    plain.append(plain)
    basket.items.append(basket)
    for value in (plain, basket):
        with pytest.raises(SerializationError, match="contains itself"):
            pack(value)


BOX = """
from dataclasses import dataclass, field

@dataclass
class Box:
    old: int
    new: list = field(default_factory=list)
"""


def test_unpacking_imports_and_calls_nothing_outside_the_project(tmp_path, monkeypatch):
    for folder in ("project", "project/.venv/site-packages", "elsewhere"):
        name = f"shapes_{Path(folder).name[:4]}"
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / f"{name}.py").write_text(BOX)
        monkeypatch.syspath_prepend(tmp_path / folder)
    allowed.allow_project(tmp_path / "project")

    def stored(module, name):
        return ormsgpack.packb(ormsgpack.Ext(3, pack([module, name, {"old": 1}])))

    assert vars(unpack(stored("shapes_proj", "Box"))) == {"old": 1, "new": []}
    for module, name in [
        ("shapes_site", "Box"),
        ("shapes_else", "Box"),
        ("os", "system"),
        ("deskhand.layout", "Path"),
    ]:
        with pytest.raises(SerializationError, match=f"{module}.{name}"):
            unpack(stored(module, name))
    assert not {"shapes_site", "shapes_else"} & sys.modules.keys()


def test_a_dataclass_keeps_what_it_set_itself_but_not_what_it_cached():
    bill = Bill([1, 2])
    assert bill.lock
    assert vars(unpack(pack(bill))) == {"items": [1, 2], "total": 3}
