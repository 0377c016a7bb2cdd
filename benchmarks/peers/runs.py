"""Taking the measures: in rounds at the recorded settings, or in a sweep that finds those settings."""

import json
import os
import signal
import sys
from contextlib import contextmanager, nullcontext
from itertools import groupby
from pathlib import Path

from benchmarks.peers.measures import CROWD_MODEL_SECONDS, DESKHAND_ONLY, MEASURES, warm_up
from benchmarks.peers.report import Report, number
from benchmarks.peers.systems import SYSTEMS

SETTINGS = Path(__file__).with_name("settings.json")
CORES = len(os.sched_getaffinity(0))
_SCORES = {
    "idle": lambda figures: -figures["ms"],
    "busy": lambda figures: figures["jobs/s"],
    "crowd": lambda figures: figures["jobs/s"],
}


async def compare(options):
    """Systems take turns within each round, so that a slow spell of the machine falls on all of them."""
    report, recorded = Report(options.systems), json.loads(SETTINGS.read_text())
    for round in range(1, options.rounds + 1):
        for system in options.systems:
            _note(f"Round {round} of {options.rounds}")
            wanted = [each for each in options.measures if system == "deskhand" or each not in DESKHAND_ONLY]

            def conditions(measure, system=system):
                own = recorded[system]
                return own.get(measure, own["idle"]) | options.set.get(system, {}), measure == "crowd"

            for (setting, _), measures in groupby(wanted, conditions):
                for measure, figures in (await _take(system, setting, list(measures), options)).items():
                    report.add(system, measure, figures)
    print("", *report.lines(), sep="\n")


async def sweep(options):
    recorded = json.loads(SETTINGS.read_text())
    for system in options.systems:
        for group in (("idle", "busy"), ("crowd",)):
            measures = [each for each in group if each in options.measures]
            candidates = SYSTEMS[system].candidates(CORES, "crowd" in group) if measures else []
            tried = [(setting, await _take(system, setting, measures, options)) for setting in candidates]
            for measure in measures:
                scores = [_SCORES[measure](figures[measure]) for _, figures in tried]
                recorded[system][measure] = candidates[scores.index(max(scores))]
                print(f"Best for {system}, {measure}: {_shown(recorded[system][measure])}")
            SETTINGS.write_text(json.dumps(recorded, indent=2) + "\n")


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
