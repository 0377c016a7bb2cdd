"""Finds the caller's roles, and the row filters that apply to them."""

from collections.abc import Collection
from difflib import SequenceMatcher

from deskhand.errors import ToolError
from deskhand.metrics.model import Model, RowFilters, spelling
from deskhand.toolcalls.context import context_in_job
from deskhand.toolcalls.ledger import EVERY_ROLE

_MISSPELT_ABOVE = 0.8
_MAX_NAMED = 10


def caller_roles(model: Model) -> Collection[str]:
    """Return the roles of the running tool call or node. A lost context grants nothing."""
    if call := context_in_job():
        return call.roles
    if model.row_filters:
        raise ToolError(
            "The metrics file has row filters, and the caller is unknown here. Pass `roles=`, or in a thread "
            "of your own, run the function with `contextvars.copy_context().run`."
        )
    return ()


def row_filters_for(model: Model, roles: Collection[str]) -> RowFilters:
    """Return the filters of these roles. With none, the caller sees every row."""
    if EVERY_ROLE in roles:
        return {}
    if held := {role: kept for role, kept in model.row_filters.items() if role in roles}:
        return held
    # A slip in a role's name, here or in the file, would otherwise show every row.
    for role in sorted(roles):
        if any(_look_alike(role, listed) for listed in model.row_filters):
            raise ToolError(
                f"The role {role!r} has no row filter, but one with almost that name has. "
                "Correct the role or `row_filters` in the metrics file, or give them clearly different names."
            )
    return {}


def describe_filters(row_filters: RowFilters) -> str:
    """Return words such as "country: Canada, Mexico; or country: USA and city: Boston"."""

    def listed(values: tuple[str, ...]) -> str:
        more = f" and {len(values) - _MAX_NAMED:,} more" if len(values) > _MAX_NAMED else ""
        return ", ".join(values[:_MAX_NAMED]) + more

    return "; or ".join(
        " and ".join(f"{name}: {listed(values)}" for name, values in kept.items())
        for kept in row_filters.values()
    )


def _look_alike(role: str, listed: str) -> bool:
    role, listed = (spelling(each.replace("-", " ")) for each in (role, listed))
    if listed.startswith(f"{role} "):  # As `analyst_b` is a kind of `analyst`.
        return False
    role, listed = role.replace(" ", ""), listed.replace(" ", "")
    return abs(len(role) - len(listed)) <= 1 and SequenceMatcher(None, role, listed).ratio() > _MISSPELT_ABOVE
