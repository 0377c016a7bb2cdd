"""The files that were sent with a thread's messages. `lua/_uploads.lua` stores them.

Their bytes are kept among their job's files, so the archive, retention and `forget` treat both alike.
"""

import json
from collections.abc import Sequence
from hashlib import blake2b

from deskhand.codec import dumps
from deskhand.engine import keys
from deskhand.engine.archive.requests import ask
from deskhand.engine.connection import Flow
from deskhand.engine.record import prefixed
from deskhand.errors import NotFound
from deskhand.results import SentFile
from deskhand.uploads import Upload

FIELD = "uploads"
PREFIX = "upload/"
"""Of an upload's name among its job's files. No tool's file has a slash in its name."""


def as_arguments(files: Sequence[Upload]) -> list[str | bytes]:
    """Return the fields and values for `submit.lua`. By the digest, it tells when a key is used for other files."""
    listed = [
        [each.name, each.media_type, each.size, blake2b(each.content, digest_size=8).hexdigest()]
        for each in files
    ]
    arguments: list[str | bytes] = [FIELD, dumps(listed)] if files else []
    for number, each in enumerate(files):
        arguments += (f"{PREFIX}{number}", each.content)
    return arguments


def listed_in(job_id: str, listed: str | None) -> list[SentFile]:
    return [
        SentFile(f"{job_id}-{number}", name, media_type, size)
        for number, (name, media_type, size, _) in enumerate(json.loads(listed or "[]"))
    ]


def by_message(thread: dict[str, str], up_to: tuple[str, int] | None = None) -> list[tuple[str, SentFile]]:
    """Return the thread's files, oldest first, each with the job in whose turn it was sent.

    `up_to` is a job and when it was made, in ms. The files of later messages are then left out.
    """
    stored = {job: each.split(" ", 2) for job, each in prefixed(thread, f"{FIELD}:").items()}
    times = {job: int(micros) for job, (micros, _, _) in stored.items()}
    latest = times.get(up_to[0], 1000 * up_to[1] + 999) if up_to else float("inf")
    return [
        (stored[job][1], file)
        for job in sorted(times, key=times.__getitem__)
        if times[job] <= latest
        for file in listed_in(job, stored[job][2])
    ]


def content_of(file_id: str) -> Flow[bytes]:
    job_id, _, number = file_id.partition("-")
    (content,) = yield [("HGET", keys.files(job_id), PREFIX + number)]
    if content is None:
        content = yield from ask("file", job_id=job_id, name=PREFIX + number)
    if content is None:
        raise missing(file_id)
    return bytes(content)


def missing(file_id: str) -> NotFound:
    return NotFound(f"The thread has no file {file_id!r}; its messages list those that it has.")
