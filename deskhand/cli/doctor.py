"""`doctor`: is everything that the desk's promises rest on in order?"""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from deskhand import layout
from deskhand.errors import ConfigError, DeskhandError, Unavailable

if TYPE_CHECKING:
    from deskhand.engine.connection import Connection


def doctor(
    model: Annotated[
        bool, typer.Option("--model", help="Instead, make a real tool round trip with each configured model.")
    ] = False,
) -> None:
    """Check the project, the model's settings, the help articles, the database, Redis and the workers."""
    if not (_check_models() if model else _check_desk()):
        raise typer.Exit(1)


def _check_desk() -> bool:
    from deskhand.cli.articles_check import check_articles
    from deskhand.embedded import redis
    from deskhand.engine.address import redis_url
    from deskhand.engine.connection import Connection
    from deskhand.records import database

    with ExitStack() as stack:
        stack.enter_context(redis.running())
        connection = stack.enter_context(closing(Connection(redis_url(), retry_timeout=2)))
        passed = [
            _check("project", _project) and _check("model", _model) and _check("graphs", _graphs),
            _check("articles", check_articles),
            _check("database", database.describe),
            _check("redis", lambda: _redis(connection))
            and all(
                [
                    _check("storage", lambda: _storage(connection)),
                    _check("workers", lambda: _workers(connection)),
                ]
            ),
        ]
    return all(passed)


def _check_models() -> bool:
    import asyncio

    from deskhand.cli.articles_check import check_embeddings
    from deskhand.cli.model_check import model_checks
    from deskhand.project import load_project
    from deskhand.settings import settings

    logging.getLogger("deskhand.model").setLevel(logging.ERROR)  # The findings say the same.
    agents = list(load_project(layout.root()).agents.values())
    with asyncio.Runner() as runner:  # One loop, because chat models share their connections.
        passed = [_check(name, partial(runner.run, check)) for name, check in model_checks(agents)]
    if model := settings().embedding_model:
        passed.append(_check("meaning", partial(check_embeddings, model)))
    if not passed:
        raise ConfigError(
            "Only the offline model is in use; set DESKHAND_MODEL and OPENAI_API_KEY for a real one."
        )
    return all(passed)


def _check(name: str, test: Callable[[], str]) -> bool:
    from deskhand.cli.output import out, plain

    try:
        passed, finding = True, test()
    except DeskhandError as error:
        passed, finding = False, str(error)
    out.print(
        f"{'✓' if passed else '✗'} {name:<9}{plain(finding)}", style=None if passed else "red", soft_wrap=True
    )
    return passed


def _project() -> str:
    from deskhand.project import load_project

    project = load_project(layout.root())
    if faults := {str(remote.fault) for remote in project.remotes if remote.fault}:
        raise Unavailable(" ".join(sorted(faults)))
    return f"{layout.own() or 'built-in'}: {len(project.tools)} tools; agents {', '.join(project.agents) or 'none'}"


def _model() -> str:
    from deskhand.llm.model import OFFLINE, model_for
    from deskhand.project import load_project

    agents = load_project(layout.root()).agents.values()
    models = sorted({model_for(agent.options).name for agent in agents})
    if not models:
        return "none; the project has no agents"
    hint = (
        "set DESKHAND_MODEL and OPENAI_API_KEY for a real one"
        if OFFLINE in models
        else "configured, not called; `deskhand doctor --model` calls it"
    )
    return f"{', '.join(models)} ({hint})"


def _graphs() -> str:
    from deskhand.project.graphs import load_graphs

    return ", ".join(load_graphs(layout.root()))


def _redis(connection: "Connection") -> str:
    from deskhand.engine import fleet
    from deskhand.engine.address import is_embedded, shown

    info = connection.run(fleet.server_info())
    if [int(part) for part in info["redis_version"].split(".")[:2]] < [6, 2]:
        raise ConfigError(f"Redis {info['redis_version']} is too old; use 6.2 or later, or Valkey.")
    if info.get("cluster_enabled") == "1":
        raise ConfigError("Redis runs as a cluster; Deskhand needs a single server.")
    server = (
        f"Valkey {info['valkey_version']}" if "valkey_version" in info else f"Redis {info['redis_version']}"
    )
    return f"{server}, {'embedded' if is_embedded(connection.url) else shown(connection.url)}"


def _storage(connection: "Connection") -> str:
    from deskhand.engine import fleet

    info, sync = connection.run(fleet.server_info()), None
    with suppress(Unavailable):
        sync = connection.run(fleet.sync_policy())
    faults = []
    if info.get("maxmemory_policy") != "noeviction":
        faults.append("Redis may evict jobs; set `maxmemory-policy noeviction`.")
    if info.get("aof_enabled") != "1" or sync not in ("always", None):
        faults.append(
            "A crash of Redis may lose jobs and repeat writes; set `appendonly yes` and `appendfsync always`."
        )
    if faults:
        raise ConfigError(" ".join(faults))
    synced = "each write synced" if sync else "append-only, but it will not tell whether each write is synced"
    return f"{synced}, no eviction, {info['used_memory_human']} used"


def _workers(connection: "Connection") -> str:
    from deskhand.engine import fleet
    from deskhand.engine.address import is_embedded

    found = connection.run(fleet.survey())
    if is_embedded(connection.url) and not found.workers:
        return "none running; `ask` and `chat` start their own"
    if faults := found.faults():
        raise Unavailable(" ".join(faults))
    queues = [f"{queue.workers} on {name}, {queue.waiting} queued" for name, queue in found.queues.items()]
    return "; ".join([*queues, *found.warnings()])
