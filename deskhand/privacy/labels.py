"""Labels a number from the words around it."""

import re
from typing import NamedTuple

from deskhand.privacy.lazy import pattern

KEEP = "KEEP"  # an order, an item, an amount: never personal data, whatever it looks like
SOME_ID = "SOME_ID"  # "id" alone, which is also what people call their identity card
WINDOW = 80  # how far back words count


class Label(NamedTuple):
    """A firm label names the number ("phone: …"); any other is only a topic of its sentence."""

    kind: str = ""
    firm: bool = False


NO_LABEL = Label()

# English and Chinese names, shared by running text and field names.
NAMES = {
    "ID": (
        "id ?card|identity(?: card)?|(?:national|resident|citizen|chinese) id|shenfenzheng|sfz",
        "身份证|身份證|身份号|证件号",
    ),
    "SSN": ("ssn|social security", "社会安全号|社安号"),
    "CARD": (
        "(?:credit|debit|bank)?card|cc|visa|mastercard|amex|maestro|unionpay",
        "银行卡|信用卡|借记卡|储蓄卡|卡号|卡號",
    ),
    "PHONE": (
        "(?:tele|cell|mobile)?phone|mobile|mob|cell|tel|fax|landline|hotline|whatsapp|msisdn",
        "手机|手機|电话|電話|座机|传真|热线|联系方式",
    ),
    KEEP: (
        "order|item|product|variant|sku|tracking|waybill|awb|shipment|parcel|invoice|receipt|ticket"
        "|transaction|txn|reference|ref|serial|imei|isbn|ean|upc|gtin|barcode|part|job|uuid|version|build|zip"
        "|amount|total|subtotal|sum|price|cost|balance|revenue|gmv|sales|profit|quantity|qty|count|size|bytes"
        "|timestamp|date|usd|eur|gbp|cny|rmb",
        "订单|訂單|运单|单号|單號|快递[号单]|物流|商品|货号|编号|流水|交易|发票|工单|序列号|条码"
        "|金额|价格|总额|总计|合计|余额|销售额|收入|营收|数量|时间戳",
    ),
    SOME_ID: ("id", "标识"),
}

# Ways to ask for a call. They label what follows in a sentence, but make no sense as field names.
_CALL = (
    r"(?:call|ring|text|reach|contact|message|phone) (?:me|us|him|her|them)|(?:call|dial|contact)(?=[ :])"
    r"|(?:my|his|her|their|our|your|contact)(?: new| old| home| work| office)? number"
    r"|(?:reached|reachable|contacted) (?:at|on)|we ?chat(?: id)?|[wv]x"
)
_CALL_ZH = "微信|联系我|联系|致电|拨打|打给我|回电|请打|我的号码"
_ABOUT_CALLS = "call|called|calling|answer|answering|message|text|sms|contact|office|desk|home|work"


_CUES = {"CALL": (_CALL, _CALL_ZH), **NAMES, "TOPIC": (_ABOUT_CALLS, "短信")}
_ENGLISH = "|".join(f"(?P<{kind}>{english})" for kind, (english, _) in _CUES.items())
_CHINESE = "|".join(f"(?P<{kind}_>{chinese})" for kind, (_, chinese) in _CUES.items())
_CUE = pattern(rf"(?<![a-z])(?=[a-z])(?:{_ENGLISH})(?:s|number|num|no)?(?![a-z])|(?=[一-鿿])(?:{_CHINESE})")
_CAMEL = pattern(r"[A-Z](?<=[a-z].)(?=[a-z]|(?<=I)D)")

# What may stand between a label and its number. Little is allowed after a label that stops masking:
# in "where is my order? 13812345678" the number is not the order's.
_NAMING = r"numbers?|num|no\.?|nr\.?|ids?|codes?|is|are|was|号码|编号|[号號码是为為]"
_AFTER_KEEP = pattern(rf"""(?:[:：]\s*+|[ \t#=*`"'“「(\[/\\|+-]|{_NAMING})*+""")
_AFTER_PERSONAL = pattern(
    rf"(?:\W|\d(?=\W*[:=：])|(?:{_NAMING}|at|on|to|me|my|it|s|back|now|new|has|been|changed|should|be|please)(?![a-z])"
    r"|号码|[号码是为我的了]|[改换][成为]|一下)*+"
)
_SENTENCE_END = pattern(r"[.!?]\s|[\n。！？]|\",")
_ABOUT_NUMBER = pattern(r" ?(?:number|号)")

# What may follow a number and say what it is. A stream holds a number back while one of these may come.
_PHONE_TYPES = ("mobile", "cell", "fax", "phone", "tel", "office", "home", "work")
AFTER = {
    **{f"{gap}{line}": Label("PHONE") for gap in (" ", "-", " (") for line in _PHONE_TYPES},
    **dict.fromkeys((" fax", "-fax", " (fax", "-mobile", " (mobile", " (cell"), Label("PHONE", True)),
    **{f" is my {line}": Label("PHONE", True) for line in ("number", "phone", "mobile", "cell")},
    **{f"是我{of}{line}": Label("PHONE", True) for of in ("", "的") for line in ("手机", "电话", "号码")},
    **{
        f"{gap}{unit}": Label(KEEP, True)
        for gap in ("", " ")
        for unit in ("元", "美元", "usd", "eur", "cny", "rmb", "dollars", "euros", "yuan", "bytes")
    },
}
LONGEST_AFTER = max(map(len, AFTER)) + 1
_AFTER = pattern("|".join(re.escape(words) + ("(?![a-z])" if words.isascii() else "") for words in AFTER))


def spaced(name: str) -> str:
    """Convert `phoneNumber` and `phone_number` to `phone number`."""
    return _CAMEL.sub(lambda capital: f" {capital[0]}", name).replace("_", " ").lower()


def label_before(before: str) -> Label:
    """Return the label that the last cue word in `before` gives to the number after it."""
    words = spaced(before)
    # Only the last cue and its neighbour count, and most are in the last clause.
    clause = max(words.rfind(", "), words.rfind("\n "), 0)
    cues = list(_CUE.finditer(words, clause)) or list(_CUE.finditer(words, 0, clause))
    if not cues:
        return NO_LABEL
    kind, gap = _kind(cues[-1]), words[cues[-1].end() :]
    if kind in (KEEP, SOME_ID):
        if not _AFTER_KEEP.fullmatch(gap):
            return NO_LABEL
        named = len(cues) > 1 and _kind(cues[-2]) == KEEP and cues[-2].end() + 1 >= cues[-1].start()
        return Label(KEEP if named else kind, True)
    if kind == "TOPIC":
        return Label("PHONE") if _AFTER_PERSONAL.fullmatch(gap) or not _SENTENCE_END.search(gap) else NO_LABEL
    kind = "PHONE" if kind == "CALL" else kind
    if _AFTER_PERSONAL.fullmatch(gap):
        return Label(kind, True)
    if _SENTENCE_END.search(gap):
        return NO_LABEL
    # "The phone number on my account is …", but not "the phone that I bought is …".
    return Label(
        kind, bool(_ABOUT_NUMBER.match(gap)) and gap.rstrip(" :：").endswith((" is", " to", "是", "为"))
    )


def label_after(after: str) -> Label:
    match = _AFTER.match(after.lower())
    return AFTER[match[0]] if match else NO_LABEL


def _kind(cue: re.Match[str]) -> str:
    return str(cue.lastgroup).removesuffix("_")
