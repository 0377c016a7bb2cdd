"""The names of keys. `lua/_shared.lua` has the map of what each one holds."""

from deskhand.codec import digest

FORMAT_VERSION = 1

FORMAT = "dh:format"
SECRET = "dh:secret"
COUNTS = "dh:counts"
JOBS = "dh:jobs"
APPROVALS = "dh:approvals"
UNSETTLED = "dh:unsettled"
HAND_OFFS = "dh:hand_offs"
WORKERS = "dh:workers"
ROOM = "dh:room"
STATS = "dh:stats"
API_KEYS = "dh:keys"
CELERY_PREFIX = "dh:celery:"
JOB_QUEUE, TOOL_QUEUE = "jobs", "tools"


def thread_id(user: str, thread: str) -> str:
    """Threads are scoped to their user, and no name that either is given can reach another key."""
    return digest(user, thread)


def thread(thread_id: str, part: str = "") -> str:
    return f"dh:thread:{thread_id}:{part}" if part else f"dh:thread:{thread_id}"


def job(job_id: str) -> str:
    return f"dh:job:{job_id}"


def files(job_id: str) -> str:
    return f"dh:files:{job_id}"


def jobs_by(what: str, value: str) -> str:
    return f"{JOBS}:{what}:{value}"


def outbox(target: str) -> str:
    return f"dh:outbox:{target}"


def submit_key(*scope_and_key: str) -> str:
    return f"dh:key:{digest(*scope_and_key)}"


def user_id(user: str) -> str:
    return digest(user)


def threads_of(user: str) -> str:
    return f"dh:user:{user_id(user)}"


def api_keys_of(user: str) -> str:
    return f"{API_KEYS}:{user_id(user)}"


def closed(user: str) -> str:
    return f"dh:closed:{user_id(user)}"


def call_unit(call_id: str) -> str:
    return f"{TOOL_QUEUE}:{call_id}"
