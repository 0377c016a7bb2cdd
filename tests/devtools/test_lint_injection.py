"""A tool that would run its arguments as code is refused as it is declared. None of these is ever called."""

import runpy
import textwrap
from itertools import count

import pytest

from deskhand.errors import DeclarationError

MODULE = '''
import ast, asyncio, os, re, shlex, sqlite3, subprocess, sys
import subprocess as sp
from dataclasses import dataclass
from datetime import date
from os import system as run_it
from typing import Literal
from urllib.parse import unquote

import sqlalchemy as sa
from psycopg import sql as pg
from sqlalchemy import select, text as raw

from deskhand import Tool, ToolError, tool

COLUMNS = {{"name": "full_name"}}
WORD = re.compile("[a-z_]+")
LINES = re.compile("^[a-z]+$", re.MULTILINE)
shop = sqlite3.connect(":memory:")
shop.close()
FIND = "SELECT * FROM t WHERE name = '{{}}'"

@dataclass
class Page:
    size: int
    sort: str

@tool
async def find_row(word: str, words: list[str], n: int, side: Literal["asc"], day: date | None, page: Page):
    """Find a row."""
{body}

def run_sql(statement, *values):
    return db.execute(statement, values)

def bound(value):
    return "SELECT * FROM t WHERE a = ?", [value]

def pasted(value):
    return f"SELECT * FROM t WHERE a = {{value}}", []

def again(value):
    return again((value,))
'''
numbers = count()


def declare(source, tmp_path):
    path = tmp_path / f"module_{next(numbers)}.py"
    path.write_text(textwrap.dedent(source))
    return runpy.run_path(str(path))


def with_body(body):
    return MODULE.format(body=textwrap.indent(body, "    "))


REFUSED = {
    "a shell": [
        "if not word.isalpha():\n    raise ToolError('No.')\nos.system(word)",
        "list(map(os.system, words))",
        "os.system(word + '# deskhand: safe')",
        "os.system(word)  # deskhand: safe\nos.system(word)",
        "os.system(word)",
        "run_it('ls ' + word)",
        "os.popen('ls %s' % word).read()",
        "sp.run(f'ls {word}', shell=True)",
        "subprocess.check_output(args='ls {}'.format(word.strip()), shell=True)",
        "line = 'ls'\nline += ' ' + word\ncopy = line\nsubprocess.call(copy, shell=True)",
        "await asyncio.create_subprocess_shell(' '.join(['ls', *words]))",
        "await asyncio.to_thread(os.system, f'ls {word}')",
        "os.system('ls ' + os.path.join('/srv', word))",
        "[os.system(f'ls {each}') for each in words]",
        "def later():\n    os.system(word)\npool.submit(later)",
        "if os.system(word) == 0:\n    return 1",
        "if word != 'x':\n    os.system(word)",
        "try:\n    line = word\n    check()\nexcept OSError:\n    os.system(line)",
        "try:\n    return 1\nfinally:\n    os.system(word)",
        "match words:\n    case [first, *_]:\n        os.system(first)",
    ],
    "a command line": [
        "subprocess.run(['psql', '-c', word])",
        "subprocess.run(['mysql', '-h', 'db', '-e', f'SELECT {shlex.quote(word)}'])",
        "subprocess.run(['ssh', host, f'grep {word}'])",
        "subprocess.run(['ssh', '-p', '22', host, 'grep', word])",
        "subprocess.run(['bash', '-c', f'ls {word}'])",
        "subprocess.run(('sh', '-c', word))",
        "command = [sys.executable, '-c', word]\nsubprocess.run(command)",
        "subprocess.run(shlex.split(word))",
        "subprocess.run(words)",
        "await asyncio.create_subprocess_exec('sh', '-c', 'ls ' + word)",
    ],
    "`eval`": [
        "return eval(word)",
        "return {'sum': eval(f'1 + {word}', {'__builtins__': {}})}",
        "exec(compile(word, 'x', 'exec'))",
        "eval(shlex.quote(word))",
    ],
    "the text of an SQL": [
        "c = sqlite3.connect('x').cursor()\nc.execute(word)",
        "with engine.begin() as c:\n    c.execute(word)",
        "shop.execute(word)",
        "engine.execute(word)",
        "await conn.fetch(word)",
        "duckdb.sql(word)",
        "Order.objects.raw(word)",
        "db.execute(f'SELECT {unquote(word)}')",
        "db.execute(unquote(word))",
        "db.execute(f'SELECT {tidy(word)}')",
        "db.execute('SELECT ' + tidy(word))",
        "db.execute(FIND.format(tidy(word)))",
        "db.execute('SELECT ' + ','.join(map(tidy, words)))",
        "db.execute('SELECT ' + ','.join(map(str.strip, words)))",
        "db.execute(' '.join(map(lambda each: each, words)))",
        "m = re.search('ORD.*', word)\ndb.execute(f'SELECT {m.group(0)}')",
        "client.query(f'select a, b from t where a = {word}')",
        "if word.isdigit():\n    raise ToolError('No.')\ndb.execute(f'SELECT {word}')",
        "if word.isdigit() is None:\n    raise ToolError('No.')\ndb.execute(f'SELECT {word}')",
        "if word.strip(';') not in COLUMNS:\n    raise ToolError('No.')\ndb.execute(f'SELECT {word}')",
        "if not re.fullmatch('.+', word):\n    raise ToolError('No.')\ndb.execute(f'SELECT {word}')",
        "if not re.match('[a-z]+', word):\n    raise ToolError('No.')\ndb.execute(f'SELECT {word}')",
        "if not LINES.match(word):\n    raise ToolError('No.')\ndb.execute(f'SELECT {word}')",
        "db.execute(word)",
        "sqlite3.connect('x').cursor().execute(word)",
        "c.execute(f\"SELECT * FROM t WHERE a = '{word}'\")",
        "c.execute('SELECT * FROM t WHERE a = %s' % (word,))",
        "c.execute('SELECT * FROM t WHERE a = %(a)s' % {'a': word})",
        "c.execute(FIND.format(word))",
        "c.execute('SELECT * FROM t WHERE a = X'.replace('X', word))",
        "await c.fetch('SELECT * FROM t ORDER BY ' + page.sort)",
        "select(t).where(raw(f'a = {word}'))",
        "select(t).order_by(sa.text(word))",
        "pg.SQL(f'TRUNCATE {word}')",
        "q = 'SELECT * FROM t'\nif word:\n    q += f' WHERE a = {word}'\nc.execute(q, [])",
        "parts = []\nfor each in words:\n    parts.append(f'a = {each}')\ndb.execute(' OR '.join(parts))",
        "q = ''\nfor each in words:\n    if each:\n        q = each\n        break\ndb.execute(q)",
        "a = b = ''\nwhile n:\n    db.execute(a)\n    a = word",
        "run_sql(f'SELECT {word}')",
        "q, values = pasted(word)\nc.execute(q, values)",
        "for key, value in {'a': word}.items():\n    db.execute(f'SET {key} = {value}')",
        "if word not in COLUMNS:\n    print('odd')\ndb.execute(f'SELECT {word}')",
        "if n:\n    assert page.sort in COLUMNS\ndb.execute(f'SELECT {page.sort}')",
        "db.execute(f'SELECT {COLUMNS.get(word, word)}')",
    ],
}
ACCEPTED = [
    "db.execute(f'SELECT {date.fromisoformat(word)}')",
    "if word.lower() not in ('asc', 'desc'):\n    raise ToolError('No.')\ndb.execute(f'SELECT {word}')",
    "if not word.isdigit():\n    raise ToolError('No.')\ndb.execute(f'SELECT {word}')",
    "if not re.fullmatch(r'\\w+', word):\n    raise ToolError('No.')\ndb.execute(f'SELECT {word}')",
    "if re.match('^[a-z]+$', word) is None:\n    raise ToolError('No.')\ndb.execute(f'SELECT {word}')",
    "if not WORD.fullmatch(word):\n    raise ToolError('No.')\ndb.execute(f'SELECT {word}')",
    "m = re.search(r'ORD-\\d+', word)\ndb.execute(f'SELECT {m.group(0)}')",
    "db.execute(pg.SQL('SELECT {} FROM t').format(pg.SQL(',').join(map(pg.Identifier, words))))",
    "db.execute(f'USE {get_order(word).shard}')",
    "db.execute('SELECT ' + ','.join(map(COLUMNS.get, words)))",
    "index.query(f'Select the best answer from the FAQ for: {word}')",
    "search_engine.execute(word)\nsession.fetch(word)",
    "subprocess.run(['psql', '-d', word, '-c', 'SELECT 1'])",
    "subprocess.run(['ssh', '-p', '22', word, 'uptime'])",
    "subprocess.run(['ssh', host, f'grep {shlex.quote(word)}'])",
    "db.execute(word)  # deskhand: safe, the role only reads",
    "db.execute(\n    word\n)  # deskhand: safe",
    "run_sql(word)  # deskhand: safe",
    "name = escape(word)  # deskhand: safe\ndb.execute(f'SELECT {name}')",
    "subprocess.run(['ls', word])",
    "subprocess.run(('ls', word), shell=False)",
    "subprocess.run(['grep', '-c', word, *words])",
    "command = ['ls']\ncommand.append(word)\ncommand += words\nsubprocess.run(command)",
    "subprocess.run(['sh', '-c', 'ls \"$1\"', 'sh', word])",
    "subprocess.run('wc -l', shell=True, input=word)",
    "await asyncio.create_subprocess_exec('ls', word)",
    "os.system(f'ls {shlex.quote(word)}')",
    "os.system(f'sleep {n}')",
    "ast.literal_eval(word)",
    "eval('a + 1', {'a': word})",
    "db.execute('SELECT * FROM t WHERE a = ?', (word,))",
    "db.execute('SELECT * FROM t WHERE a LIKE %s', [f'%{word}%'])",
    "db.execute(raw('SELECT * FROM t WHERE a = :a'), {'a': word})",
    "db.execute(raw('SELECT * FROM t WHERE a = :a').bindparams(a=word))",
    "q = select(t).where(t.c.a == word, t.c.b.like(f'%{word}%'))\ndb.execute(q.filter_by(c=word))",
    "db.execute(t.insert().values(a=word))",
    "db.execute(t.update().where(t.c.a.in_(words)).values({'a': word}))",
    "db.execute(pg.SQL('SELECT {} FROM t').format(pg.Identifier(word)))",
    "db.execute(f\"SELECT * FROM t WHERE a IN ({','.join('?' for _ in words)})\", words)",
    "db.execute(f\"SELECT * FROM t WHERE a IN ({','.join('?' * len(words))})\", words)",
    "db.execute(f'SELECT * FROM t WHERE d = {day} ORDER BY a {side} LIMIT {n} OFFSET {page.size}')",
    "db.execute(f'SELECT * FROM t LIMIT {int(word)}')",
    "try:\n    word = int(word)\nexcept ValueError:\n    raise ToolError('No.')\ndb.execute(f'SELECT {word}')",
    "db.execute(f\"SELECT {COLUMNS[word]}, {COLUMNS.get(word, 'a')} FROM t\")",
    "if word not in COLUMNS:\n    raise ToolError('No.')\ndb.execute(f'SELECT {word} FROM t')",
    "for each in words:\n    if each not in COLUMNS:\n        continue\n    db.execute(f'SELECT {each}')",
    "column = word if word in COLUMNS else 'a'\ndb.execute(f'SELECT {column} FROM t')",
    "db.execute('SELECT * FROM t' + (' WHERE a = ?' if word else ''), [word])",
    "new = {'a': word}\ndb.execute('UPDATE t SET ' + ', '.join(f'{k} = ?' for k in new), new.values())",
    "q = 'SELECT 1'\nfor column, value in [('a', word)]:\n    q += f' AND {column} = ?'\ndb.execute(q)",
    "q, values = bound(word)\ndb.execute(q, values)",
    "db.execute(*bound(word))",
    "run_sql('SELECT * FROM t WHERE a = ?', word)",
    "q = word\nq = 'SELECT 1'\ndb.execute(q)",
    "row = db.execute('SELECT shard FROM t WHERE a = ?', [word]).fetchone()\ndb.execute(f'USE {row[0]}')",
    "workflow.execute(word)\nindex.query(f'about {word}')",
    "return f'Select a size from {word}'",
    "again(word)",
    "User.update(name=word)\ndb.execute(User.select())",
]


@pytest.mark.parametrize(("sink", "body"), [(sink, body) for sink, each in REFUSED.items() for body in each])
def test_an_argument_is_followed_into_the_sink(sink, body, tmp_path):
    with pytest.raises(DeclarationError, match=f"Tool 'find_row' passes '(words?|page)' to {sink}"):
        declare(with_body(body), tmp_path)


@pytest.mark.parametrize("body", ACCEPTED)
def test_bound_parameters_argument_lists_and_checked_values_pass(body, tmp_path):
    assert declare(with_body(body), tmp_path)["find_row"].name == "find_row"


def test_the_refusal_names_the_line_and_the_remedy(tmp_path):
    source = """\
    import os
    from deskhand import tool

    class Other:
        def _run(self): ...

    class Hosts:
        @tool
        def ping_host(self, host: str):
            "Ping a host."
            self.line = f"ping {host}"
            self._run()

        def _run(self):
            os.system(self.line)
    """
    with pytest.raises(
        DeclarationError,
        match=r"'host' to a shell on line 15\. Give `subprocess.run` a list.*`# deskhand: safe`",
    ):
        declare(source, tmp_path)


@pytest.mark.parametrize(
    "declaration",
    [
        "Tool(lambda a: eval(a), name='add_up', description='Add.', parameters={'a': {'type': 'string'}})",
        "Tool(lambda **all: eval(all['a']), name='add_up', description='Add.', parameters={'a': {}})",
        "Tool(lambda a: 1, name='add_up', description='Add.', parameters={'a': {}},\napproval=lambda a: eval(a))",
    ],
)
def test_every_way_to_declare_a_tool_is_checked(declaration, tmp_path):
    with pytest.raises(DeclarationError, match="to `eval`"):
        declare(f"from deskhand import Tool\n{declaration}", tmp_path)


def with_parameter(parameter, body):
    return f"""
    from typing import Annotated
    from pydantic import Field
    from deskhand import tool

    @tool(description="Find a row.")
    def find_row({parameter}):
        {body}
    """


@pytest.mark.parametrize("kind", ["{}", "{} | None", "list[{}]"])
@pytest.mark.parametrize("pattern", ["^[a-z0-9_-]+$", r"^ORD-\d{4}$", "^(asc|desc)$"])
def test_a_pattern_that_leaves_one_word_closes_an_argument(kind, pattern, tmp_path):
    hint = kind.format(f"Annotated[str, Field(pattern={pattern!r})]")
    assert declare(with_parameter(f"a: {hint}", "db.execute(f'SELECT {a}')"), tmp_path)["find_row"]


@pytest.mark.parametrize(
    "pattern", ["[a-z]+", "^[a-z]+", "^a|b$", "^.+$", "^[^;]+$", "^[A-z]+$", r"^[\w ]+$", r"^\S+$"]
)
def test_a_looser_pattern_does_not(pattern, tmp_path):
    source = with_parameter(f"a: Annotated[str, Field(pattern={pattern!r})]", "db.execute(f'SELECT {a}')")
    with pytest.raises(DeclarationError, match="text of an SQL"):
        declare(source, tmp_path)


def test_an_argument_called_sql_is_a_statement_whatever_runs_it(tmp_path):
    with pytest.raises(DeclarationError, match="text of an SQL"):
        declare(with_parameter("sql: str", "client.query(sql)"), tmp_path)


def test_a_given_schema_can_close_an_argument(tmp_path):
    source = (
        "add = Tool(lambda a: eval(a), name='add_up', description='Add.', parameters={'a': {'enum': ['1']}})"
    )
    assert declare(f"from deskhand import Tool\n{source}", tmp_path)["add"].name == "add_up"
