"""Parses the expressions of a metrics file: a subset of SQL that behaves the same on every database."""

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, NamedTuple

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    DateTime,
    Float,
    Integer,
    Numeric,
    String,
    Time,
    and_,
    cast,
    extract,
    false,
    func,
    literal,
    not_,
    null,
    or_,
    true,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql import operators
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import UserDefinedType

from deskhand.metrics.mysql_times import iso_time
from deskhand.metrics.stored_times import FromEpoch

Sql = ColumnElement[Any]


class ColumnName(NamedTuple):
    table: str | None
    column: str


Find = Callable[[ColumnName, bool], Sql]
"""Returns a column, as a number if the second argument is true."""
Expression = Callable[[Find, bool], Sql]
"""Builds SQL, given a function that finds columns and whether the result must be a number."""

_TOKEN = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")+"|\d+(?:\.\d+)?(?!\w)|\w+|<>|[<>!]=|--|\S""")
_NUMBER = re.compile(r"\d+(?:\.\d+)?", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_CONSTANTS: dict[str, Callable[[], Sql]] = {"null": null, "true": true, "false": false}
_KEYWORDS = {"and", "or", "not", "is", "in", "like", "between", "case", "select", "distinct", *_CONSTANTS}
_COMPARISON_PRECEDENCE = 3
_OPERATORS: dict[str, tuple[int, Callable[..., Any]]] = {
    "or": (1, or_),
    "and": (2, and_),
    "=": (_COMPARISON_PRECEDENCE, operator.eq),
    "<>": (_COMPARISON_PRECEDENCE, operator.ne),
    "!=": (_COMPARISON_PRECEDENCE, operator.ne),
    "<": (_COMPARISON_PRECEDENCE, operator.lt),
    "<=": (_COMPARISON_PRECEDENCE, operator.le),
    ">": (_COMPARISON_PRECEDENCE, operator.gt),
    ">=": (_COMPARISON_PRECEDENCE, operator.ge),
    "+": (4, operator.add),
    "-": (4, operator.sub),
    "*": (5, operator.mul),
    # SQLite would divide whole numbers without a remainder, and PostgreSQL would fail on a zero.
    "/": (
        5,
        lambda numerator, denominator: numerator * literal(Decimal("1.0")) / func.nullif(denominator, 0),
    ),
}


class Untyped(UserDefinedType[Any]):
    """A value passed as it is, so that the database reads 'open' as text, an enum or whatever fits."""

    cache_ok = True


class _Seconds(FunctionElement[Any]):
    """The number of seconds between two times."""

    type = Numeric()
    inherit_cache = True


@compiles(_Seconds, "sqlite")
def _seconds_on_sqlite(element: _Seconds, compiler: Any, **options: Any) -> Any:
    start, end = (
        func.coalesce(func.julianday(each), func.julianday(func.deskhand_iso(each)))
        for each in element.clauses
    )
    return compiler.process(func.round((end - start) * 86400, 3), **options)


@compiles(_Seconds, "mysql")
def _seconds_on_mysql(element: _Seconds, compiler: Any, **options: Any) -> Any:
    start, end = (compiler.process(iso_time(each), **options) for each in element.clauses)
    return f"(TIMESTAMPDIFF(MICROSECOND, {start}, {end}) / 1000000)"


@compiles(_Seconds)
def _seconds_on_postgresql(element: _Seconds, compiler: Any, **options: Any) -> Any:
    start, end = (extract("epoch", cast(each, DateTime(timezone=True))) for each in element.clauses)
    return compiler.process((end - start).self_group(against=operators.mul), **options)


def _is_number(value: Sql) -> bool:
    return isinstance(value.type, Integer | Numeric | Float)


def is_interval(value: Sql) -> bool:
    # By name, so that PostgreSQL's dialect is not loaded for other databases.
    return type(value.type).__name__ == "INTERVAL"


def _as_time(value: Sql) -> Sql:
    return FromEpoch(value) if _is_number(value) else value


def _between(seconds: int, start: Sql, end: Sql) -> Sql:
    return _Seconds(_as_time(start), _as_time(end)) / literal(Decimal(seconds))


_FUNCTIONS: dict[str, tuple[Callable[..., Any], range]] = {
    "abs": (func.abs, range(1, 2)),
    "coalesce": (func.coalesce, range(2, 100)),
    "days_between": (partial(_between, 86400), range(2, 3)),
    "hours_between": (partial(_between, 3600), range(2, 3)),
    "length": (func.length, range(1, 2)),
    "lower": (func.lower, range(1, 2)),
    "nullif": (func.nullif, range(2, 3)),
    "upper": (func.upper, range(1, 2)),
}
_TAKE_NUMBERS = {"abs": True, "coalesce": None, "nullif": None}
_MAX_OPERATORS = 100


# Cached so that the same text is the same expression, and metrics with the same `where` share a pass.
@lru_cache(maxsize=4096)
def parse(text: str) -> Expression:
    """Parse an expression, or raise ValueError with the problem and its fix."""
    parser = _Parser(text)
    expression = parser.expression()
    parser.expect("")
    return expression


def parse_column(text: str) -> ColumnName:
    parser = _Parser(text)
    name = parser.column()
    parser.expect("")
    return name


def quoted(name: str) -> str:
    """Quote a table or column name, if an expression needs that."""
    is_plain = re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in _KEYWORDS
    return str(name) if is_plain else '"' + name.replace('"', '""') + '"'


def _apply(function: Callable[..., Any], *operands: Expression, numbers: bool | None = False) -> Expression:
    """`numbers` says whether the operands must be numbers. None leaves that to whatever uses the result."""
    return lambda find, as_number: function(
        *(operand(find, as_number if numbers is None else numbers) for operand in operands)
    )


def _compare(function: Callable[..., Any], *operands: Expression) -> Expression:
    """Build a comparison. Text compared with a number is cast to one, since as text '10.25' is less than 5."""

    def compared(find: Find, _: bool) -> Any:
        sides = [operand(find, False) for operand in operands]
        if any(isinstance(side, BindParameter) and _DATE.match(str(side.value)) for side in sides):
            sides = [*map(_as_time, sides)]
        if any(map(_is_number, sides)):
            pairs = zip(operands, sides, strict=True)
            sides = [
                operand(find, True) if isinstance(side.type, String | Time) or is_interval(side) else side
                for operand, side in pairs
            ]
        return function(*sides)

    return compared


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = ["", *reversed(_TOKEN.findall(text))]
        if sum(token.lower() in (*_OPERATORS, "(", "not", "is") for token in self._tokens) > _MAX_OPERATORS:
            raise ValueError(f"it has over {_MAX_OPERATORS} operators and brackets. Move it into a view")

    def expression(self, min_precedence: int = 0) -> Expression:
        left = self._operand()
        while True:
            if self._next in _OPERATORS and _OPERATORS[self._next][0] > min_precedence:
                precedence, function = _OPERATORS[self._tokens.pop().lower()]
                right = self.expression(precedence)
                if precedence == _COMPARISON_PRECEDENCE:
                    left = _compare(function, left, right)
                else:
                    left = _apply(function, left, right, numbers=precedence > _COMPARISON_PRECEDENCE)
            elif self._next in ("is", "in", "not") and min_precedence < _COMPARISON_PRECEDENCE:
                left = self._null_or_in_test(left)
            else:
                return left

    def column(self) -> ColumnName:
        names = [self._name()]
        while len(names) < 3 and self._take("."):
            names.append(self._name())
        return ColumnName(".".join(names[:-1]) or None, names[-1])

    def expect(self, token: str) -> None:
        if not self._take(token):
            raise self._syntax_error()

    def _operand(self) -> Expression:
        if self._take("not"):
            return _apply(not_, self.expression(_COMPARISON_PRECEDENCE - 1))
        if self._take("-"):
            return _apply(operator.neg, self._operand(), numbers=True)
        if self._take("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if self._next in _CONSTANTS:
            return _apply(_CONSTANTS[self._tokens.pop().lower()])
        if _NUMBER.fullmatch(self._next):
            digits = self._tokens.pop()
            return _apply(lambda: literal(Decimal(digits) if "." in digits else int(digits)))
        if self._next.startswith("'") and len(self._next) > 1:
            text = self._tokens.pop()[1:-1].replace("''", "'")
            return _apply(lambda: literal(text, Untyped()))
        if self._next in _FUNCTIONS and self._tokens[-2] == "(":
            return self._call()
        name = self.column()
        return lambda find, as_number: find(name, as_number)

    def _call(self) -> Expression:
        name = self._tokens.pop().lower()
        function, counts = _FUNCTIONS[name]
        if len(arguments := self._list()) not in counts:
            raise ValueError(f"{name} cannot take {len(arguments)} values. Give it {counts[0]}")
        return _apply(function, *arguments, numbers=_TAKE_NUMBERS.get(name, False))

    def _null_or_in_test(self, left: Expression) -> Expression:
        is_null, negated = self._take("is"), self._take("not")
        self.expect("null" if is_null else "in")
        if is_null:
            test = _apply(lambda value: value.is_(None), left)
        else:
            test = _compare(lambda value, *choices: value.in_(choices), left, *self._list())
        return _apply(not_, test) if negated else test

    def _list(self) -> list[Expression]:
        self.expect("(")
        items = [self.expression()]
        while self._take(","):
            items.append(self.expression())
        self.expect(")")
        return items

    def _name(self) -> str:
        if self._next.startswith('"') and len(self._next) > 1:
            return self._tokens.pop()[1:-1].replace('""', '"')
        # Words in a row are one name, because YAML takes the quotes off "Unit Price".
        words = []
        while re.fullmatch(r"\w+", self._next) and self._next not in _KEYWORDS:
            words.append(self._tokens.pop())
        if not words:
            raise self._syntax_error()
        return " ".join(words)

    @property
    def _next(self) -> str:
        return self._tokens[-1].lower()

    def _take(self, token: str) -> bool:
        found = self._next == token
        if found:
            self._tokens.pop()
        return found

    def _syntax_error(self) -> ValueError:
        where = f"at {self._tokens[-1]!r}" if self._next else "because it ends too soon"
        return ValueError(
            f"cannot read {self._text!r} {where}. Use columns, numbers, 'text', + - * /, comparisons, "
            f"and, or, not, in, is null, or the functions {', '.join(_FUNCTIONS)}"
        )
