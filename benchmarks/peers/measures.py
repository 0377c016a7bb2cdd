"""The measures. Each returns its figures by name; a part of a figure is named `figure: part`."""

import asyncio
import sys
import time
from statistics import median
from uuid import uuid4

BUSY_IN_FLIGHT = 64
CROWD_IN_FLIGHT = 1000
CROWD_MODEL_SECONDS = 0.5
TURNS = 100
_SAMPLES = 30
_APART = ("model", "driver")


async def busy(system, seconds):
    """Jobs a second and CPU a job, with an instant model."""
    await _keep_in_flight(system, BUSY_IN_FLIGHT, 1)  # Pools grow to their size.
    return await _under_load(system, BUSY_IN_FLIGHT, seconds)


async def crowd(system, seconds):
    """Jobs a second and peak memory, with a 500 ms model and 1,000 in flight."""
    samples = []

    async def sample():
        while True:
            await asyncio.sleep(1)
            samples.append(system.processes.memory_bytes())
            del samples[-1]["model"]

    sampling = asyncio.create_task(sample())
    figures = await _under_load(system, CROWD_IN_FLIGHT, seconds)
    sampling.cancel()
    return figures | _with_parts("peak MB", max(samples, key=lambda each: sum(each.values())), 1e-6)


async def idle(system, _):
    """Submit to answer, one job at a time."""
    before = system.redis.traffic()
    seconds = [await _after_a_rest(system) for _ in range(_SAMPLES)]
    return {"ms": 1000 * median(seconds)} | _traffic(system, before, _SAMPLES)


async def thread(system, _):
    """Time and stored bytes at turn 100 of a thread."""

    def stored():
        return {name: store.stored_bytes() for name, store in system.stores.items()}

    before, id = stored(), str(uuid4())
    seconds = [await system.time_job(id, turn) for turn in range(1, TURNS + 1)]
    return {"ms": 1000 * median(seconds[-5:])} | _with_parts("stored MB", _since(before, stored()), 1e-6)


async def handover(system, _):
    """What it adds to a job that one of its tools is `slow`."""
    added = [await _after_a_rest(system, "claim") - await _after_a_rest(system) for _ in range(_SAMPLES)]
    return {"added ms": 1000 * median(added)}


async def startup(system, _):
    """A new process that imports the client, and one that prints the help."""

    def timed(*arguments):
        started = time.perf_counter()
        system.processes.run(sys.executable, *arguments)
        return time.perf_counter() - started

    commands = {"import s": ("-c", "from deskhand import Client"), "help s": ("-m", "deskhand", "--help")}
    return {name: median(timed(*command) for _ in range(3)) for name, command in commands.items()}


MEASURES = {each.__name__: each for each in (idle, handover, thread, startup, busy, crowd)}
DESKHAND_ONLY = ("handover", "startup")


async def warm_up(system):
    """A process's first jobs pay for imports and connections."""
    await _keep_in_flight(system, 16, 1)


async def _after_a_rest(system, kind="ticket"):
    await asyncio.sleep(0.01)  # So that the last job's tidying up is not charged to this one.
    return await system.time_job(kind=kind)


async def _under_load(system, in_flight, seconds):
    """From the first submit to the last answer, so that no job is counted in part."""
    traffic, cpu, started = system.redis.traffic(), system.processes.cpu_seconds(), time.perf_counter()
    jobs = await _keep_in_flight(system, in_flight, seconds)
    rate = jobs / (time.perf_counter() - started)
    cpu = _since(cpu, system.processes.cpu_seconds())
    apart = {f"CPU ms, not counted: {part}": 1000 * cpu.pop(part) / jobs for part in _APART}
    counted = _with_parts("CPU ms a job", cpu, 1000 / jobs)
    return {"jobs/s": rate} | counted | apart | _traffic(system, traffic, jobs)


async def _keep_in_flight(system, in_flight, seconds):
    """Replace each answered job with a new one for so long, then let them all end. Returns how many ran."""
    deadline = time.monotonic() + seconds

    async def caller():
        jobs = 0
        while not jobs or time.monotonic() < deadline:
            await system.time_job()
            jobs += 1
        return jobs

    async with asyncio.TaskGroup() as group:
        callers = [group.create_task(caller()) for _ in range(in_flight)]
    return sum(each.result() for each in callers)


def _traffic(system, before, jobs):
    return {f"Redis, a job: {name}": n / jobs for name, n in _since(before, system.redis.traffic()).items()}


def _since(before, after):
    return {name: after[name] - before[name] for name in after}


def _with_parts(figure, parts, scale):
    named = {f"{figure}: {part}": amount * scale for part, amount in parts.items()}
    return {figure: sum(named.values())} | named
