"""Computes the taint of an expression from the taint of its variables."""

import ast
from abc import ABC, abstractmethod

from deskhand.toolcalls.injection import marks, sinks
from deskhand.toolcalls.injection.marks import ANY_KEY, CLEAN, Marks, Step
from deskhand.toolcalls.injection.module import Module, literal

Variables = dict[str, Marks]
"""Keyed by source text, so that `self.query` is one too."""


class Expressions(ABC):
    module: Module
    variables: Variables

    @abstractmethod
    def call(self, node: ast.Call) -> Marks: ...

    def value(self, node: ast.AST | None) -> Marks:
        match node:
            case None:
                return CLEAN
            case ast.Constant():
                return literal(node)
            case ast.Name(id=name):
                return self.variables.get(name, CLEAN)
            case ast.Attribute(value=owner):
                # A field of what a function has looked up, as in `get_order(id).shard`, is not the argument.
                return self.variables.get(ast.unparse(node), marks.without(self.value(owner), "derived"))
            case ast.Call():
                return self.call(node)
            case ast.JoinedStr(values=parts):
                return marks.as_text(marks.joined(map(self.value, parts))) | literal(node)
            case ast.BinOp(left=left, op=operator, right=right):
                both = marks.joined([self.value(left), self.value(right)])
                if isinstance(operator, ast.Add) and not isinstance(right, ast.List):
                    both = marks.reclassified(both, "derived", "sql")
                return marks.as_text(both) if isinstance(operator, ast.Mod) else both
            case ast.Subscript(value=owner, slice=key):
                self.value(key)
                whole = self.value(owner)
                return whole if isinstance(key, ast.Slice) else marks.subscripted(whole, _step(key))
            case ast.List(elts=words):
                return sinks.command_line(words, [self.value(each) for each in words])
            case ast.Tuple(elts=parts):
                taint = [self.value(each) for each in parts]
                placed = marks.merged(marks.nested_under(place, each) for place, each in enumerate(taint))
                runs = marks.without(
                    sinks.command_line(parts, taint), "shell", "eval", "sql", "derived", "statement"
                )
                return marks.without(placed, "program") | runs
            case ast.Dict(keys=keys, values=values):
                return marks.merged(map(self._entry, keys, values))
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
            case ast.IfExp(test=test, body=yes, orelse=no):
                before = dict(self.variables)
                self.assume(test, True)
                taint_if = self.value(yes)
                self.variables = dict(before)
                self.assume(test, False)
                taint_else, self.variables = self.value(no), before
                return taint_if | taint_else
            case ast.NamedExpr(target=target, value=inner):
                self.assign(target, self.value(inner))
                return self.value(target)
        inside = marks.merged(map(self.value, ast.iter_child_nodes(node)))
        return CLEAN if isinstance(node, ast.Compare | ast.UnaryOp) else inside

    def assign(self, target: ast.expr, taint: Marks) -> None:
        match target:
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                shifted = any(isinstance(each, ast.Starred) for each in parts)
                for place, part in enumerate(parts):
                    self.assign(part, marks.subscripted(taint, ANY_KEY if shifted else place))
            case ast.Starred(value=inner):
                self.assign(inner, taint)
            case ast.Subscript(value=owner, slice=key):
                self.assign(
                    owner, self.value(owner) | self.value(key) | marks.nested_under(_step(key), taint)
                )
            case _:
                self.variables[ast.unparse(target)] = taint

    def assume(self, test: ast.expr, outcome: bool) -> None:
        """Narrow the variables, given the test's outcome. A value found in a fixed set is one of that set."""
        match test:
            case ast.UnaryOp(op=ast.Not(), operand=inner):
                self.assume(inner, not outcome)
            case ast.BoolOp(op=operator, values=parts) if isinstance(operator, ast.And) == outcome:
                for part in parts:
                    self.assume(part, outcome)
            case ast.Compare(
                ast.Call(args=[_, *_]) as left, [ast.Is() | ast.IsNot() as operator], [ast.Constant(None)]
            ):
                self.assume(left, isinstance(operator, ast.IsNot) == outcome)
            case ast.Compare(left=left, ops=[operator], comparators=[among]) if checked := _variable(left):
                choices = marks.iterated(self.value(among))
                if isinstance(operator, (ast.In, ast.Eq) if outcome else (ast.NotIn, ast.NotEq)):
                    self.assign(checked, choices if self.value(checked) else CLEAN)
            case ast.Call() if outcome and (checked := _variable(self.module.word_tested(test))):
                self.assign(checked, marks.as_word(self.value(checked)))
            case _:
                self.value(test)

    def _entry(self, key: ast.expr | None, value: ast.expr) -> Marks:
        return (
            self.value(key) | marks.nested_under(_step(key), self.value(value)) if key else self.value(value)
        )

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Marks:
        outside = dict(self.variables)
        for loop in node.generators:
            self.assign(loop.target, marks.iterated(self.value(loop.iter)))
            for test in loop.ifs:
                self.assume(test, True)
        taint = self._entry(node.key, node.value) if isinstance(node, ast.DictComp) else self.value(node.elt)
        self.variables = outside
        return taint


def _variable(node: ast.expr | None) -> ast.expr | None:
    """Return the variable that a test checks, ignoring changes of case and stripping, which add no code."""
    match node:
        case ast.Call(ast.Attribute(inner, "lower" | "upper" | "casefold" | "strip"), args=[]):
            return _variable(inner)
    return node if isinstance(node, ast.Name | ast.Attribute) else None


def _step(key: ast.expr) -> Step:
    return key.value if isinstance(key, ast.Constant) and isinstance(key.value, int | str) else ANY_KEY
