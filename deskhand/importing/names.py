"""Column names that are the same on every database, and need no quotes in a metrics file."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

# PostgreSQL cuts a name at 63 bytes; the rest is room for a repeated name's number.
MAX_BYTES = 58
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SIGNS = str.maketrans({"#": " number ", "%": " percent "})
_POSTGRES_SYSTEM_COLUMNS = ("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid")

_TO_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u3000\u202f\u2009−–’￥", "   --'¥"
)


def snake(text: str) -> str:
    """`Order ID`, `OrderId` and `order-id` all give `order_id`."""
    spaced = _CAMEL_CASE_BOUNDARY.sub(" ", unicodedata.normalize("NFKC", text[:200])).translate(_SIGNS)
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def column_names(headers: Iterable[str]) -> list[str]:
    names: dict[str, None] = {}
    repeats = Counter(_POSTGRES_SYSTEM_COLUMNS)
    for position, header in enumerate(headers, 1):
        base = snake(header) or f"column_{position}"
        # In a metrics file, `sum: 2016` would add up the number itself.
        base = f"column_{base}" if base[0].isdigit() else base
        name = base = base.encode()[:MAX_BYTES].decode(errors="ignore")
        while name in names or name in _POSTGRES_SYSTEM_COLUMNS:
            repeats[base] = max(repeats[base], 1) + 1
            name = f"{base}_{repeats[base]}"
        names[name] = None
    return list(names)


def half_width(text: str) -> str:
    """Convert full-width digits and signs to ASCII. NFKC would also turn 10² into 102."""
    return text if text.isascii() else text.translate(_TO_HALF_WIDTH)
