"""Taking the measures: in rounds at the recorded settings, or in a sweep that finds those settings."""

import json
import os
import signal
import sys
from contextlib import contextmanager, nullcontext
from itertools import groupby, product
from pathlib import Path

from benchmarks.peers.measures import CROWD_MODEL_SECONDS, DESKHAND_ONLY, MEASURES, warm_up
from benchmarks.peers.report import Report, number
from benchmarks.peers.systems import SYSTEMS

SETTINGS = Path(__file__).with_name("settings.json")
ROUNDS = 3
CORES = len(os.sched_getaffinity(0))
_SCORES = {
    "idle": lambda figures: -figures["ms"],
    "busy": lambda figures: figures["jobs/s"],
    "crowd": lambda figures: figures["jobs/s"],
}


async def compare(options):
    """Systems take turns within each round, so that a slow spell of the machine falls on all of them."""
    report, recorded = Report(options.systems), json.loads(SETTINGS.read_text())
    rounds = options.rounds or ROUNDS
    for round in range(1, rounds + 1):
        _note(f"Round {round} of {rounds}")
        for system in options.systems:
            wanted = [each for each in options.measures if system == "deskhand" or each not in DESKHAND_ONLY]
            if system == "aegra" and round > 1 and not options.rounds:
                # They take a minute a round, and no target rests on the slower peer's figures in them.
                wanted = [each for each in wanted if each not in ("thread", "crowd")]
            for setting, measures in _sittings(wanted, recorded[system], options.set.get(system, {})):
                for measure, figures in (await _take(system, setting, measures, options)).items():
                    report.add(system, measure, figures)
    print("", *report.lines(), sep="\n")


async def sweep(options):
    recorded = json.loads(SETTINGS.read_text())
    for system, group in product(options.systems, (("idle", "busy"), ("crowd",))):
        if not (measures := [each for each in group if each in options.measures]):
            continue
        candidates = SYSTEMS[system].candidates(CORES, "crowd" in group)
        rounds = [
            [await _take(system, setting, measures, options) for setting in candidates]
            for _ in range(options.rounds or 1)
        ]
        for measure in measures:
            # Other work on the machine only ever slows a round, so each setting is judged by its best.
            tried = (pair for taken in rounds for pair in zip(candidates, taken, strict=True))
            best, _ = max(tried, key=lambda pair, measure=measure: _SCORES[measure](pair[1][measure]))
            recorded[system][measure] = best
            _note(f"Best for {system}, {measure}: {_shown(best)}")
        SETTINGS.write_text(json.dumps(recorded, indent=2) + "\n")


def _sittings(measures, recorded, changes):
    """Measures with the same setting and model share one start. Those never swept run one job at a time."""

    def conditions(measure):
        return recorded.get(measure, recorded["idle"]) | changes, measure == "crowd"

    return [(setting, list(group)) for (setting, _), group in groupby(measures, conditions)]


async def _take(name, setting, measures, options):
    taken = {}
    async with SYSTEMS[name].running(setting, CROWD_MODEL_SECONDS * ("crowd" in measures)) as system:
        await warm_up(system)
        for measure in measures:
            with _profiled(system, options.profile) if options.profile else nullcontext():
                taken[measure] = await MEASURES[measure](system, options.seconds)
            system.processes.check()
            totals = (
                f"{number(value)} {figure}" for figure, value in taken[measure].items() if ":" not in figure
            )
            _note(f"  {name}, {measure} ({_shown(setting)}): {', '.join(totals)}")
    return taken


@contextmanager
def _profiled(system, file):
    worker = system.processes.parts["workers"][0]
    options = f"record --gil --nonblocking --format raw --rate 250 --subprocesses --pid {worker.pid}"
    spy = system.processes.spawn("py-spy", *options.split(), "--output", file.resolve())
    yield
    spy.send_signal(signal.SIGINT)
    spy.wait()


def _shown(setting):
    return " ".join(f"{name}={value}" for name, value in setting.items())


def _note(text):
    print(text, file=sys.stderr, flush=True)
