"""An agent's validated output, on a worker and over HTTP."""

import json

from deskhand.testing.scripted import plan
from tests.support.archive import archive_now


def test_whoever_sees_the_answer_gets_the_output_and_nothing_is_streamed(api, tag):
    form = {"contact": "mei@example.com"}
    with api.client(tag, "intake") as client:
        job = client.submit(plan("Sorry, not JSON", json.dumps(form)), agent="intake")
        result = job.wait(timeout=60)
        assert (result.status, result.output, json.loads(result.answer)) == ("done", form, form)
        assert "token" not in {each.type for each in job.events()}
        assert "mei@" not in str(api.desk.model.requests_for(result.text))
        archive_now(api.desk)
        assert job.result().output == form

        failed = client.submit(plan("Sorry, not JSON", forever=True), agent="intake").wait(timeout=60)
        assert (failed.status, failed.output, failed.usage.calls) == ("failed", None, 3)
