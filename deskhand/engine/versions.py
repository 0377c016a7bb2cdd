"""What the workers have between them. During a deploy they differ, and none may overrule the others.

A version is a distinct description: of graphs, agents, tools and shared settings. Workers that are alike share one.
"""

import json
from dataclasses import dataclass, field
from typing import Any

from deskhand.codec import digest, dumps
from deskhand.engine import keys
from deskhand.engine.connection import Flow
from deskhand.engine.record import pairs
from deskhand.engine.scripts import script
from deskhand.errors import ConfigError

SHARED_SETTINGS = ("max_queue", "retention_days", "archive_seconds", "approval_hours")
_LIVE_SECONDS = 5
_RESTART_SECONDS = 600
"""How long work waits for a newer version that has no worker at the moment."""
_REMEMBERED_SECONDS = 3 * 86400
"""How long a version's webhooks and settings outlast its last worker."""


@dataclass(frozen=True)
class Description:
    graphs: dict[str, dict[str, Any]]
    abilities: list[str]
    """Such as `graph desk`, `agent analytics` and `tool request_refund`."""
    hooks: dict[str, list[str]]
    """The targets of each type of webhook."""
    settings: dict[str, float]
    """Those of the shared settings that were given."""
    queues: list[str]

    @property
    def id(self) -> str:
        return digest(vars(self))


@dataclass(frozen=True)
class _Version:
    description: Description
    joined: float
    unseen_for: float


@dataclass(frozen=True)
class Versions:
    joins: str = ""
    known: dict[str, _Version] = field(default_factory=dict)
    """Oldest first."""

    def in_service(self, queue: str | None = None) -> list[Description]:
        """Return those that have a worker, and newer ones whose workers may only be restarting."""
        known = [each for each in self.known.values() if not queue or queue in each.description.queues]
        live = [each for each in known if each.unseen_for < _LIVE_SECONDS]
        newest = max((each.joined for each in live), default=0)
        restarting = (each for each in known if each.joined > newest and each.unseen_for < _RESTART_SECONDS)
        return [each.description for each in (*live, *restarting)]

    def has_better(self, queue: str, needs: set[str], lacking: set[str]) -> bool:
        """Whether a version on the queue lacks less of what is needed. So work never goes round in a circle."""
        return any(needs.difference(each.abilities) < lacking for each in self.in_service(queue))

    def setting(self, name: str) -> float | None:
        """Return the largest that a worker in service was given, or else the one that was last given."""
        given = [each.settings[name] for each in self.in_service() if name in each.settings]
        earlier = [each for each in self._remembered() if name in each.description.settings]
        last = min(earlier, key=lambda each: each.unseen_for, default=None)
        return max(given) if given else last.description.settings[name] if last else None

    def publish(self, default_max_queue: int, default_retention_days: float) -> Flow[None]:
        graphs: dict[str, dict[str, Any]] = {}
        for name, graph in (pair for each in self.in_service() for pair in each.graphs.items()):
            agents = {**graphs.get(name, {}).get("agents", {}), **graph.get("agents", {})}
            graphs[name] = graph | ({"agents": agents} if "agents" in graph else {})
        hooks: dict[str, set[str]] = {"hooks": set()}
        for type, targets in (pair for each in self._remembered() for pair in each.description.hooks.items()):
            hooks.setdefault(f"hooks:{type}", set()).update(targets)
            hooks["hooks"].update(targets)
        fields = {name: " ".join(sorted(targets)) for name, targets in hooks.items()}
        fields["limit"] = str(int(self.setting("max_queue") or default_max_queue))
        fields["retention_days"] = str(self.setting("retention_days") or default_retention_days)
        forgotten = [id for id, each in self.known.items() if each.unseen_for >= _REMEMBERED_SECONDS]
        described = (part for name, graph in graphs.items() for part in (name, dumps(graph)))
        yield [script("announce", self.joins, dumps(fields), dumps(forgotten), *described)]

    def _remembered(self) -> list[_Version]:
        return [each for each in self.known.values() if each.unseen_for < _REMEMBERED_SECONDS]


def join(project: str, database: str, description: Description, *, adopts_if_idle: bool) -> Flow[None]:
    (reply,) = yield [
        script(
            "join",
            project,
            database,
            "if_idle" if adopts_if_idle else "",
            description.id,
            dumps(vars(description)),
        )
    ]
    if reply != b"ok":
        check = (
            "the folder and its deskhand.id"
            if reply == b"project"
            else "DESKHAND_DATABASE_URL and DESKHAND_HOME"
        )
        raise ConfigError(
            f"This Redis belongs to a desk with another {reply.decode()}; check {check}, or use another Redis. "
            "If the change is meant, stop the desk's workers and run `deskhand adopt`."
        )


def read() -> Flow[Versions]:
    (seconds, micros), joins, stored, joined, seen = yield [
        ("TIME",),
        ("HGET", keys.IDENTITY, "joins"),
        ("HGETALL", keys.VERSIONS),
        ("ZRANGE", f"{keys.VERSIONS}:joined", 0, -1, "WITHSCORES"),
        ("ZRANGE", f"{keys.VERSIONS}:seen", 0, -1, "WITHSCORES"),
    ]
    now, descriptions, last_seen = int(seconds) + int(micros) / 1e6, pairs(stored), pairs(seen)
    known = {
        id: _Version(
            Description(**json.loads(descriptions[id])), float(at), now - float(last_seen[id]) / 1000
        )
        for id, at in pairs(joined).items()
        if id in descriptions and id in last_seen
    }
    return Versions((joins or b"").decode(), known)


def check_database(database: str) -> Flow[None]:
    """For a process that is no worker, before it reads the history."""
    (desks,) = yield [("HGET", keys.IDENTITY, "database")]
    if desks and desks.decode() != database:
        raise ConfigError(
            "The desk's history is in another database than this one; set DESKHAND_DATABASE_URL as its workers have it."
        )


def disown() -> Flow[None]:
    """Let the next worker's project and database be the desk's."""
    yield [("DEL", keys.IDENTITY, keys.VERSIONS, f"{keys.VERSIONS}:joined", f"{keys.VERSIONS}:seen")]
