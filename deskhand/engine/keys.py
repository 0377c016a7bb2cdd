"""The names of keys. `lua/_shared.lua` has the map of what each one holds."""

import re

from deskhand.codec import digest

FORMAT_VERSION = 2
PREFIX = "dh:v2:"

SECRET = f"{PREFIX}secret"
COUNTS = f"{PREFIX}counts"
JOBS = f"{PREFIX}jobs"
APPROVALS = f"{PREFIX}approvals"
UNSETTLED = f"{PREFIX}unsettled"
UNSAVED = f"{PREFIX}unsaved"
ARCHIVING_FAILS = f"{PREFIX}archive:fails"
LEAVING = f"{PREFIX}leaving"
HAND_OFFS = f"{PREFIX}hand_offs"
WORKERS = f"{PREFIX}workers"
ROOM = f"{PREFIX}room"
STATS = f"{PREFIX}stats"
API_KEYS = f"{PREFIX}keys"
CELERY_PREFIX = f"{PREFIX}celery:"
ASSISTANTS = f"{PREFIX}assistants"
SCHEDULES = f"{PREFIX}schedules"
GRAPHS = f"{PREFIX}graphs"
IDENTITY = f"{PREFIX}identity"
VERSIONS = f"{PREFIX}versions"
DROPPED = f"{PREFIX}dropped"
UPGRADING = f"{PREFIX}upgrading"
CHECKPOINT_PARTS = ("checkpoints", "values", "writes", "subgraphs")
NO_GRAPH = "?"
"""The graph of a thread that has had no job yet."""
JOB_QUEUE, TOOL_QUEUE = "jobs", "tools"


def thread_id(user: str, thread: str) -> str:
    """Threads are scoped to their user, and no name that either is given can reach another key."""
    return digest(user, thread)


def thread(thread_id: str, part: str = "") -> str:
    return f"{PREFIX}thread:{thread_id}:{part}" if part else f"{PREFIX}thread:{thread_id}"


def job(job_id: str) -> str:
    return f"{PREFIX}job:{job_id}"


def is_job_id(text: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{20}", text))


def files(job_id: str) -> str:
    return f"{PREFIX}files:{job_id}"


def jobs_by(what: str, value: str) -> str:
    return f"{JOBS}:{what}:{value}"


def outbox(target: str) -> str:
    return f"{PREFIX}outbox:{target}"


def submit_key(*scope_and_key: str) -> str:
    return f"{PREFIX}key:{digest(*scope_and_key)}"


def digest_in(submit_key: str) -> str:
    return submit_key.rpartition(":")[2]


def user_id(user: str) -> str:
    return digest(user)


def threads_of(user: str) -> str:
    return f"{PREFIX}user:{user_id(user)}"


def api_keys_of(user: str) -> str:
    return f"{API_KEYS}:{user_id(user)}"


def assistant_versions(assistant_id: str) -> str:
    return f"{ASSISTANTS}:{assistant_id}"


def schedule(schedule_id: str) -> str:
    return f"{PREFIX}schedule:{schedule_id}"


def schedules_of(user: str) -> str:
    return f"{SCHEDULES}:user:{user_id(user)}"


def schedules_of_key(digest: str) -> str:
    return f"{SCHEDULES}:key:{digest}"


def merged(guest: str) -> str:
    return f"{PREFIX}merged:{user_id(guest)}"


def guests_of(user: str) -> str:
    return f"{PREFIX}guests:{user_id(user)}"


def closed(user: str) -> str:
    return f"{PREFIX}closed:{user_id(user)}"


def call_unit(call_id: str) -> str:
    return f"{TOOL_QUEUE}:{call_id}"
