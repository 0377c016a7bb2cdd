"""Parses and evaluates a formula over metrics, such as `(revenue - refunded) / orders`."""

import ast
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

MAX_TERMS = 100
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
# As a word processor or a Chinese keyboard types them.
_PLAIN_SIGNS = str.maketrans("–−－＋×＊÷／（）", "---+**//()")


class Operation(NamedTuple):
    sign: str
    left: "Formula"
    right: "Formula"


Formula = str | Decimal | Operation
"""A metric's name, a number, or an operation on two formulas."""


def parse_formula(text: str) -> Formula:
    """Parse a formula, or raise ValueError with the problem and its fix."""
    text = " ".join(text.split()).translate(_PLAIN_SIGNS)
    if sum(map(text.count, "+-*/(")) > MAX_TERMS:
        raise ValueError(f"it has over {MAX_TERMS} operators and brackets. Make it shorter")
    unreadable = ValueError(
        f"cannot read {text[:200]!r}. Use metrics, numbers, + - * / and brackets, as in "
        '`revenue - refunded`, and put "double quotes" around a name that is not one plain word'
    )

    def convert(node: ast.expr) -> Formula:
        match node:
            case ast.Name(id=name) | ast.Constant(value=str(name)):
                return name
            case ast.Constant(value=number) if type(number) in (int, float) and abs(number) < 1e30:  # type: ignore[arg-type]
                return Decimal(str(number))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return Operation("-", Decimal(0), convert(operand))
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _SIGNS:
                return Operation(_SIGNS[type(sign)], convert(left), convert(right))
        raise unreadable

    # Python would read the rest of the line as a comment.
    if "#" in text:
        raise unreadable
    try:
        formula = convert(ast.parse(text, mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):
        raise unreadable from None
    if not any(names_in(formula)):
        raise ValueError("name at least one metric in it, as in `revenue - refunded`")
    return formula


def names_in(formula: Formula) -> Iterator[str]:
    if isinstance(formula, str):
        yield formula
    elif isinstance(formula, Operation):
        yield from names_in(formula.left)
        yield from names_in(formula.right)


def evaluate(
    formula: Formula,
    metric: Callable[[str], Any],
    number: Callable[[Decimal], Any],
    operators: Mapping[str, Callable[[Any, Any], Any]],
) -> Any:
    """Evaluate a formula, given what a metric, a number and each operator stand for."""
    if isinstance(formula, str):
        return metric(formula)
    if isinstance(formula, Decimal):
        return number(formula)
    left, right = (evaluate(side, metric, number, operators) for side in (formula.left, formula.right))
    return operators[formula.sign](left, right)
