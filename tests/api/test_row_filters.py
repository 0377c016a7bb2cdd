"""A role's row filter holds whatever roles a key asks with, and whatever others have asked."""

import pytest

from deskhand import Forbidden, NotFound
from deskhand.testing.scripted import call, plan
from tests.support.archive import archive_now

BY_REGION = plan(call("query_metrics", metrics=["orders"], by=["region"]), "Here you are.")


@pytest.mark.slow
def test_a_limited_key_reaches_no_other_rows(own_desk, serve):
    with (own_desk.project / "tools/metrics.yaml").open("a") as file:
        file.write("\nrow_filters:\n  north: {region: [North]}\n  south: {region: [South]}\n")
    tools = own_desk.project / "tools/analytics.py"
    tools.write_text(tools.read_text().replace('ROLES = ["analyst",', 'ROLES = ["north", "analyst",'))
    own_desk.start_worker()
    api, desk = serve(), own_desk.client

    def regions(client, **options):
        job = client.submit(BY_REGION, agent="analytics", **options)
        return job, {row["region"] for row in job.wait(timeout=60).calls[0].result["rows"]}

    nora = api.client("nora", "staff", "analyst", "north")
    service = api.client("shop", "analyst", "north", "south", service=True)
    assert regions(nora)[1] == regions(nora, roles=["analyst"])[1] == {"North"}
    assert regions(service, user="al", roles=["analyst", "south"])[1] == {"South"}
    assert regions(service, user="al", roles=["analyst"])[1] == {"North", "South"}
    assert regions(desk, roles=["*"])[1] > {"North", "South"}

    unfiltered, seen = regions(desk, user="nora", thread="before", roles=["analyst"])
    assert seen > {"North", "South"}
    customers = own_desk.submit("Hello", user="cy")
    customers.wait(timeout=60)
    colleagues, _ = regions(desk, user="ned", roles=["analyst", "north"])
    for _ in ("in Redis", "archived"):
        with pytest.raises(Forbidden, match="no row filter"):
            nora.submit("And again?", thread="before")
        with pytest.raises(NotFound):
            nora.job(unfiltered.id)
        with pytest.raises(NotFound):
            nora.messages("before")
        listed = {each.job_id for each in nora.jobs()}
        assert len(listed) == 4
        assert listed > {customers.id, colleagues.id}
        assert unfiltered.id not in {each.job_id for each in nora.jobs(roles=["analyst"])}
        assert "before" not in {each.thread for each in nora.threads()}
        archive_now(own_desk)
