"""A short run of the soak in benchmarks/."""

import pytest

from benchmarks.soak.run import Scale, soak
from deskhand.embedded.redis import bundled_binary
from tests.support import forking, postgres
from tests.support.needs import missing

FAULTS = (
    "kills",
    "freezes",
    "redis_kills",
    "failovers",
    "postgres_restarts",
    "provider_outage",
    "poison_jobs",
    "large_results",
)


@pytest.mark.slow
def test_a_short_soak_loses_nothing_and_doubles_nothing(server_binary, tmp_path, monkeypatch):
    monkeypatch.setattr(forking, "is_enabled", False)  # To freeze a worker, the soak must be its parent.
    if not postgres.programs():
        missing("PostgreSQL's initdb is not installed")
    scale = Scale(
        jobs=200,
        threads=40,
        kills=1,
        freezes=2,
        redis_kills=1,
        failovers=1,
        postgres_restarts=1,
        provider_outage=1,
        poison_jobs=4,
        large_results=0,
    )
    audit = soak(server_binary, tmp_path, scale)
    assert audit.broken == {}
    assert audit.counts["jobs"].total() == scale.jobs
    assert audit.counts["sent to a thread that was"]["archived"] > 0
    assert audit.counts["graphs"].keys() == {"desk", "branches", "tasks"}
    assert audit.counts["cut off by"].keys() == {"kill", "freeze"}
    assert audit.counts["approvals"].keys() == {"granted", "edited", "rejected"}


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.slow
def test_messages_decisions_withdrawals_cancels_and_take_overs_in_random_order(tmp_path, seed):
    no_faults = dict.fromkeys(FAULTS, 0)
    scale = Scale(seed, jobs=120, workers=2, lively_percent=100, **no_faults)
    audit = soak(bundled_binary(), tmp_path, scale)
    assert audit.broken == {}
    assert audit.counts["jobs"].keys() >= {"done", "cancelled", "handed_off"}
    assert audit.counts["withdrawals"]["withdrawn"] > 0
