"""Looks a typed word up among the values of a dimension that the caller may see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, and_, func

from deskhand.errors import ToolError
from deskhand.metrics.conditions import as_text
from deskhand.metrics.expression import Sql
from deskhand.metrics.model import Dimension, spelling
from deskhand.metrics.names import did_you_mean, meanings
from deskhand.metrics.visible_rows import VisibleRows

_MAX_SUGGESTION_CANDIDATES = 5000


@dataclass
class KnownValues:
    connection: Connection
    name: str
    dimension: Dimension
    places: Sequence[tuple[VisibleRows, Sql]]
    """Where to look: rows, and the dimension's column in them."""
    is_limited: bool
    """Whether a row filter hides some values. One that is hidden must look like one that does not exist."""

    def has(self, test: Callable[[Sql], Sql]) -> bool:
        """Whether any value passes the test, which is given the column."""
        found = (
            rows.select(as_text(column)).where(test(rows.values.exact(column)))
            for rows, column in self.places
        )
        return any(self.connection.execute(each.limit(1)).first() for each in found)

    def matching(self, word: str) -> Sequence[str]:
        """Return the stored values that a word matches: exactly, else ignoring case, else by a synonym."""
        if self.has(lambda column: as_text(column) == word):
            return [word]
        meant = meanings(self.dimension.values).get(spelling(word), word.strip())
        if matches := self._distinct(lambda text: func.lower(text) == func.lower(meant)):
            return matches
        # With several tables, a listed value may belong to another of them.
        if self.is_listed(meant) and len(self.dimension.table) == 1:
            return [meant]
        raise self.unknown(word)

    def is_listed(self, value: str) -> bool:
        """Whether the file names the value, so that having no records is a true zero."""
        return value in self.dimension.values and not self.is_limited

    def unknown(self, word: str) -> ToolError:
        return ToolError(
            f"No record{self._yours} has the {self.name} {word[:100]!r}. {self._suggestion(word)}"
        )

    def none_contains(self, word: str) -> ToolError:
        return ToolError(f"No {self.name}{self._yours} contains {word[:100]!r}. {self._suggestion(word)}")

    @property
    def _yours(self) -> str:
        return " that your roles may see" if self.is_limited else ""

    def _suggestion(self, word: str) -> str:
        if self.dimension.personal:
            return "Check the spelling."
        some = self._distinct(lambda text: and_(text.is_not(None), text != ""))
        synonyms = self.dimension.values
        return did_you_mean(word, meanings({value[:100]: synonyms.get(value, ()) for value in some}))

    def _distinct(self, test: Callable[[Sql], Sql]) -> list[str]:
        values: list[str] = []
        for rows, column in self.places:
            found = rows.select(as_text(column)).where(test(as_text(column))).distinct()
            values += self.connection.scalars(found.limit(_MAX_SUGGESTION_CANDIDATES))
        return list(dict.fromkeys(values))
