"""The little that Deskhand itself must know about English and Chinese."""

import re

_HAN = re.compile(r"[\u3400-\u9fff]")
_NOT_WORDS = re.compile(r"[\s,.!，。！~～]+")
_YES = {"yes", "y", "yeah", "yep", "yes please", "ok", "okay", "sure", "confirm", "confirmed", "go ahead"}
_YES |= {"是", "是的", "好", "好的", "对", "对的", "可以", "行", "确认", "确定", "同意", "確認", "確定"}
_NO = {"no", "n", "nope", "no thanks", "no thank you", "cancel", "stop"}
_NO |= {"不", "否", "不是", "不要", "不用", "不用了", "不行", "取消", "算了"}


def is_chinese(text: str) -> bool:
    return _HAN.search(text) is not None


def plain_answer(text: str) -> bool | None:
    """True for a plain yes, False for a plain no, None for all else ("yes, but…" and "yes?" too)."""
    words = _NOT_WORDS.sub(" ", text).strip().casefold()
    return True if words in _YES else False if words in _NO else None
