import html
import json
import re
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from deskhand.privacy import mask, mask_json
from deskhand.privacy.decoding import Decoded
from deskhand.privacy.vault import Vault
from tests.privacy.samples import findings
from tests.privacy.test_stream import PIECES, placeholder, streamed
from tests.privacy.test_text import unmarked

seeded = settings(max_examples=300, deadline=None, derandomize=True)

# What stands between « and » is masked, and nothing else.
FOUND = {
    "EMAIL": [
        "/find?email=«mei.lin%40example.com»&x=1", "?next=%2Fu%3Femail%3D«mei.lin%2540example.com»%26x%3D1",
        "«mei%252540example.com»", "«mei%2Bshop%40example.com»", "?to=«mei+shop@example.com»",
        "write%20to%20«mei%40example.com»%20now", "«%6d%65%69%40%71%71%2e%63%6f%6d»", "«jos%C3%A9%40example.com»",
        "«mei&#64;example.com»", "«mei&#x40;example&#46;com»", "«mei&commat;example&period;com»",
        "&lt;«mei&amp;#64;example.com»&gt;", "«mei%26%2364%3Bexample.com»", r"«mei\x40example.com»",
        r'It said {"to": "«mei\u0040example.com»"}', r'"{\"to\": \"«mei\\u0040example.com»\"}"',
        "\u200b«mei\u200b@exam\u00adple.com»\u200b", "«张伟@example.com»", "我的邮箱是«张伟@例子.中国»谢谢",
        "请发给«李为民@example.com»。", "«li@例子.com.cn»谢谢", "«%E5%BC%A0%E4%BC%9F%40example.com»",
        r"said «\u5f20\u4f1f@example.com»", r"b'«\xe5\xbc\xa0@example.com»'", "«たなか@example.jp»", "«राम@example.in»",
        "«li@qq.com»谢谢.Bye", "请联系«li@qq.com».公司在北京",
    ],
    "PHONE": [
        "phone=«%2B14155550134»", "p=«%252B14155550134»", "p=«%2B1+415+555+0134»&x=1", "p=«%2B44+2079460958»",
        "p=«%28415%29+555-2671»", "p=«%2B1+%28415%29+555-2671»", "p=«138%201234%205678»", "p=«138+1234+5678»",
        "q=call+me+at+%28«4155552671»", "q=«4155552671»+is+my+cell", "q=hi%20«13812345678»", "p=«415%2B555%2B2671»",
        "«&#43;44&nbsp;20&nbsp;7946&nbsp;0958»", "«415&ndash;555&ndash;2671»", r"«\u002b442079460958»",
        "«138\t1234\t5678»", "«138\u200b1234\u200b5678»", "«415\u00ad-555-\u20602671»", "\u202a«+1 415 555 2671»\u202c",
        r"'«138\xad1234\u200b5678»'", r"«030\/12345678»", "LIKE '%«212-555-0187»%'", "LIKE '%«13812345678»%'",
        "7\t«415 555 2671»\t300", "«020 7946 0958»\t12", "phone\t«4155552671»\t12", "Tel«+44 20 7946 0958»",
        "«13812345678»«+44 20 7946 0958»", "ORD-1001«+442079460958»", "ORD-1001\t«138\t1234\t5678»",
    ],
    "CARD": [
        "«4111\t1111\t1111\t1111»", "«4111\u200b1111\u200b1111\u200b1111»", "«4111\u00ad1111\u00ad1111\u00ad1111»",
        "c=«4111+1111+1111+1111»", "c=«4111%201111%201111%201111»", r"«4111\t1111\t1111\t1111»",
        "«4111\u20021111\u20021111\u20021111»", "Li\t«4111 1111 1111 1111»\t2025", "LIKE '%«4111111111111111»%'",
        "5%«4111 1111 1111 1111»", "7\t«4111\t1111\t1111\t1111»\t12",
    ],
    "IBAN": ["i=«GB82+WEST+1234+5698+7654+32»", "«GB82%20WEST%201234%205698%207654%2032»", "«BE68\t5390\t0754\t7034»"],
    "ID": ["«110105\u200b19491231\u200b002X»", "n=«110105+19491231+002X»"],
    "SSN": ["«078%2D05%2D1120»", "ssn=«078+05+1120»"],
}  # fmt: skip
MARKED = [(kind, text) for kind, texts in FOUND.items() for text in texts]
INTACT = [
    "/orders?id=%23W2378156&item=6469567736", "q=item+6469567736", "q=order%2013812345678", "50% off, 100%25 & more",
    "react%4018.2.0 a%402x.png", "AT&T &bogus; &#0; &#9999999; %E5%BC %ED%A0%80 %zz \\u12 \\ud83d", "1+2+3+4+5+6+7+8",
    "120\t415\t555\t2671\t300", "2019\t2020\t2021\t2022", "1200\t4111\t1111\t1111\t1111\t1300", "单价@3.50元",
    "t=2024-01-05T10%3A00%3A00%2B08%3A00", "%5BPHONE_k3x9a2bq%5D", "订单号\u200b13812345678", "👩\u200d💻 1",
]  # fmt: skip


@pytest.mark.parametrize(("kind", "marked"), MARKED)
def test_encoded_data_is_replaced_as_it_was_written(kind, marked):
    text = unmarked(marked)
    assert mask(text) == re.sub("«.*?»", f"[{kind}]", marked)
    assert findings(mask, text) == [(kind, each) for each in re.findall("«(.*?)»", marked)]
    assert streamed(text, [1]) == mask(text, placeholder)


@pytest.mark.parametrize("text", INTACT)
def test_other_encoded_text_stays(text):
    assert mask(text) == streamed(text, [1]) == text


ENCODERS = [
    lambda text: quote(text, safe=""),
    lambda text: "".join(f"%{byte:02x}" for byte in text.encode()),
    lambda text: "".join(f"&#{ord(each)};" for each in text),
    lambda text: "".join(f"\\u{ord(each):04X}" for each in text),
    lambda text: json.dumps(text)[1:-1],
    html.escape,
]
VALUES = {
    "mei.lin+shop@example.com": "EMAIL",
    "张伟@例子.中国": "EMAIL",
    "+1 (415) 555-0134": "PHONE",
    "+44 20 7946 0958": "PHONE",
    "138 1234 5678": "PHONE",
    "4111 1111 1111 1111": "CARD",
    "GB82 WEST 1234 5698 7654 32": "IBAN",
    "078-05-1120": "SSN",
}


@seeded
@given(
    st.sampled_from(list(VALUES)),
    st.sampled_from([str, quote_plus, "\u200b".join, "\u00ad".join]),
    st.lists(st.sampled_from(ENCODERS), max_size=2),
)
def test_a_value_is_found_under_three_encodings(value, first, others):
    written = first(value)
    for encode in others:
        written = encode(written)
    text = f"See ({written}), thanks"
    assert findings(mask, text) == [(VALUES[value], written)]
    assert streamed(text, [3]) == mask(text, placeholder)


ENCODED_PIECES = [
    *"%&#;\\+\t\u200b\u00ad张伟", "%25", "%40", "%20", "%2B", "%E5", "%BC%A0", "40", "&amp;", "#64;", "&#64;", "u0040",
    "\\n", "%'", "例子", ".中国", "邮箱是", "@qq.com", "138+1234+5678", "4111\t", "+44", "help%40shop.com",
    "400+820+8820",
]  # fmt: skip
texts = st.lists(
    st.sampled_from(ENCODED_PIECES)
    | st.sampled_from(PIECES)
    | st.sampled_from([unmarked(text) for _, text in MARKED]),
    max_size=12,
).map("".join)


@seeded
@example("415-555-2671+ext 8", [1])
@example("call p=138+1234+5678 400+20(", [1])
@example("1381234+5678+4.か@e.jp", [1])
@given(texts, st.lists(st.integers(1, 20), min_size=1))
def test_masking_is_idempotent_and_the_same_in_a_stream(text, sizes):
    once = mask(text, placeholder)
    assert streamed(text, sizes) == streamed(text, [1]) == once
    assert mask(once) == once


@seeded
@given(texts.filter(lambda text: "_k3x9a2bq" not in text))
def test_reveal_gives_back_what_was_written(text):
    vault = Vault("ada", b"key")
    assert vault.reveal(vault.hide(f"Said {text}")) == f"Said {text}"


@seeded
@given(texts)
def test_each_decoded_character_has_its_own_part_of_the_text(text):
    decoded = Decoded(text)
    spans = [(decoded.start(n), decoded.end(n + 1)) for n in range(len(decoded.plain))]
    assert "".join(Decoded(text[start:end]).plain for start, end in spans) == decoded.plain


@pytest.mark.parametrize("encode", [*ENCODERS, quote_plus, "\u200b".join])
def test_public_contacts_stay_whole(publish, encode):
    publish("help@shop.com, +44 20 7946 0958")
    for contact in ("help@shop.com", "+44 20 7946 0958", "020 7946 0958"):
        ours = {"url": f"/find?q={encode(contact)}&x=1", "contact": encode(contact)}
        assert mask_json(ours) == Vault("ada", b"key").hide(ours) == ours
    assert mask("?q=13812345678+or+help%40shop.com") == "?q=[PHONE]+or+help%40shop.com"
    assert mask("self+help@shop.com") == "[EMAIL]"
    assert mask(f"{encode('self.help@shop.com')}, {encode('+44 20 7946 0957')}") == "[EMAIL], [PHONE]"


def test_a_fields_name_labels_an_encoded_value():
    fields = {"phone": "467%203395", "mobile": "467\t3395", "ssn": "078\u200b051120", "tel": "1%202%203"}
    assert mask_json(fields) == {"phone": "[PHONE]", "mobile": "[PHONE]", "ssn": "[SSN]", "tel": "1%202%203"}


def test_a_value_in_the_vault_is_known_in_any_encoding():
    vault = Vault("ada", b"key")
    vault.hide("phone 467 3395, phone 415\u200b7770132")
    text = "/a?q=467+3395 /b/467%203395 /c?q=%224157770132%22"
    assert vault.redact(text) == "/a?q=[PHONE] /b/[PHONE] /c?q=%22[PHONE]%22"
    assert vault.reveal(vault.hide(text)) == text
