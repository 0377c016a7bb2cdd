import re
import subprocess
import sys

import pytest

from deskhand.privacy import mask
from tests.privacy.samples import HOSTILE, findings

# What stands between « and » is masked, and nothing else.
FOUND = {
    "PHONE": [
        "«+1 415 555 2671» 24 hours", "«+14155552671».", "«+44 (0)20 7946 0958»", "«(+86) 138 1234 5678»",
        "«+86-138-1234-5678»", "«0086 13812345678»", "«8613812345678»", "«0044 20 7946 0958»",
        "«(415) 555-2671»", "«415.555.2671»", "«415 555 2671»", "«1-800-555-0199 ext. 12»", "(«415-555-2671»)",
        "«020 7946 0958»", "«06.12.34.56.78»", "«030/12345678»", "«(11) 91234-5678»", "«415–555–2671»",
        "我的手机«13812345678»谢谢", "«１３８１２３４５６７８»", "«138 1234 5678»", "座机«010-88886666转123»。",
        "«（010）88886666»", "«0755—86013388»", "«400-820-8820»", "tel«13812345678»", "«13812345678»：3个订单",
        "«13812345678» «13912345678»/«13712345678»", "«138 1234 5678» «139 1234 5678»", "John—«415-555-2671»",
        "call me at «4155552671»", "My phone number is «4155552671»", "my number is «4155552671»",
        "The phone number on my account is «4155552671»", "«4155552671» is my cell", "«88886666»是我的电话",
        "phones: «4155552671», «4155552672» or «4155552673»", "Tel. «9472 7916»", "Phone 2: «4155552671»",
        '{"phoneNumber": «4155552671», "item_id": 6469567736}', "order 6469567736, «13812345678»",
        "Where is my order? «13812345678»", "查订单，«13812345678»", "ORD-1001 «138 1234 5678»",
        "2024-01-05 «415-555-2671»", "订单号202401051234，电话«13812345678»", r"a\n«13812345678»",
        r"\u7801«13812345678»", "user_id: «+14155552671»", "1. «138 1234 5678»", "phone: «555 123 4567»",
        "«13812345678», 6469567736", "Li,«13812345678»,1299000", "WeChat ID: «13812345678»",
    ],
    "EMAIL": [
        "«a.b+c@mail.example.co.uk».", "邮箱«13812345678@qq.com»谢谢", "'«o'brien@example.ie»'",
        "<«josé@exämple.de»>", "«ｌｉ＠ｑｑ．ｃｏｍ»", "?email=«a@b.io»&x=1", r"Hi\n«li@qq.com»", "id «a@b.co»",
    ],
    "CARD": [
        "«4111111111111111»", "«4111 1111 1111 1111» 12/25 123", "«4111-1111-1111-1111»", "«3782 822463 10005»",
        "«4111 1111 1111 1111» 123", "卡号«6222021234567890123»请查", "pay for the order with «4111111111111111»",
        "my card is «1234 5678 9012 3456»", "«4111 1111 1111 1111» «5555 5555 5555 4444»",
    ],
    "IBAN": [
        "«GB82 WEST 1234 5698 7654 32» then", "«de89370400440532013000».", "账户«BE68 5390 0754 7034»谢谢",
        "«BE68 5390 0754 7034» from", "IBAN: «DE89 3704 0044 0532 0130 01»",
    ],
    "ID": [
        "身份证«11010519491231002X»。", "«110105 19491231 002x»", "«110105491231002»", "«110101199001011234»",
        "my ID is «11010519491231002X»", "身份证号：«123456789012345678»",
    ],
    "SSN": ["«078-05-1120»", "SSN «078051120»", "social security number is «078 05 1120»"],
}  # fmt: skip
INTACT = [
    "ORD-1001 #W2378156 6469567736 357962501027 credit_card_7815826 TKT-12 TRK26579941", "4155552671",
    "I'm calling about 6469567736", "Phone case (item 6469567736)", "the phone I bought is 6469567736",
    "order 4111111111111111", "tracking number: 4111111111111111", "订单号4111111111111111", "运单号：13812345678",
    "order numbers 13812345678, 13912345678 and 13712345678", "SF13812345678 ORD-13812345678 inv-13812345678",
    "order id 110105194912310021", "112-1234567-1234567", "sku 415-555-2671", "#13812345678",
    "$13812345678", "13812345678.50", "13812345678元", "1,234,567.89 1.234.567,89 1 299 000", "+12345678.90",
    "+25000000", "the phone costs 1299000", "手机1299000元", "+37.7749295, -122.4194155", "0.13812345678",
    "call me on 2024-01-05 12:30", "call me 05.01.2024", "call me between 0900-1700", "01.02.2024 - 05.02.2024",
    "2024-01-05T10:00:00+08:00", "20240105-20240131", "2024/01/05 1234 5678", "01-02-2024 10 20",
    "1700000000 1700000000000 1700000000000000", "call at 1700000000", "94105-1234 02134-1234",
    "12345678-1234-1234-1234-123456789012", "01234567-0123-4567-8901-138123456789",
    "0123456789abcdef0123-1", "01234567890123456789-1", "41111111111111111115-1", "13812345678abcdef012-1",
    "v1.2.3 10.0.19045.3803 120.0.6099.109", "192.168.100.200", "phone 192.168.100.200", "react@18.2.0 a@2x.png",
    "120 415 555 2671 300", "250 138 1234 5678 90", "2019 2020 2021 2022", "| 415 | 555 | 2671 |",
    "1200 4111 1111 1111 1111 1300", "text: 6469567736", "gift card balance 1234567",
    "call_39096608 credit_card_4111111111111111", "56b3c6cb-0793-4576-8498-fecfef78fb5c", "1.634 164.5757",
    "message 12345678-1234-a567-8901-fecfef78fb5c", "message 56b3c6cb-123a-4567-8901-fecfef78fb5c",
    "[PHONE_k3x9a2bq] [CARD_12345678] phone [PHONE_13812345] [EMAIL]",
]  # fmt: skip
MARKED = [(kind, text) for kind, texts in FOUND.items() for text in texts]


def unmarked(text):
    return re.sub("[«»]", "", text)


@pytest.mark.parametrize(("kind", "marked"), MARKED)
def test_personal_data_is_replaced(kind, marked):
    assert mask(unmarked(marked)) == re.sub("«.*?»", f"[{kind}]", marked)
    assert findings(mask, unmarked(marked)) == [(kind, text) for text in re.findall("«(.*?)»", marked)]


@pytest.mark.parametrize("text", INTACT)
def test_other_numbers_stay(text):
    assert mask(text) == text


@pytest.mark.parametrize("unit", HOSTILE)
def test_long_hostile_text_is_masked_to_its_end(unit):
    assert mask(unit * (50_000 // len(unit)) + "\nphone 415-555-2671").endswith("phone [PHONE]")


def test_the_libraries_load_only_when_needed():
    code = (
        "import sys; from deskhand.privacy import mask; mask('order 6469567736, li@qq.com, 13812345678');"
        "assert not {'phonenumbers', 'stdnum'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
