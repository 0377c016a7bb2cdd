import json

from deskhand.settings import settings
from deskhand.testing import plan
from deskhand.testing.scripted import hidden


def test_a_public_contact_reaches_the_model_and_the_events_whole(own_desk, monkeypatch):
    listed = "help@shop.com，+86 400-820-8820"
    monkeypatch.setenv("DESKHAND_PUBLIC_CONTACTS", listed)
    settings.cache_clear()
    own_desk.start_worker(DESKHAND_PUBLIC_CONTACTS=listed)
    answer = "Write to Help@shop.com or call 400 820 8820, not 13812345678."
    job = own_desk.submit(plan(hidden(answer), "Is it help@shop.com or li@qq.com?"))

    assert job.wait(timeout=60).answer == answer
    said = "".join(each.data["text"] for each in job.events(timeout=60) if each.type == "token")
    assert said.startswith("Write to Help@shop.com or call 400 820 8820, not [PHONE_")
    assert "Is it help@shop.com or [EMAIL_" in json.dumps(own_desk.model.requests)
