"""A short run of the soak in benchmarks/."""

import pytest

from benchmarks.soak.run import Scale, soak
from deskhand.embedded.redis import bundled_binary


def test_a_short_soak_loses_nothing_and_doubles_nothing(server_binary, tmp_path):
    scale = Scale(jobs=200, threads=40, kills=1, freezes=2, redis_kills=1)
    audit = soak(server_binary, tmp_path, scale)
    assert audit.broken == {}
    assert audit.counts["jobs"].total() == scale.jobs
    assert audit.counts["graphs"].keys() == {"desk", "branches", "tasks"}
    assert audit.counts["cut off by"].keys() == {"kill", "freeze"}
    assert audit.counts["approvals"].keys() == {"granted", "edited", "rejected"}


@pytest.mark.parametrize("seed", [1, 2])
def test_messages_decisions_withdrawals_cancels_and_take_overs_in_random_order(tmp_path, seed):
    scale = Scale(seed, jobs=120, workers=2, kills=0, freezes=0, redis_kills=0, lively_percent=100)
    audit = soak(bundled_binary(), tmp_path, scale)
    assert audit.broken == {}
    assert audit.counts["jobs"].keys() >= {"done", "cancelled", "handed_off"}
    assert audit.counts["withdrawals"]["withdrawn"] > 0
