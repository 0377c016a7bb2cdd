"""Routes: health, the state of queues and workers, and Prometheus's metrics."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from deskhand.api import routing
from deskhand.api.caller import Calling
from deskhand.api.replies import as_json
from deskhand.engine import fleet, stats
from deskhand.engine.fleet import Fleet
from deskhand.errors import DeskhandError

router = routing.router("Monitoring", prefix="")

_HISTOGRAM_BUCKETS = 21
_HISTOGRAMS = {
    "job": ("From submission to the end, waiting included", ["status"]),
    "tool": ("Tool calls that ran", ["tool", "status"]),
    "model": ("Turns of a model", ["model", "status"]),
}


@dataclass(frozen=True)
class Health:
    ok: bool
    faults: list[str]
    warnings: list[str]


@router.get(
    "/healthz", response_model=Health, responses={503: {"model": Health}}, openapi_extra={"security": []}
)
async def health(request: Request) -> Response:
    """503 if Redis is unreachable or full, a queue has no working worker, or a model is down. It needs no key."""
    try:
        found = await request.app.state.connection.run(fleet.survey(), retry_timeout=0)
    except DeskhandError:
        return as_json(Health(False, ["Redis cannot be used; `deskhand doctor` says why."], []), 503)
    faults = found.faults()
    return as_json(Health(not faults, faults, found.warnings()), 503 if faults else 200)


@router.get("/v1/status", response_model=Fleet)
async def status(caller: Calling) -> Response:
    """For staff and monitors: queues, workers, and how much waits for people."""
    caller.require("staff", "monitor")
    return as_json(await caller.run(fleet.survey()))


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(caller: Calling) -> Response:
    """For staff and monitors: the whole desk's figures, whichever API process is asked."""
    caller.require("staff", "monitor")
    collector: Any = _Collector(await caller.run(fleet.survey()), await caller.run(stats.totals()))
    return Response(generate_latest(collector), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Collector:
    fleet: Fleet
    totals: dict[str, int]

    def collect(self) -> Iterator[Metric]:
        for field, name, help_text in (
            ("waiting", "queue_depth", "Work that no worker has taken"),
            ("oldest_seconds", "queue_age_seconds", "How long the first of it has waited"),
            ("workers", "queue_workers", "Live workers"),
            ("stalled", "queue_stalled", "1 if workers with room have stopped taking work"),
        ):
            gauge = GaugeMetricFamily(f"deskhand_{name}", help_text, labels=["queue"])
            for queue, state in self.fleet.queues.items():
                gauge.add_metric([queue], getattr(state, field))
            yield gauge
        for field in ("open_jobs", "approvals", "hand_offs", "unsettled", "unsent_webhooks", "unsaved_jobs"):
            yield GaugeMetricFamily(f"deskhand_{field}", "How many there are now", getattr(self.fleet, field))
        yield GaugeMetricFamily(
            "deskhand_failing_models", "Models whose provider is down", len(self.fleet.failing_models)
        )
        yield GaugeMetricFamily(
            "deskhand_memory_used", "Redis's share of its maxmemory", self.fleet.memory_used
        )
        yield from self._totals()

    def _totals(self) -> Iterator[Metric]:
        series: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for field, total in sorted(self.totals.items()):
            name, _, part = field.rpartition(" ")
            series[name][part] = total
        tokens = CounterMetricFamily(
            "deskhand_tokens", "As providers counted them", labels=["model", "direction"]
        )
        histograms = {
            kind: HistogramMetricFamily(f"deskhand_{kind}_seconds", help_text, labels=labels)
            for kind, (help_text, labels) in _HISTOGRAMS.items()
        }
        for name, parts in series.items():
            kind, _, labels = name.partition(" ")
            if kind == "tokens":
                for direction, total in parts.items():
                    tokens.add_metric([labels, direction], total)
                continue
            seconds = parts.pop("ms", 0) / 1000
            counts = accumulate(parts.get(str(bucket), 0) for bucket in range(_HISTOGRAM_BUCKETS))
            buckets = [(str(2**bucket / 1000), float(count)) for bucket, count in enumerate(counts)]
            histograms[kind].add_metric(
                labels.rsplit(" ", 1), [*buckets, ("+Inf", sum(parts.values()))], seconds
            )
        yield from (*histograms.values(), tokens)
