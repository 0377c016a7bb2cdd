"""The figures of an eval, which are also what `--save` writes and `--compare` reads."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import get_args

from pydantic import BaseModel, ValidationError

from deskhand.devtools.evals.judging import NO_TOOL
from deskhand.devtools.evals.running import Tried
from deskhand.devtools.replaying import Layer
from deskhand.errors import InvalidInput


class Share(BaseModel):
    passed: int = 0
    of: int = 0

    def add(self, passed: bool) -> None:
        self.of += 1
        if passed:
            self.passed += 1

    @property
    def rate(self) -> float:
        return self.passed / max(1, self.of)


class Failure(BaseModel):
    layer: Layer
    why: str


class Outcome(Share):
    key: str
    name: str
    place: str
    ms: float
    failures: list[Failure]


class Confusion(BaseModel):
    wanted: str
    got: str
    times: int


class Change(BaseModel):
    """Against a saved run, over the cases that both have."""

    then: Share
    now: Share
    better: list[str]
    worse: list[str]


class Report(Share):
    models: list[str]
    layers: dict[Layer, Share]
    """Of the runs that passed the layers before it, and whose case checks it."""
    tools: dict[str, Share]
    """Of the runs whose case wants the tool."""
    confused: list[Confusion]
    pass_k: list[float]
    """From k = 1: the chance that k runs of a case all pass."""
    model_calls: int
    input_tokens: int
    output_tokens: int
    p50_ms: float
    p95_ms: float
    cases: list[Outcome]
    change: Change | None = None


def report_of(tried: Sequence[Tried]) -> Report:
    layers: dict[Layer, Share] = {layer: Share() for layer in get_args(Layer)}
    tools: defaultdict[str, Share] = defaultdict(Share)
    for each in tried:
        lists = [part.tools for part in each.case.expectations if part.tools is not None]
        wanted = {name for listed in lists for name in [tool.name for tool in listed] or [NO_TOOL]}
        for verdict in (trial.verdict for trial in each.trials):
            for layer in [*verdict.passed, *filter(None, [verdict.failed])]:
                layers[layer].add(layer != verdict.failed)
            for name in wanted:
                tools[name].add(not verdict.failed)

    cases, trials = [_outcome(each) for each in tried], [trial for each in tried for trial in each.trials]
    confused = Counter(pair for trial in trials for pair in trial.verdict.confused)
    times = sorted(trial.ms for trial in trials)
    return Report(
        passed=sum(each.passed for each in cases),
        of=len(trials),
        models=sorted({model for trial in trials for model in trial.models}),
        layers={layer: share for layer, share in layers.items() if share.of},
        tools=dict(sorted(tools.items())),
        confused=[
            Confusion(wanted=pair[0], got=pair[1], times=count) for pair, count in confused.most_common()
        ],
        pass_k=[
            fmean(math.comb(each.passed, k) / math.comb(each.of, k) for each in cases)
            for k in range(1, cases[0].of + 1)
        ],
        model_calls=sum(trial.usage["requests"] for trial in trials),
        input_tokens=sum(trial.usage["input_tokens"] for trial in trials),
        output_tokens=sum(trial.usage["output_tokens"] for trial in trials),
        p50_ms=round(times[math.ceil(0.5 * len(times)) - 1], 1),
        p95_ms=round(times[math.ceil(0.95 * len(times)) - 1], 1),
        cases=cases,
    )


def saved(path: Path) -> Report:
    try:
        return Report.model_validate_json(path.read_bytes())
    except OSError as error:
        raise InvalidInput(f"Cannot read {path} ({error.strerror}); `--save` writes such a file.") from None
    except ValidationError:
        raise InvalidInput(f"{path} is not a saved run; `--save` writes one.") from None


def change(then: Report, now: Report) -> Change:
    before = {each.key: each for each in then.cases}
    pairs = [(before[each.key], each) for each in now.cases if each.key in before]
    return Change(
        then=Share(passed=sum(old.passed for old, _ in pairs), of=sum(old.of for old, _ in pairs)),
        now=Share(passed=sum(new.passed for _, new in pairs), of=sum(new.of for _, new in pairs)),
        better=[new.name for old, new in pairs if new.rate > old.rate],
        worse=[new.name for old, new in pairs if new.rate < old.rate],
    )


def _outcome(tried: Tried) -> Outcome:
    verdicts = [trial.verdict for trial in tried.trials]
    failures = [Failure(layer=each.failed, why=each.why) for each in verdicts if each.failed]
    return Outcome(
        passed=len(verdicts) - len(failures),
        of=len(verdicts),
        key=tried.key,
        name=tried.name,
        place=tried.place,
        ms=round(fmean(trial.ms for trial in tried.trials), 1),
        failures=failures,
    )
