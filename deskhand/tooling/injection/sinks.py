"""The calls that run text as code, and what other calls do to the text that they are given."""

import ast
import re
from collections.abc import Iterator, Sequence

from deskhand.tooling.injection import marks
from deskhand.tooling.injection.marks import CLEAN, STATEMENT, Danger, Marks

REMEDIES: dict[Danger, tuple[str, str]] = {
    "shell": ("a shell", 'Give `subprocess.run` a list, as in `["ping", host]`, and no `shell=True`.'),
    "program": ("a command line, as the code to run,", "Name the program yourself, and pass it a list."),
    "eval": (
        "`eval` or `exec`",
        "Parse it with `ast.literal_eval` or `json.loads`, or look it up in a dict.",
    ),
    "sql": (
        "the text of an SQL statement",
        'Bind it, as in `execute("… WHERE id = :id", {"id": id})`, or make it a `Literal` of the choices.',
    ),
}
MENTION = re.compile(r"(?i)subprocess|system|popen|exec|eval|sql|select|insert|update|delete|table")
"""A file with none of these has no sink, and is not parsed."""
SQL = re.compile(
    r"(?is)\b(?:select\s.{1,2000}\sfrom|insert\s+into|update\s.{1,200}\sset|delete\s+from|(?:drop|create|alter)\s+table)\b"
)

_DATABASE = r"(?i:.*(\b|_)(cur|cursor|con|conn|connect\w*|db|database|session|pool|\w*sql\w*)\b.*)"
_BY_NAME: dict[str, Danger] = {
    r"os\.(system|popen)|subprocess\.get(status)?output|asyncio\..*_shell|.*\.exec_command": "shell",
    r"(builtins\.)?(eval|exec)": "eval",
    r"sql(alchemy|model)\.(.*\.)?(text|literal_column)|psycopg2?\.sql\.SQL": "sql",
    r".*\.(executescript|executemany|exec_driver_sql|read_sql|read_sql_query|RawSQL)": "sql",
    # Many things have an `execute`, so without SQL in sight only the name says that this is a database.
    rf"{_DATABASE}\.execute": "sql",
}
_TAKES_SQL = re.compile(r"(.*\.)?(execute\w*|exec|fetch\w*|query|raw|sql|scalars?|prepare)")
_PROCESS = re.compile(r"subprocess\.(run|call|check_call|check_output|Popen)")
_FIRST = ("args", "cmd", "command", "sql", "query", "statement", "text", "operation")
_INTERPRETER = re.compile(r"\b((ba|z|da|k)?sh|python[\d.]*|sys\.executable|node|perl|ruby)'?$")

_NOT_TEXT = {"int", "float", "bool", "len", "round", "range", "hash", "decimal.Decimal", "uuid.UUID"}
_KEEPS_ITEMS = {"list", "tuple", "set", "sorted", "reversed", "next", "iter", "filter", "map"}
_KEEPS_TEXT = re.compile(
    r"str|repr|format|compile|(.*\.)?(format|format_map|replace|substitute|safe_substitute)"
    r"|textwrap\..*|inspect\.cleandoc|json\..*|re\.sub|shlex\.split|string\.Template"
)


def sink(
    name: str, call: ast.Call, given: Sequence[Marks], named: dict[str, Marks]
) -> tuple[Danger, Marks] | None:
    """How this call would run its first argument, and what that holds."""
    first = given[0] if given else marks.merged(named.get(key, CLEAN) for key in _FIRST)
    if call.args and isinstance(call.args[0], ast.Starred):
        first = marks.picked(first, 0)
    if _PROCESS.fullmatch(name):
        shell = next((each.value for each in call.keywords if each.arg == "shell"), ast.Constant(False))
        return "program" if isinstance(shell, ast.Constant) and not shell.value else "shell", first
    if name == "asyncio.create_subprocess_exec":
        return "program", command_line(call.args, given)
    for pattern, danger in _BY_NAME.items():
        if re.fullmatch(pattern, name):
            return danger, first
    return ("sql", first) if first >= STATEMENT and _TAKES_SQL.fullmatch(name) else None


def command_line(words: Sequence[ast.expr], held: Sequence[Marks]) -> Marks:
    """A list's items. As a command, it runs the first, and also what follows `sh -c`."""
    return marks.joined(held) | marks.merged(_scripts(words, held))


def _scripts(words: Sequence[ast.expr], held: Sequence[Marks]) -> Iterator[Marks]:
    for index, flag in enumerate(words[1:-1], start=1):
        runs_next = isinstance(flag, ast.Constant) and re.fullmatch(r"-l?c|-e", str(flag.value))
        if runs_next and _INTERPRETER.search(ast.unparse(words[index - 1])):
            yield frozenset(
                each._replace(danger="program") for each in held[index + 1] if each.danger == "shell"
            )


def result(name: str, owner: Marks, given: Sequence[Marks], named: dict[str, Marks]) -> Marks:
    """What comes back from a function whose source is not at hand. `owner` is what a method is called on."""
    everything, method = marks.merged([*given, *named.values()]), name.rpartition(".")[2]
    if name in _NOT_TEXT:
        return CLEAN
    if name in ("shlex.quote", "shlex.join"):
        return marks.without(everything, "shell")
    if name in _KEEPS_ITEMS:
        return marks.iterated(everything)
    if name == "dict":
        return marks.merged([*given, *(marks.under(key, held) for key, held in named.items())])
    if name in ("zip", "enumerate"):
        places = enumerate(given, start=name == "enumerate")
        return marks.merged(marks.under(place, marks.iterated(held)) for place, held in places)
    if _KEEPS_TEXT.fullmatch(name):
        return marks.as_text(marks.joined([owner, everything]) if owner else everything)
    match method:
        case "join" if len(given) == 1:
            return marks.as_text(owner | marks.iterated(everything))
        case "get" | "pop":  # The key only chooses among the author's values.
            return marks.merged([marks.picked(owner), *given[1:]])
        case "keys":
            return marks.iterated(owner)
        case "values" if not everything:
            return marks.picked(owner)
        case "items":
            return marks.items(owner)
    # Query builders bind what they are given. Nothing does that for a shell or for `eval`.
    return owner | marks.as_text(marks.without(everything, "sql", "program", "statement"))
