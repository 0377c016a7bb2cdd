import json

import pytest

from deskhand.privacy import mask_json
from tests.privacy.samples import lines, masked_in_conversations, masked_in_shop, score
from tests.support.needs import shared_data


@pytest.mark.parametrize("half", [0, 1])
def test_marked_personal_data_is_masked(half):
    masked, marked, extra = score(lines(shared_data("pii/synth_dataset_v2.jsonl"))[half::2])
    for kind in ("EMAIL", "CARD", "IBAN", "SSN"):
        assert masked[kind] == marked[kind] > 0, kind
    assert masked["PHONE"] >= 0.9 * marked["PHONE"] > 0
    assert extra <= 5


@pytest.mark.parametrize("name", ["orders.json", "products.json"])
def test_nothing_is_masked_or_dropped_in_a_shop(name):
    path = shared_data(f"tau/{name}")
    assert masked_in_shop(path) == []
    shop = json.loads(path.read_text())
    assert mask_json(shop) == shop


def test_only_addresses_are_masked_in_a_shops_conversations():
    _, kinds = masked_in_conversations(shared_data("tau/trajectories_gemini-3-flash_retail.jsonl"))
    assert set(kinds) == {"EMAIL"}
