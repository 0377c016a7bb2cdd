"""Money, times and text: how each is stored, and how it is shown."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from sqlalchemy import DateTime, Dialect, Text, TypeDecorator
from sqlalchemy.types import UserDefinedType

from deskhand.settings import settings

_EPOCH = datetime.fromtimestamp(0, UTC)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def to_cents(amount: Decimal) -> int:
    numerator, denominator = amount.as_integer_ratio()
    return numerator * 100 // denominator


def from_cents(cents: int) -> Decimal:
    return Decimal(f"{cents}e-2")


def local(moment: datetime | None) -> datetime | None:
    """Convert a stored time to the desk's time zone, to the second."""
    return moment.astimezone(settings().timezone).replace(microsecond=0) if moment else None


def from_ms(ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=ms)


def to_ms(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(milliseconds=1)


def storable(text: str) -> str:
    """Replace what cannot be stored: PostgreSQL takes no NUL, and neither database takes a lone surrogate."""
    return _UNSTORABLE.sub("\ufffd", text)


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def fold_id(typed: str) -> str:
    """Normalise a typed id: case, character width, and any `#` or spaces around it."""
    return unicodedata.normalize("NFKC", typed).casefold().strip().lstrip("#").strip()


class FreeText(TypeDecorator[str]):
    """Text that a person or a model wrote."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else storable(value)


class TsVector(UserDefinedType[str]):
    """PostgreSQL's TSVECTOR. SQLAlchemy's own type would load that dialect at every start."""

    cache_ok = True

    def get_col_spec(self, **kw: object) -> str:
        return "TSVECTOR"


class UtcTime(TypeDecorator[datetime]):
    """Stored in UTC and aware in Python, though SQLite keeps no zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        if value.utcoffset() is None:
            raise ValueError(f"{value} has no time zone. Give it one, as in `tzinfo=UTC`.")
        return value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
