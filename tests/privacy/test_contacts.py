import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as examples
from hypothesis import strategies as st

from deskhand.errors import ConfigError
from deskhand.privacy import mask, mask_json
from deskhand.privacy.vault import Vault
from deskhand.settings import settings
from tests.privacy.test_stream import PIECES, placeholder, streamed

SHOP = "Help@shop.com, +44 20 7946 0958, 400-820-8820, 010-88886666, +1 312 555 0199, 13900001111@qq.com"
seeded = examples(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])

# An entry, ways to write it, and other people's.
CASES = [
    (
        "Help@shop.com",
        ["help@shop.com", "HELP@SHOP.COM", "ｈｅｌｐ＠ｓｈｏｐ．ｃｏｍ"],
        ["self.help@shop.com", "help@shop.com.cn", "help+li@shop.com", "help@myshop.com", "elp@shop.com"],
    ),
    (
        "+44 20 7946 0958",
        ["020-7946-0958", "2079460958", "+44 (0)20 7946 0958", "0044 (0)20 7946 0958 ext. 12", "442079460958",
         "（０２０）７９４６　０９５８", "011 44 20 7946 0958", "020 / 7946 0958"],
        ["+86 20 7946 0958", "7946 0958", "020 7946 0959", "020794609581", "2079460958@qq.com"],
    ),
    (
        "400-820-8820",
        ["4008208820", "400 820 8820", "+86 400 820 8820", "400–820–8820转3", "4008208820 24/7"],
        ["+1 400 820 8820", "+49 400 8208820", "14008208820", "400 820 8820 11"],
    ),
    ("010-88886666", ["(010) 8888 6666", "+86 10 8888 6666", "1088886666"], ["021-88886666", "88886666"]),
    ("13125550199", ["131 2555 0199", "+86 13125550199", "8613125550199"], ["+1 312 555 0199", "312-555-0199"]),
    ("1-312-555-0199", ["(312) 555-0199", "+13125550199", "13125550199"], ["131 2555 0199", "0312-5550199"]),
    ("(415) 555-2671", ["+1 415 555 2671", "1-415-555-2671"], ["+44 415 555 2671", "+91 415 555 2671"]),
    ("0086 138 1234 5678", ["13812345678", "(+86) 138-1234-5678"], ["+1 381 234 5678"]),
    ("+39 06 6988 4857", ["06 6988 4857", "0039 06 69884857"], ["+39 06 6988 4858"]),
    ("+49 151 12345670", ["4915112345670", "0151/12345670"], ["4915112345688"]),
]  # fmt: skip


@pytest.mark.parametrize(("entry", "same", "others"), CASES)
def test_a_public_contact_stays_on_every_path_and_no_other_does(publish, entry, same, others):
    publish(entry)
    vault = Vault("ada", b"key")
    for written in same:
        text = f"Call us: {written}, today"
        assert mask(text) == streamed(text, [1]) == vault.hide(text) == vault.redact(text) == text
        fields = {"phone": written, written: 1, "columns": ["tel"], "rows": [[written]]}
        assert mask_json(fields) == vault.hide(fields) == fields
    assert vault.sealed == {}
    for written in others:
        assert mask(f"Call us: {written}, today") in {
            f"Call us: [{kind}], today" for kind in ("PHONE", "EMAIL", "CARD")
        }
        assert mask_json({"phone": written})["phone"] in ("[PHONE]", "[EMAIL]")


def test_a_number_beside_a_public_one_is_masked(publish):
    publish(SHOP)
    assert mask("phones: 4008208820, 4155552671") == "phones: 4008208820, [PHONE]"
    assert mask_json({"phone": [4008208820, 4008208821]}) == {"phone": [4008208820, "[PHONE]"]}
    assert mask_json({"phone": "400-820-8820 / 138 1234 5678"}) == {"phone": "400-820-8820 / [PHONE]"}
    assert mask_json({"phone": "13812345678 4008208820"}) == {"phone": "[PHONE] 4008208820"}


def test_a_value_in_the_vault_does_not_break_a_public_contact(publish):
    vault = Vault("ada", b"key")
    vault.hide("help@shop.com, phone 88886666, phone 4008208820, 13900001111")
    publish(SHOP)
    text = "help@shop.com 4008208820, 010-88886666, 13900001111@qq.com"
    assert vault.hide(text) == vault.redact(text) == text
    assert vault.redact("Noted 88886666 and 13900001111") == "Noted [PHONE] and [PHONE]"


def test_the_list_takes_chinese_commas_and_stray_spaces(publish):
    publish(" help @ shop.com ，４００－８２０－８８２０、 95588,, +44  20 7946 0958 ,")
    assert settings().public_contacts == "help@shop.com,400-820-8820,95588,+44 20 7946 0958"


@pytest.mark.parametrize(
    "entry",
    ["shop.com", "@shop.com", "help@shop", "12", "4111 1111 1111 1111", "a@b.co c@d.co", "tel 4008208820"],
)
def test_a_wrong_entry_is_named(publish, entry):
    publish(f"help@shop.com, {entry}")
    with pytest.raises(ConfigError, match=f"DESKHAND_PUBLIC_CONTACTS .*'{entry}' is neither"):
        settings()


def python(code):
    environment = os.environ | {"DESKHAND_PUBLIC_CONTACTS": SHOP}
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, check=True, capture_output=True, text=True
    )


def test_the_log_keeps_a_public_contact():
    logged = python(
        "import logging; from deskhand.logs import set_up_logs; set_up_logs();"
        "logging.warning('%s wrote to %s', 'li@qq.com', 'help@shop.com')"
    )
    assert logged.stderr.endswith("] [EMAIL] wrote to help@shop.com\n")


def test_the_settings_are_not_loaded_for_text_with_nothing_to_mask():
    python(
        "import sys; from deskhand import Client; from deskhand.privacy.vault import Vault;"
        "Vault('ada', b'').hide({'text': 'order 6469567736 @ 12.50', 'phone': '123'});"
        "assert 'pydantic_settings' not in sys.modules"
    )


@seeded
@given(
    st.sampled_from(["0", "", "+44", "0044", "44"]),
    st.lists(st.sampled_from(["", "", " ", "-", ".", "－", "　"]), min_size=10, max_size=10),
    st.booleans(),
)
def test_punctuation_changes_nothing_and_a_digit_does(publish, prefix, gaps, wide):
    publish(SHOP)

    def written(digits):
        digits = "".join(chr(ord(each) + 0xFEE0) for each in digits) if wide else digits
        return (prefix + "".join(gap + digit for gap, digit in zip(gaps, digits, strict=True))).lstrip(
            " -.－　"
        )

    ours = {"phone": written("2079460958"), "note": f"phone {written('2079460958')}"}
    assert mask_json(ours) == ours
    theirs = {"phone": written("2079460957"), "note": f"phone {written('2079460957')}"}
    masked = mask_json(theirs)
    publish("")
    assert masked == mask_json(theirs)


@seeded
@given(st.text("0123456789+()-. x,，@abc转", max_size=30))
def test_any_list_is_refused_or_works(publish, listed):
    publish(listed)
    try:
        settings()
    except ConfigError:
        return
    assert mask("li@qq.com, +86 138 1234 5678") == "[EMAIL], [PHONE]"


OURS = [
    "help@shop.com",
    "020 7946 0958",
    "+44 20 7946 0958",
    "4008208820",
    "400-820-8820",
    "010",
    "8888 6666",
]


@seeded
@given(
    st.lists(st.sampled_from(PIECES) | st.sampled_from([*OURS, " ", " / ", " 24"]), max_size=12).map("".join),
    st.lists(st.integers(1, 20), min_size=1),
)
def test_masking_is_idempotent_and_the_same_in_a_stream(publish, text, sizes):
    publish(SHOP)
    once = mask(text, placeholder)
    assert streamed(text, sizes) == streamed(text, [1]) == once
    assert mask(once) == once
