"""Tracks the arguments through a function's statements, every branch, and its module's helpers."""

import ast
from collections.abc import Hashable, Sequence

from deskhand.toolcalls.injection import marks, sinks
from deskhand.toolcalls.injection.expressions import Expressions, Variables
from deskhand.toolcalls.injection.marks import CLEAN, Danger, Marks
from deskhand.toolcalls.injection.module import Function, Module

_MUTATING_METHODS = {"append", "extend", "insert", "add", "update", "write"}
_CALLS_FIRST_ARGUMENT = {"asyncio.to_thread", "functools.partial", "map"}


class InjectionFound(Exception):
    def __init__(self, argument: str, danger: Danger, line: int) -> None:
        self.argument, self.danger, self.line = argument, danger, line


class Flow(Expressions):
    """One call of one function. It raises `InjectionFound` at the first sink that an argument reaches."""

    def __init__(self, module: Module, variables: Variables, followed: dict[Hashable, Marks]) -> None:
        self.variables = module.constants | variables
        self.module, self._followed = module, followed
        self._inner: dict[str, Function] = {}
        self._helpers = module.functions
        self._loop_exits: list[Variables] = []
        """The variables at each `break` and `continue` of the current loop."""
        self._returned = CLEAN

    def run(self, function: Function) -> Marks:
        self._helpers = self._helpers | self.module.siblings.get(function, {})
        if isinstance(function, ast.Lambda):
            return self.value(function.body)
        self._block(function.body)
        return self._returned

    def call(self, node: ast.Call) -> Marks:
        name = self.module.full_name(node.func)
        if name in _CALLS_FIRST_ARGUMENT and node.args and not isinstance(node.args[0], ast.Lambda):
            return self.call(ast.copy_location(ast.Call(node.args[0], node.args[1:], node.keywords), node))
        receiver = node.func.value if isinstance(node.func, ast.Attribute) else None
        owner, given = self.value(receiver), [self.value(each) for each in node.args]
        named = {each.arg or marks.ANY_KEY: self.value(each.value) for each in node.keywords}
        if self.module.is_waived(node):
            return CLEAN
        if helper := self._inner.get(name) or self._helpers.get(name):
            return self._follow(helper, given, named, is_method=receiver is not None)
        if owner >= marks.CONNECTION:
            name = f"connection.{name.rpartition('.')[2]}"
        if reached := sinks.sink(name, node, given, named):
            danger, taint = reached
            if arguments := [mark.argument for mark in taint if mark.danger == danger and not mark.path]:
                raise InjectionFound(min(arguments), danger, node.lineno)
            return CLEAN
        if receiver and name.rpartition(".")[2] in _MUTATING_METHODS:
            added = [*given, *(marks.nested_under(key, taint) for key, taint in named.items())]
            self.assign(receiver, marks.joined([owner, *added]))
        taint = sinks.result(name, owner, given, named)
        return marks.as_word(taint) if self.module.finds_a_word(node) else taint

    def _follow(self, helper: Function, given: list[Marks], named: Variables, *, is_method: bool) -> Marks:
        declared = helper.args
        positional = [each.arg for each in (*declared.posonlyargs, *declared.args)]
        if is_method and positional[:1] == ["self"]:
            positional = positional[1:]
        spread = marks.subscripted(named.get(marks.ANY_KEY, CLEAN))
        passed = dict.fromkeys([*positional, *(each.arg for each in declared.kwonlyargs)], spread)
        extra = marks.merged(
            taint if key == marks.ANY_KEY else marks.nested_under(key, taint)
            for key, taint in named.items()
            if key not in passed
        )
        passed |= dict(zip(positional, given, strict=False)) | {
            key: named[key] for key in named.keys() & passed
        }
        if declared.vararg:
            passed[declared.vararg.arg] = marks.joined(given[len(positional) :])
        if declared.kwarg:
            passed[declared.kwarg.arg] = extra
        shared = {
            key: taint
            for key, taint in self.variables.items()
            if helper in self._inner.values() or key.startswith("self.")
        }
        call = (helper, frozenset((shared | passed).items()))
        if call not in self._followed:
            self._followed[call] = CLEAN  # For a function that calls itself.
            self._followed[call] = Flow(self.module, shared | passed, self._followed).run(helper)
        return self._followed[call]

    def _block(self, body: Sequence[ast.stmt]) -> bool:
        """Analyse a block, and return whether its end is reachable."""
        return all(self._statement(each) for each in body)

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Assign(targets=targets, value=value):
                taint = self.value(value)
                for target in targets:
                    self.assign(target, taint)
            case ast.AnnAssign(target=target, value=value):
                self.assign(target, self.value(value))
            case ast.AugAssign(target=target, op=operator, value=value):
                self.assign(target, self.value(ast.BinOp(target, operator, value)))
            case ast.Return(value=value):
                self._returned |= self.value(value)
                return False
            case ast.Assert(test=test):
                self.assume(test, True)
            case ast.If(test=test, body=yes, orelse=no):
                return self._branches(
                    [ast.Assert(test), *yes], [ast.Assert(ast.UnaryOp(ast.Not(), test)), *no]
                )
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.With(items=items, body=body) | ast.AsyncWith(items=items, body=body):
                for item in items:
                    self.assign(item.optional_vars or ast.Name("_"), self.value(item.context_expr))
                self._block(body)  # It may swallow what its body raises.
            case ast.Try() | ast.TryStar():
                return self._try(node)
            case ast.Match(subject=subject, cases=cases):
                for part in (part for case in cases for part in ast.walk(case.pattern)):
                    if isinstance(part, ast.MatchAs | ast.MatchStar) and part.name:
                        self.variables[part.name] = marks.subscripted(self.value(subject))
                self._branches([], *(case.body for case in cases))
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                # It may be handed to a pool or a driver, and never be called here by name.
                self._inner[node.name] = node
                self._follow(node, [], {}, is_method=False)
            case ast.Continue() | ast.Break():
                self._loop_exits.append(dict(self.variables))
            case _:
                self.value(node)
        return not isinstance(node, ast.Raise | ast.Continue | ast.Break)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        outer, self._loop_exits = self._loop_exits, []
        for _ in range(2):  # The second pass sees what the first assigned.
            if isinstance(node, ast.While):
                self.value(node.test)
            else:
                self.assign(node.target, marks.iterated(self.value(node.iter)))
            self._branches(node.body, [])
            self._merge_branches([self.variables, *self._loop_exits])
        self._loop_exits = outer
        self._branches(node.orelse, [])

    def _try(self, node: ast.Try | ast.TryStar) -> bool:
        before = dict(self.variables)
        ends = [self.variables] if self._block([*node.body, *node.orelse]) else []
        self._merge_branches([before, self.variables])  # A handler may start from anywhere in the body.
        anywhere = self.variables
        if self._branches(*(handler.body for handler in node.handlers)):
            ends.append(self.variables)
        self._merge_branches(ends or [anywhere])
        return self._block(node.finalbody) and bool(ends)

    def _branches(self, *branches: Sequence[ast.stmt]) -> bool:
        before, ends = self.variables, []
        for branch in branches:
            self.variables = dict(before)
            if self._block(branch):
                ends.append(self.variables)
        self._merge_branches(ends or [before])
        return bool(ends)

    def _merge_branches(self, ends: list[Variables]) -> None:
        self.variables = {
            # A field that one branch has cleared still holds, in the other, what its owner does.
            name: marks.merged(end.get(name, end.get(name.rpartition(".")[0], CLEAN)) for end in ends)
            for name in set[str]().union(*ends)
        }
