"""A short run of the soak in benchmarks/."""

from benchmarks.soak.run import Scale, soak


def test_a_short_soak_loses_nothing_and_doubles_nothing(server_binary, tmp_path):
    scale = Scale(jobs=200, threads=40, kills=1, freezes=2, redis_kills=1)
    audit = soak(server_binary, tmp_path, scale)
    assert audit.broken == {}
    assert audit.counts["jobs"].total() == scale.jobs
    assert audit.counts["graphs"].keys() == {"desk", "branches", "tasks"}
    assert audit.counts["cut off by"].keys() == {"kill", "freeze"}
    assert audit.counts["approvals"].keys() == {"granted", "edited", "rejected"}
