from itertools import cycle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.privacy import MaskedStream, mask
from tests.privacy.samples import HOSTILE
from tests.privacy.test_text import INTACT, MARKED, unmarked

SAMPLES = [*(unmarked(text) for _, text in MARKED), *INTACT]
PIECES = [
    *" \n-.,:/+()[]@#_xX\\'１元转", " ", " ", " - ", " (", "ext. ", "分机", "phone ", "order ", "card ", "id ",
    "iban ", "call me ", "office", " fax", " is my ", "cell", "是我的", "手机", "usd", "a", "qq.com", "GB82", "WEST",
    "1", "12", "138", "415", "555", "020", "1234", "4111", "1111", "5678", "4673395", "467 3395", "4155552671",
    "13812345678", "138 1234 5678", "415-555-2671", "4111 1111 1111 1111", "[PHONE]", "[CARD_k3x9a2bq]",
]  # fmt: skip
texts = st.lists(st.sampled_from(PIECES) | st.sampled_from(SAMPLES), max_size=12).map("".join)


def placeholder(kind, found):
    return f"[{kind}_{len(found):08}]"


def streamed(text, sizes):
    stream, out, start = MaskedStream(placeholder), [], 0
    for size in cycle(sizes):
        if start >= len(text):
            return "".join(out) + stream.flush()
        out.append(stream.feed(text[start : start + size]))
        start += size


@settings(max_examples=300, deadline=None)
@given(texts, st.lists(st.integers(1, 20), min_size=1))
def test_any_cutting_gives_the_same_text(text, sizes):
    assert streamed(text, sizes) == streamed(text, [1]) == mask(text, placeholder)


@settings(max_examples=500, deadline=None)
@given(texts)
def test_masking_twice_changes_nothing(text):
    for once in (mask(text), mask(text, placeholder)):
        assert mask(once) == once


def test_every_sample_survives_a_cut_at_each_character():
    for text in (*SAMPLES, " ".join(SAMPLES)):
        assert streamed(text, [1]) == mask(text, placeholder)


@pytest.mark.parametrize("unit", HOSTILE)
def test_hostile_text_is_not_held_back_without_end(unit):
    text = unit * (6000 // len(unit))
    assert streamed(text, [97]) == mask(text, placeholder)
    assert MaskedStream().feed(text)


def test_chinese_is_held_back_by_no_more_than_the_longest_mailbox():
    stream = MaskedStream()
    out = [stream.feed(chunk) for chunk in ("您好，", "您的订单已经从我们的仓库", "发出", "了。")]
    assert out == ["您好，", "", "您的", "订单已经从我们的仓库发出了。"]


def test_prose_flows_word_by_word():
    stream, chunks = MaskedStream(), ["Your ", "order, ", "sadly, ", "is ", "late.\n"]
    assert [stream.feed(chunk) for chunk in chunks] == chunks
    assert stream.flush() == ""


def test_a_number_is_given_out_once_the_next_word_settles_it():
    stream = MaskedStream()
    out = [stream.feed(chunk) for chunk in ("Ring ", "415-555", "-2671 ", "today ", "please")]
    assert [*out, stream.flush()] == ["Ring ", "", "", "[PHONE] today ", "", "please"]
