"""Lists in a full Redis. Its jobs are copies of a few real ones, since running them all would take minutes."""

from datetime import UTC, datetime, timedelta

from benchmarks.wide.desk import timed
from benchmarks.wide.jobs import submit
from deskhand import Client
from deskhand.engine import keys
from deskhand.testing.scripted import call, plan

PAGE = 20
KINDS = {
    "done": (7, call("fetch_rows", size=100)),
    "approvals": (1, call("approved_echo", text="ada@example.com")),
    "hand_offs": (1, call("give_up")),
    "unsettled": (1, call("break_off")),
}
"""How many of each ten jobs, and the call that makes one."""

# ARGV: a job, its thread, the time of copy 0, first copy, last copy, step, then each index and the member in it.
_COPY = """
local job, thread = ARGV[1], ARGV[2]
local rows = {['dh:v2:job:' .. job] = true, ['dh:v2:thread:' .. thread] = true}
for key in pairs(rows) do rows[key] = redis.call('HGETALL', key) end
for n = tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6]) do
  local id, time = string.format('%020d', n), string.format('%d', ARGV[3] - 1000 * n)
  local function own(text)
    for _, old in ipairs({job, thread}) do
      if string.find(text, old, 1, true) then text = string.gsub(text, old, id) end
    end
    return text
  end
  for key, row in pairs(rows) do
    local copy = {}
    for i, text in ipairs(row) do copy[i] = row[i - 1] == 'created' and time or own(text) end
    redis.call('HSET', own(key), unpack(copy))
  end
  redis.call('RPUSH', 'dh:v2:thread:' .. id .. ':jobs', id)
  for i = 7, #ARGV, 2 do redis.call('ZADD', ARGV[i], time, own(ARGV[i + 1])) end
end
"""


def lists(desk):
    """pages of 20. Of ten jobs, one waits for approval, one is handed off and one has an unknown outcome"""
    now, filled, originals = datetime.now(UTC), 0, _originals(desk)
    with Client(desk.url, api_key=desk.key("--role", "staff")) as staff:
        for count in (10_000, 100_000):
            _copy(desk.redis.db, originals, now, filled, count)
            filled, early = count, now - timedelta(seconds=count - 100)
            for label, (method, options, length) in _pages(count, early).items():

                def read(client, method=method, options=options, length=length):
                    return len(getattr(client, method)(**{"limit": PAGE} | options)) == length

                yield f"{count:,}: {label}", desk.times(read, runs=3)
            for method in ("jobs", "approvals", "hand_offs", "unsettled"):

                def read_few(client, method=method, **roles):
                    return 0 < len(getattr(client, method)(limit=PAGE, **roles)) < PAGE

                direct = timed(lambda: read_few(desk.client, roles=["staff", "customer"]), runs=3)
                yield (
                    f"{count:,}: {method}, as staff who see few",
                    {"Redis": direct, "HTTP": timed(read_few, staff, runs=3)},
                )
    for command in ("jobs", "approvals", "unsettled"):
        yield f"{filled:,}: deskhand {command}", {"CLI": timed(desk.command, command, runs=1)}


def _pages(count, early):
    deep = {"offset": count // 10 - PAGE}
    return {
        "jobs": ("jobs", {}, PAGE),
        "jobs by status": ("jobs", {"status": "handed_off"}, PAGE),
        "jobs by a status that none has": ("jobs", {"status": "waiting"}, 0),
        "jobs by user": ("jobs", {"user": "done"}, PAGE),
        "jobs by tool": ("jobs", {"tool": "give_up"}, PAGE),
        "jobs by a user and a tool that never meet": ("jobs", {"user": "done", "tool": "give_up"}, 0),
        "jobs by period": ("jobs", {"since": early - timedelta(minutes=1), "until": early}, PAGE),
        "jobs, a deep page": ("jobs", {"before": f"{count - 100:020}"}, PAGE),
        **{
            f"{method}{label}": (method, options, length)
            for method in ("approvals", "hand_offs", "unsettled")
            for label, options, length in (
                ("", {}, PAGE),
                (", a deep page", deep, PAGE),
                (", a page of 1,000", {"limit": 1000}, 1000),
            )
        },
    }


def _originals(desk):
    """For each of ten places: a job, its thread, and where the indexes hold them. Staff may not see these."""
    db, found = desk.redis.db, []
    for kind, (share, made_by) in KINDS.items():
        submit(desk.client, plan(made_by, "Done."), "customer", user=f"{kind} 2", agent="wide").wait(60)
        job = submit(desk.client, plan(made_by, "Done."), user=kind)
        job.wait(60)
        ids = [job.id, keys.thread_id(kind, job.thread)]
        indexes = {*db.scan_iter(f"{keys.JOBS}*", 1000), keys.APPROVALS, keys.HAND_OFFS, keys.UNSETTLED}
        places = [
            (key, member) for key in indexes for id in ids for member, _ in db.zscan_iter(key, f"{id}*")
        ]
        found += [(ids, [word for place in places for word in place])] * share
    return found


def _copy(db, originals, now, start, stop, at_once=5000):
    for first in range(start, stop, at_once):
        for place, (ids, places) in enumerate(originals):
            numbers = (first + place, first + at_once - 1, len(originals))
            db.eval(_COPY, 0, *ids, int(now.timestamp() * 1000), *numbers, *places)
