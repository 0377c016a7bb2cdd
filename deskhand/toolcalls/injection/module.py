"""A parsed source file: its functions, imports and constants."""

import ast
import io
import tokenize

from deskhand.toolcalls.injection.marks import CLEAN, CONNECTION, STATEMENT, Marks
from deskhand.toolcalls.injection.patterns import admits_only_a_word, matches_a_word
from deskhand.toolcalls.injection.sinks import CONNECTS, SQL

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
WAIVER = "# deskhand: safe"
_WORD_TESTS = ("isdigit", "isdecimal", "isnumeric", "isalpha", "isalnum", "isidentifier")


class Module:
    def __init__(self, source: str) -> None:
        tree = ast.parse(source)
        tokens = tokenize.generate_tokens(io.StringIO(source).readline) if WAIVER in source else ()
        self._waived = {
            each.start[0] for each in tokens if each.type == tokenize.COMMENT and WAIVER in each.string
        }
        self._assigned: dict[str, ast.expr] = {}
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
                case ast.ImportFrom(module=origin, names=names):
                    self._aliases |= {each.asname or each.name: f"{origin}.{each.name}" for each in names}
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    first = min(each.lineno for each in (node, *node.decorator_list))
                    self._starts[first, node.name] = node
                case ast.ClassDef():
                    methods = {f"self.{name}": each for name, each in _defined_in(node).items()}
                    self.siblings |= dict.fromkeys(methods.values(), methods)
                case ast.Lambda():
                    self._starts[node.lineno, "<lambda>"] = node
        for node in tree.body:
            if isinstance(node, ast.Assign):
                self._assigned |= dict.fromkeys(map(ast.unparse, node.targets), node.value)
        for name, value in self._assigned.items():
            if isinstance(value, ast.Constant):
                self.constants[name] = literal(value)
            elif isinstance(value, ast.Call) and CONNECTS.fullmatch(self.full_name(value.func)):
                self.constants[name] = CONNECTION

    def at(self, line: int, name: str) -> Function | None:
        return self._starts.get((line, name))

    def full_name(self, node: ast.expr) -> str:
        """Return a dotted name such as `os.system`, however it was imported."""
        match node:
            case ast.Name(id=name):
                return self._aliases.get(name, name)
            case ast.Attribute(value=owner, attr=name):
                return f"{self.full_name(owner)}.{name}"
            case ast.Call(func=inner) | ast.Await(value=inner) | ast.Subscript(value=inner):
                return f"{self.full_name(inner)}()"
        return "?"

    def is_waived(self, call: ast.Call) -> bool:
        # A formatter that wraps the call moves the comment to its last line.
        return not self._waived.isdisjoint((call.lineno, call.end_lineno))

    def word_tested(self, call: ast.Call) -> ast.expr | None:
        """Return the expression that must be a single word if this call is true."""
        if isinstance(call.func, ast.Attribute) and call.func.attr in _WORD_TESTS:
            return call.func.value
        match self._regex(call):
            case "fullmatch", [ast.Constant(str(pattern)), text, *_] if matches_a_word(pattern):
                return text
            # With a flag, the anchors may hold for one line only.
            case "match" | "search", [ast.Constant(str(pattern)), text] if admits_only_a_word(pattern):
                return text
        return None

    def finds_a_word(self, call: ast.Call) -> bool:
        match self._regex(call):
            case "fullmatch" | "match" | "search" | "findall", [ast.Constant(str(pattern)), *_]:
                return matches_a_word(pattern)
        return False

    def _regex(self, call: ast.Call) -> tuple[str, list[ast.expr]]:
        """`("match", [pattern, text, *flags])`, whether the pattern is given or was compiled in this file."""
        owner, _, method = self.full_name(call.func).rpartition(".")
        match self._assigned.get(owner):
            case ast.Call(func, [pattern, *flags], named) if self.full_name(func) == "re.compile":
                return method, [pattern, *call.args, *flags, *(each.value for each in named + call.keywords)]
        return method if owner == "re" else "", [*call.args, *(each.value for each in call.keywords)]


def _defined_in(scope: ast.Module | ast.ClassDef) -> dict[str, Function]:
    return {
        each.name: each for each in scope.body if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)
    }


def literal(node: ast.Constant | ast.JoinedStr) -> Marks:
    text = str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node).replace("\\n", " ")
    return STATEMENT if SQL.search(text) else CLEAN
