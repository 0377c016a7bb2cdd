"""Copying a live thread into the sandbox. Its state goes there, and none of its vault, jobs or files."""

from dataclasses import replace

from deskhand.devtools.live.dry_job import RECORDED
from deskhand.devtools.tracing import masked
from deskhand.engine import keys, thread_info
from deskhand.engine.archive.requests import read_thread
from deskhand.engine.connection import Flow
from deskhand.engine.quotas import NO_QUOTA
from deskhand.engine.record import encode_entry, pairs, prefixed
from deskhand.engine.scripts import Command
from deskhand.engine.thread_info import ThreadInfo
from deskhand.engine.vaults import FIELD, new_vault
from deskhand.nodes.placeholders import invented

_MOST_JOBS = 100


def read_copy(thread: ThreadInfo) -> Flow[tuple[list[Command], list[str]]]:
    """From the live desk. Return the commands that store the copy, and the placeholders that it may hold."""
    own, *parts = (keys.thread(thread.id, part) for part in ("", *keys.CHECKPOINT_PARTS))
    checkpoints, values, writes, subgraphs = parts
    reads: list[Command] = [
        ("HGETALL", own),
        ("LRANGE", checkpoints, 0, -1),
        ("LRANGE", values, 0, -1),
        ("HGETALL", writes),
        ("SMEMBERS", subgraphs),
    ]
    fields, *contents = yield from read_thread(thread.id, reads)
    stores = zip(("RPUSH", "RPUSH", "HSET", "SADD"), parts, contents, strict=True)
    commands: list[Command] = [(command, key, *content) for command, key, content in stores if content]

    row = pairs(fields)
    commands += [
        ("HSET", own, name, value)
        for name, value in row.items()
        if name.startswith(("graph", "state:", "memory:"))
    ]
    jobs = yield from thread_info.newest_jobs(thread.id, lambda job: True, _MOST_JOBS)
    calls = [
        encode_entry(replace(each, result=masked(each.result), sealed=None))
        for job in reversed(jobs)
        for each in job.entries.values()
        if each.finished
    ]
    commands.append(("HSET", own, f"memory:{RECORDED}", b"[%b]" % b",".join(calls)))
    return commands, list(prefixed(row, FIELD))


def store_copy(thread: ThreadInfo, commands: list[Command], placeholders: list[str]) -> Flow[None]:
    """Into the sandbox, under the same id. Each placeholder stands for a made-up value there."""
    vault, own = (yield from new_vault(thread.user)), keys.thread(thread.id)
    sealed = [
        ("HSET", own, FIELD + name, vault.seal(value.encode()))
        for name, value in invented(placeholders).items()
    ]
    metadata = thread.metadata | {"dry_run_copy": True}
    yield from thread_info.create(thread.user, thread.name, thread.roles, metadata, NO_QUOTA)
    yield [*commands, *sealed]
