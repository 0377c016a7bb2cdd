"""The sinks (calls that run text as code), and how other calls propagate taint."""

import ast
import re
from collections.abc import Iterator, Sequence

from deskhand.toolcalls.injection import marks
from deskhand.toolcalls.injection.marks import CLEAN, CONNECTION, STATEMENT, Danger, Marks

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
SINK_WORDS = re.compile(
    r"(?i)subprocess|system|popen|exec|eval|sql|select|insert|update|delete|table|fetch|raw"
)
"""A file with none of these has no sink, and is not parsed."""
# Prose, as in "Select the best answer from the FAQ", has two bare words where SQL has a column.
_PROSE = r"\s+(?!(?:distinct|all|top|case|not)\b)[a-z]+\s+(?!(?:as|from)\b)[a-z]"
SQL = re.compile(
    rf"(?is)\b(?:(?:(?-i:SELECT)|select(?!{_PROSE}))\s.{{1,2000}}\sfrom(?!\sthe\s)"
    r"|insert\s+into|update\s.{1,200}\sset|delete\s+from|(?:drop|create|alter)\s+table)\b"
)

_DATABASE = r"(?i:.*(\b|_)(cur|cursor|con|conn|connect\w*|db|database|session|pool|\w*sql\w*)\b.*)"
_ENGINE = r"(?i:(.*\.)?_?((db|pg|get)_)?engine\b.*)"
CONNECTS = re.compile(
    rf"(.*\.)?(connect|cursor|create_(async_)?engine)|({_DATABASE}|{_ENGINE})\.(begin|acquire|connection)"
)
_SINKS: dict[str, Danger] = {
    r"os\.(system|popen)|subprocess\.get(status)?output|asyncio\..*_shell|.*\.exec_command": "shell",
    r"(builtins\.)?(eval|exec)|pandas\.eval": "eval",
    r"sql(alchemy|model)\.(.*\.)?(text|literal_column)|psycopg2?\.sql\.SQL": "sql",
    r".*\.(executescript|executemany|exec_driver_sql|read_sql|read_sql_query|RawSQL|sql|objects\b.*\.raw)": "sql",
    # Many things have an `execute`, so without SQL in sight only the name says that this is a database.
    rf"({_DATABASE}|{_ENGINE})\.execute|duckdb\.(execute|query)": "sql",
    r"(.*[._])?(con|conn|connection|pool)(\(\))?\.fetch(row|val|_all|_one)?": "sql",
}
_TAKES_SQL = re.compile(r"(.*\.)?(execute\w*|exec|fetch\w*|query|raw|sql|scalars?|prepare)")
_PROCESS = re.compile(r"subprocess\.(run|call|check_call|check_output|Popen)")
_FIRST_ARGUMENT_NAMES = ("args", "cmd", "command", "sql", "query", "statement", "text", "operation")
_INTERPRETER = re.compile(r"\b((ba|z|da|k)?sh|python[\d.]*|sys\.executable|node|perl|ruby)'?$")
_SQL_CLIENT = re.compile(r"\b(psql|mysql|mariadb|duckdb|sqlite3)'$")
_SSH_OPTION_WITH_VALUE = re.compile(r"'-\w*[BbcDEeFIiJLlmOoPpQRSWw]'")

_NOT_TEXT = re.compile(
    r"int|float|bool|len|round|range|hash|decimal\.Decimal|uuid\.UUID|datetime\.\w+(\.fromiso\w+|\.strptime)?"
)
_QUOTES_SQL = re.compile(r"(.*\.)?(Identifier|Literal|Placeholder|quote_ident\w*|quote_name)")
_KEEPS_ITEMS = {"list", "tuple", "set", "sorted", "reversed", "next", "iter", "filter", "map"}
_KEEPS_TEXT = re.compile(
    r"str(\.\w+)?|repr|format|compile|(.*\.)?(format|format_map|replace|substitute|safe_substitute)"
    r"|textwrap\..*|inspect\.cleandoc|json\..*|re\.sub|shlex\.split|string\.Template"
    r"|urllib\.parse\..*|pathlib\.\w*Path|base64\..*decode|html\.unescape"
)


def sink(
    name: str, call: ast.Call, given: Sequence[Marks], named: dict[str, Marks]
) -> tuple[Danger, Marks] | None:
    """If this call is a sink, return its kind and the taint of its first argument."""
    first = given[0] if given else marks.merged(named.get(key, CLEAN) for key in _FIRST_ARGUMENT_NAMES)
    if call.args and isinstance(call.args[0], ast.Starred):
        first = marks.subscripted(first, 0)
    if _PROCESS.fullmatch(name):
        shell = next((each.value for each in call.keywords if each.arg == "shell"), ast.Constant(False))
        return "program" if isinstance(shell, ast.Constant) and not shell.value else "shell", first
    if name == "asyncio.create_subprocess_exec":
        return "program", command_line(call.args, given)
    for pattern, danger in _SINKS.items():
        if re.fullmatch(pattern, name):
            return danger, first
    return ("sql", first) if first >= STATEMENT and _TAKES_SQL.fullmatch(name) else None


def command_line(words: Sequence[ast.expr], taint: Sequence[Marks]) -> Marks:
    """Return the taint of a list. As a command it runs the first item, and any that the program takes as code."""
    scripts = (
        mark._replace(danger="program")
        for index, dangers in _scripts([ast.unparse(each) for each in words])
        for mark in taint[index]
        if mark.danger in dangers
    )
    return marks.joined(taint) | frozenset(scripts)


def _scripts(words: Sequence[str]) -> Iterator[tuple[int, tuple[Danger, ...]]]:
    for index, flag in enumerate(words[1:-1], start=1):
        if re.fullmatch(r"'(-l?c|-e)'", flag) and _INTERPRETER.search(words[index - 1]):
            yield index + 1, ("shell",)
        if re.fullmatch(r"'(-c|-e|--command|--execute)'", flag) and _SQL_CLIENT.search(words[0]):
            yield index + 1, ("sql", "derived")
    if words and re.search(r"['/]ssh'$", words[0]):
        # ssh joins all that follows the host, and gives it to a shell there.
        plain = [
            index
            for index, word in enumerate(words[1:], start=1)
            if not (word.startswith(("'-", "f'-")) or _SSH_OPTION_WITH_VALUE.fullmatch(words[index - 1]))
        ]
        if plain:
            yield from ((index, ("shell",)) for index in range(plain[0] + 1, len(words)))


def result(name: str, owner: Marks, given: Sequence[Marks], named: dict[str, Marks]) -> Marks:
    """Return the taint of a call whose source is not available. `owner` is the object of a method call."""
    everything, method = marks.merged([*given, *named.values()]), name.rpartition(".")[2]
    if _NOT_TEXT.fullmatch(name):
        return CLEAN
    if CONNECTS.fullmatch(name):
        return CONNECTION
    if _QUOTES_SQL.fullmatch(name):
        return marks.as_word(everything)
    if name in ("shlex.quote", "shlex.join"):
        return marks.without(everything, "shell")
    if name in _KEEPS_ITEMS:
        return marks.iterated(everything)
    if name == "dict":
        return marks.merged([*given, *(marks.nested_under(key, taint) for key, taint in named.items())])
    if name in ("zip", "enumerate"):
        places = enumerate(given, start=1 if name == "enumerate" else 0)
        return marks.merged(marks.nested_under(place, marks.iterated(taint)) for place, taint in places)
    if _KEEPS_TEXT.fullmatch(name):
        return marks.as_text(marks.joined([owner, everything]) if owner else everything)
    match method:
        case "join" if len(given) == 1:
            return marks.as_text(owner | marks.iterated(everything))
        case "get" | "pop":  # The key only chooses among the author's values.
            return marks.merged([marks.subscripted(owner), *given[1:]])
        case "keys":
            return marks.iterated(owner)
        case "values" if not everything:
            return marks.subscripted(owner)
        case "items":
            return marks.items(owner)
    # Query builders bind what they are given. Nothing does that for a shell or for `eval`.
    passed = marks.as_text(marks.without(everything, "program", "statement", "connection"))
    return owner | marks.reclassified(passed, "sql", "derived")
