from base64 import b64encode

import pytest
from standardwebhooks import Webhook

from deskhand import ConfigError
from deskhand.settings import settings
from deskhand.testing.scripted import call, plan
from deskhand.worker.webhooks import Webhooks
from tests.api.receiver import Receiver
from tests.support.needs import wait_for

SECRET = b64encode(b"s" * 32).decode()


def letters(receiver):
    """By id, checked with the standard's own library."""
    return {
        headers["webhook-id"]: Webhook(SECRET).verify(body, headers) for headers, body in receiver.received
    }


@pytest.mark.slow
def test_each_is_signed_and_outlives_a_refusal_a_worker_and_redis(own_desk, tag):
    desk = own_desk
    with Receiver() as good, Receiver(500) as failing:
        hooks = {
            "DESKHAND_WEBHOOK_URLS": f"{good.url}, {failing.url}/secret",
            "DESKHAND_WEBHOOK_SECRET": SECRET,
        }
        worker = desk.start_worker(**hooks)
        waiting = desk.run(plan(call("pay_big", tag=tag, amount=100)))
        passed = desk.run(plan(call("give_up", summary="Ring +44 20 7946 0958")))
        wait_for(lambda: len(letters(good)) == len(letters(failing)) == 3)
        worker.kill()
        desk.redis.kill()
        failing.status = 200
        desk.redis.start()
        desk.start_worker(**hooks)
        wait_for(lambda: not desk.redis.db.keys("dh:v2:outbox:*"), timeout=60)

    assert letters(good) == letters(failing)
    assert len(failing.received) >= 6
    told = {each["type"]: each["data"] for each in letters(good).values()}
    assert told["approval.needed"]["approval_id"] == waiting.approvals[0].id
    assert told["thread.handed_off"]["ticket"] in told["job.ended"]["answer"] == passed.answer
    assert "7946" not in str(told)
    assert "/secret" not in desk.log()


@pytest.mark.parametrize(
    ("environment", "why"),
    [
        ({"URLS": "https://hooks.test"}, "set DESKHAND_WEBHOOK_SECRET"),
        ({"URLS": "hooks.test", "SECRET": SECRET}, "start with https://"),
        ({"EVENTS": "job.end"}, "Did you mean 'job.ended'"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(monkeypatch, environment, why):
    for name, value in environment.items():
        monkeypatch.setenv(f"DESKHAND_WEBHOOK_{name}", value)
    settings.cache_clear()
    with pytest.raises(ConfigError, match=why):
        Webhooks(connection=None)
