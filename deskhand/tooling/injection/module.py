"""A file of source: its functions, and what its names stand for."""

import ast

from deskhand.tooling.injection.marks import CLEAN, STATEMENT, Marks
from deskhand.tooling.injection.sinks import SQL

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Module:
    def __init__(self, tree: ast.Module) -> None:
        self.functions = _defined_in(tree)
        self.siblings: dict[Function, dict[str, Function]] = {}
        """For each method, those of its class, as `self.name`."""
        self.constants: dict[str, Marks] = {}
        self._aliases: dict[str, str] = {}
        self._starts: dict[tuple[int, str], Function] = {}
        for node in ast.walk(tree):
            match node:
                case ast.Import(names=names):
                    self._aliases |= {each.asname: each.name for each in names if each.asname}
                case ast.ImportFrom(module=source, names=names):
                    self._aliases |= {each.asname or each.name: f"{source}.{each.name}" for each in names}
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    first = min(each.lineno for each in (node, *node.decorator_list))
                    self._starts[first, node.name] = node
                case ast.ClassDef():
                    methods = {f"self.{name}": each for name, each in _defined_in(node).items()}
                    self.siblings |= dict.fromkeys(methods.values(), methods)
                case ast.Lambda():
                    self._starts[node.lineno, "<lambda>"] = node
        for node in tree.body:
            if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant):
                self.constants |= dict.fromkeys(map(ast.unparse, node.targets), literal(node.value))

    def at(self, line: int, name: str) -> Function | None:
        return self._starts.get((line, name))

    def full_name(self, node: ast.expr) -> str:
        """`os.system`, however it was imported."""
        match node:
            case ast.Name(id=name):
                return self._aliases.get(name, name)
            case ast.Attribute(value=owner, attr=name):
                return f"{self.full_name(owner)}.{name}"
            case ast.Call(func=inner) | ast.Await(value=inner) | ast.Subscript(value=inner):
                return f"{self.full_name(inner)}()"
        return "?"


def _defined_in(scope: ast.Module | ast.ClassDef) -> dict[str, Function]:
    return {
        each.name: each for each in scope.body if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)
    }


def literal(node: ast.Constant | ast.JoinedStr) -> Marks:
    text = str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node).replace("\\n", " ")
    return STATEMENT if SQL.search(text) else CLEAN
