"""Fills a file of phrasings with the figures of a result, and plants a wrong one on request.

In a phrasing, A, B and C are rows, T the totals, and R each row in turn on a line that starts with @. In a series, A
is the step after B. {A} is a row's label, {A:revenue} a figure, {A:rose/fell} the word that fits its change, {A:rank}
its place and {A:step} its quarter. {X:change_percent} is a change that no result holds.
"""

import calendar
import math
import random
import re
from pathlib import Path

import yaml

FAULTS = ("another row's", "a share of cut rows", "a sum of distinct counts", "an invented change")
_SLOT = re.compile(r"\{([ABCRTX])(?::([^{}]+))?\}")
_COLUMNS = {"share": "revenue_share", "change": "revenue_change", "change_percent": "revenue_change_percent"}
_UNITS = {
    "en": ((1e9, ("bn", " billion")), (1e6, ("M", " million")), (1e3, ("k", "K", " thousand"))),
    "zh": ((1e8, ("亿", " 亿")), (1e4, ("万", " 万"))),
}
_HEDGES = {"en": ("about ", "roughly ", "~", "over "), "zh": ("约", "大约", "约", "超过")}


def answers(scenes, phrasings, count, *, wrong, seed=18):
    """Yield (answer, result, the wrong figure as written or None, its kind of fault)."""
    chance = random.Random(seed)
    book = yaml.safe_load(Path(__file__).with_name(f"{phrasings}.yaml").read_text())
    for number in range(count):
        language, fault = ("en", "zh")[number % 2], FAULTS[number // 2 % 4] if wrong else None
        while True:
            kind = chance.choice(list(scenes))
            year, result = chance.choice(scenes[kind])
            parts = chance.sample(book[language][kind], chance.randint(1, 3))
            if fault == "an invented change" and chance.random() < 0.5:
                parts.append(chance.choice(book[language]["invented"]))
            writer = _Writer(chance, language, kind, result)
            text = writer.write(parts, fault).replace("{year}", str(year)).replace("{prior}", str(year - 1))
            if bool(writer.planted) == wrong:
                yield text, result, writer.planted, fault
                break


class _Writer:
    def __init__(self, chance, language, kind, result):
        self.chance, self.language, self.kind, self.result = chance, language, kind, result
        self.planted = None

    def write(self, parts, fault):
        pieces = [piece for part in parts for piece in self._pieces(part)]
        slots = [at for at, piece in enumerate(pieces) if not isinstance(piece, str)]
        invented = [at for at in slots if pieces[at][0] == "X"]
        fitting = invented or [at for at in slots if self._wrong_values(*pieces[at], fault)]
        target = self.chance.choice(fitting) if fitting else None
        return "".join(
            piece if isinstance(piece, str) else self._figure(*piece, fault if at == target else None)
            for at, piece in enumerate(pieces)
        ).strip()

    def _pieces(self, phrasing):
        """Yield text, and (letter, row, column) for each figure."""
        rows = self.result["rows"]
        whole = [row for row in rows if None not in row.values()]
        if self.kind == "series":
            at = self.chance.randrange(1, len(rows))
            chosen = [rows[at], rows[at - 1], self.chance.choice(rows[: at - 1] + rows[at + 1 :])]
        else:
            chosen = sorted(self.chance.sample(whole, 3), key=rows.index)
        totals = self.result["totals"]
        named = dict(zip("ABC", chosen, strict=True)) | {"X": {}}
        named["T"] = totals["revenue"] if self.kind == "comparison" else totals
        yield "\n" * ("\n" in phrasing)
        for line in phrasing.splitlines():
            for row in whole[:6] if line.startswith("@") else [None]:
                parts = _SLOT.split(line.removeprefix("@") + "\n" * ("\n" in phrasing))
                for text, letter, column in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
                    yield text
                    yield self._piece(letter, (named | {"R": row})[letter], column)
                yield parts[-1]
        yield "\n" if "\n" in phrasing else self.chance.choice([" ", "\n\n"])

    def _piece(self, letter, row, column):
        if not column:
            return self._label(next(iter(row.values())))
        if column == "step":
            return self._label(row["quarter"])
        if column == "rank":
            return str(self.result["rows"].index(row) + 1)
        if "/" in column:
            return column.split("/")[float(self._value(row, "change")) < 0]
        return letter, row, column

    def _label(self, label):
        if not (match := re.fullmatch(r"(\d{4})-(Q?)(\d\d?)", label)):
            return self.chance.choice([label, label, label, f"**{label}**"])
        year, part = match[1], int(match[3])
        if match[2]:
            ordinal, han = ("first", "second", "third", "fourth")[part - 1], "一二三四"[part - 1]
            english = [f"Q{part}", f"Q{part} {year}", f"the {ordinal} quarter"]
            chinese = [f"第{han}季度", f"{han}季度", f"{year}年Q{part}", f"{year}年第{part}季度"]
        else:
            english = [
                calendar.month_name[part],
                calendar.month_abbr[part],
                f"{calendar.month_name[part]} {year}",
            ]
            chinese = [f"{part}月", f"{part}月份", f"{year}年{part}月"]
        return self.chance.choice([label, *(english if self.language == "en" else chinese)])

    def _value(self, row, column):
        name = column.removeprefix("signed_")
        return row.get(name, row.get(_COLUMNS.get(name)))

    def _wrong_values(self, letter, row, column, fault):
        rows = self.result["rows"]
        if fault == "another row's" and letter != "T":
            return [value for other in rows if (value := self._value(other, column)) is not None]
        if fault == "a share of cut rows" and column == "share":
            return [float(row["revenue"]) / sum(float(other["revenue"]) for other in rows)]
        if fault == "a sum of distinct counts" and (letter, column) == ("T", "buyers"):
            return [sum(other["buyers"] for other in rows)]
        if fault == "an invented change" and column.endswith("change_percent"):
            return [self.chance.uniform(1, 60)]
        return []

    def _figure(self, letter, row, column, fault):
        style = self.chance.random()
        right = "" if letter == "X" else self._spell(self._value(row, column), column, style)
        if not fault:
            return right
        wrong = self._spell(self.chance.choice(self._wrong_values(letter, row, column, fault)), column, style)
        self.planted = wrong if wrong != right else None
        return wrong

    def _spell(self, value, column, style):
        """Round and write a value. The same `style` gives the same rounding, unit and hedge."""
        pick, value = random.Random(style), float(value)
        sign = ("-" if value < 0 else "+") if column.startswith("signed") and value else ""
        if column == "buyers":
            return f"{value:.0f}"
        if column == "share" or column.endswith("percent"):
            return f"{sign}{abs(value) * (100 if column == 'share' else 1):.{pick.choice([0, 1, 1, 2])}f}%"
        size, names = next((unit for unit in _UNITS[self.language] if abs(value) >= unit[0]), (1, ("",)))
        if pick.random() < 0.3:
            size, names = 1, ("",)
        places, amount = pick.choice([0, 2] if size == 1 else [1, 1, 2]), abs(value) / size
        hedge = pick.choice(_HEDGES[self.language]) if pick.random() < 0.2 and not sign else ""
        if hedge in ("over ", "超过"):
            amount = math.floor(amount * 10**places) / 10**places
        number = f"{amount:{pick.choice([',', ',', ''])}.{places}f}{pick.choice(names)}"
        money = pick.choice(
            ["${}", "${}", "{}", "USD {}"] if self.language == "en" else ["{}元", "{}", "¥{}", "{}美元"]
        )
        return hedge + sign + money.format(number)
