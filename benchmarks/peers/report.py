"""The figures of all rounds, and how they stand against the targets."""

import operator
from collections import defaultdict
from statistics import median

from benchmarks.peers.measures import MEASURES

_HOLDS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}
_BEST = "the best peer"
# Measure, figure, relation, bound, and whose figure the bound is a multiple of.
_TARGETS = [
    ("busy", "jobs/s", "at least", 2, _BEST),
    ("busy", "jobs/s", "at least", 5, "aegra"),
    ("busy", "CPU ms a job", "at most", 1 / 2, _BEST),
    ("crowd", "jobs/s", "at least", 2.5, _BEST),
    ("crowd", "peak MB", "at most", 1, _BEST),
    ("idle", "ms", "under", 1, _BEST),
    ("thread", "ms", "at most", 1 / 3, _BEST),
    ("thread", "stored MB", "at most", 1 / 5, _BEST),
    ("handover", "added ms", "under", 30, None),
    ("startup", "import s", "under", 0.4, None),
    ("startup", "help s", "under", 0.4, None),
]


class Report:
    def __init__(self, systems):
        self._systems = systems
        self._rounds = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))

    def add(self, system, measure, figures):
        for figure, value in figures.items():
            self._rounds[measure][figure][system].append(value)

    def lines(self, targets=_TARGETS):
        yield _row("Median (least-most) of the rounds", self._systems)
        for measure, figures in self._rounds.items():
            yield f"\n{measure}: {MEASURES[measure].__doc__}"
            wholes = [figure.partition(":")[0] for figure in figures]
            for figure in sorted(figures, key=lambda figure: wholes.index(figure.partition(":")[0])):
                yield _row(f"  {figure}", [_spread(figures[figure].get(system)) for system in self._systems])
        yield ""
        yield from filter(None, (self._verdict(*target) for target in targets))

    def _verdict(self, measure, figure, relation, bound, rival):
        rounds = self._rounds.get(measure, {}).get(figure, {})
        peers = {system: median(values) for system, values in rounds.items()}
        value, unit = peers.pop("deskhand", None), ""
        if rival == _BEST and peers:
            rival = (max if relation == "at least" else min)(peers, key=peers.get)
        if value is None or (rival and rival not in peers):
            return None
        if rival:
            value, unit = value / peers[rival], f" times {rival}'s"
        verdict = "met" if _HOLDS[relation](value, bound) else "MISSED"
        return (
            f"{verdict:<7} {measure}, {figure}: {number(value)}{unit}; the target is {relation} {bound:.2g}"
        )


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"


def _spread(values):
    if not values:
        return "-"
    spread = f" ({number(min(values))}-{number(max(values))})" if len(values) > 1 else ""
    return number(median(values)) + spread


def _row(label, cells):
    return f"{label:<34}{''.join(f'{cell:<24}' for cell in cells)}".rstrip()
