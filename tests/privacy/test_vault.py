import json

import pytest

from deskhand.privacy import MaskedStream
from deskhand.privacy.vault import MAX_UNMASKED, Vault


@pytest.fixture
def vault():
    return Vault("ada", b"key")


def test_contacts_are_found_in_the_named_fields_only(vault):
    result = {
        "branches": [{"phone": 4155552671, "manager": "li@qq.com", "about": {"text": "Mail a@shop.com."}}],
        "table": {"columns": ["phone", "mobile"], "rows": [["2079460958", "13812345678"]]},
        "raw": json.dumps({"phone": "010-88886666 / 021-66668888"}),
        "password": {"phone": "13900001111"},
    }
    expected = {"4155552671", "a@shop.com", "2079460958", "010-88886666", "021-66668888"}
    assert vault.unmasked == vault.leave_unmasked(result, []) == set()
    assert vault.leave_unmasked(result, ["phone", "about"]) == vault.unmasked == expected
    assert vault.leave_unmasked({"phone": ["+1 415 555 2671", "A@SHOP.COM"]}, ["phone"]) == set()
    assert vault.sealed == {}


def test_unmasked_rows_are_read_by_their_columns(vault):
    table = {"columns": ["phone", "order_id"], "rows": [["2079460958", "13812345678"]]}
    assert vault.leave_unmasked(table, ["rows"]) == {"2079460958"}


@pytest.mark.parametrize("field", ["contact", "note"])
def test_cards_ibans_and_id_numbers_are_never_left(vault, field):
    values = ["4111 1111 1111 1111", "378282246310005", "DE89370400440532013000", "110101199003077774"]
    assert vault.leave_unmasked({field: [*values, "078-05-1120", "[PHONE]"]}, [field]) == set()


def test_the_users_own_contacts_stay_masked_however_they_are_written(vault):
    vault.hide("I am Li@qq.com, 13812345678, +44 20 7946 0958, phone 9876543210")
    own = ["li@QQ.com", "+86 138 1234 5678", "020 7946 0958", "+91 98765 43210"]
    assert vault.leave_unmasked({"contact": [*own, "a@shop.com"]}, ["contact"]) == {"a@shop.com"}


def test_hide_and_streams_leave_them_and_redact_does_not(vault):
    own = vault.placeholder("PHONE", "7946 0958")
    vault.leave_unmasked({"contact": ["+44 20 7946 0958", "a@shop.com"]}, ["contact"])
    text = "Ring 020 7946 0958 or A@shop.com"
    stream = MaskedStream(vault.placeholder)
    assert vault.hide(text) == "".join(map(stream.feed, text)) + stream.flush() == text
    assert vault.hide("Noted 7946 0958") == f"Noted {own}"
    assert list(vault.sealed) == [own]
    assert vault.redact(text) == "Ring [PHONE] or [EMAIL]"


def test_a_set_that_was_stored_can_be_put_back(vault):
    assert vault.hide("a@shop.com").startswith("[EMAIL_")
    vault.unmasked.add("a@shop.com")
    assert vault.hide("a@shop.com") == "a@shop.com"
    assert vault.redact("a@shop.com") == "[EMAIL]"


def test_those_past_the_limit_are_masked(vault):
    addresses = [f"branch{n}@shop.com" for n in range(MAX_UNMASKED + 50)]
    assert vault.leave_unmasked({"email": addresses[:150]}, ["email"]) == set(addresses[:150])
    assert vault.leave_unmasked({"email": addresses}, ["email"]) == set(addresses[150:200])
    assert vault.hide(addresses[199]) == addresses[199]
    assert vault.hide(addresses[200]).startswith("[EMAIL_")
