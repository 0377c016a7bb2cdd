"""The vocabulary of periods."""

import re
import unicodedata
from collections.abc import Iterable

_PLAIN = str.maketrans("個這週禮間過來從當號兩現後內財–—−〜’", "个这周礼间过来从当号两现后内财---~'")
_NAMES = "january february march april may june july august september october november december"
_COUNTS = "one two three four five six seven eight nine ten eleven twelve"
_DIGITS = {digit: value for value, digit in enumerate("〇一二三四五六七八九")} | {"零": 0, "两": 2}

MONTHS = {form: at for at, name in enumerate(_NAMES.split(), 1) for form in (name, name[:3])} | {"sept": 9}
COUNTS = {name: at for at, name in enumerate(_COUNTS.split(), 1)}
COUNTS |= {"a": 1, "fourteen": 14, "fifteen": 15, "twenty": 20, "thirty": 30, "sixty": 60, "ninety": 90}
ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "1st": 1, "2nd": 2, "3rd": 3, "4th": 4}
UNITS = {"天": "day", "日": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month"}
UNITS |= {"季度": "quarter", "季": "quarter", "半年": "half", "年": "year"}
UNITS |= {"w": "week", "m": "month", "q": "quarter", "h": "half", "y": "year"}
_OFFSETS = {"this": 0, "current": 0, "last": -1, "previous": -1, "prior": -1, "next": 1}
_OFFSETS |= {"today": 0, "now": 0, "yesterday": -1, "day before yesterday": -2, "tomorrow": 1}
_OFFSETS |= {"本": 0, "这": 0, "当": 0, "今": 0, "昨": -1, "去": -1, "明": 1}
_OFFSETS |= {"before last": -2, "after next": 2, "前": -2, "大前": -3}


def either(words: Iterable[str]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


def fold(text: str) -> str:
    """Convert to lower case, half width and simplified Chinese, one character for one, so spans still fit."""
    return "".join(map(_fold, text)).translate(_PLAIN)


def _fold(character: str) -> str:
    if character.isspace():
        return " "
    folded = unicodedata.normalize("NFKC", character).lower()
    return folded if len(folded) == 1 else character


def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern in which a space means optional whitespace. Bounding that keeps matching linear."""
    return re.compile(pattern.replace(" ", r"\s{0,3}"), re.ASCII)


def number(word: str) -> int:
    """Parse 30, thirty, third, 三十, 二〇二五 or a month's name."""
    if word.isdecimal():
        return int(word)
    if named := (MONTHS.get(word) or COUNTS.get(word) or ORDINALS.get(word)):
        return named
    tens, ten, ones = word.partition("十")
    if ten:
        return 10 * _DIGITS.get(tens, 1) + _DIGITS.get(ones, 0)
    return int("".join(str(_DIGITS[digit]) for digit in word))


def offset(words: str) -> int:
    """Parse last, yesterday or 上上, as a number of steps from now."""
    return words.count("下") - words.count("上") or _OFFSETS[" ".join(words.split())]
