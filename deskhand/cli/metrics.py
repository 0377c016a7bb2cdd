"""`metrics init`, `metrics list` and `metrics query`."""

import re
import shlex
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any

import typer

from deskhand.errors import InvalidInput

app = typer.Typer(help="Draft the metrics file, and try it with no model.", no_args_is_help=True)

_TEST = re.compile(r"(.+?) *(!=|<=|>=|[=<>~]) *(.*)", re.DOTALL)
_MONEY = re.compile("(?:sales|revenue|total|amount|额)_sum|gross")
_MAX_NAMED = 8

Names = list[str] | None
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


@app.command()
def init() -> None:
    """Draft tools/metrics.yaml from the database's tables and keys. Your edits are kept."""
    from deskhand.cli.output import note, plain
    from deskhand.metrics import location
    from deskhand.metrics.draft import draft

    drafted = draft(location.FILE)
    if not drafted.entries:
        print(f"{drafted.path} already has every table of {drafted.database}.\nNext: deskhand metrics list")
        return
    added = {
        section: [entry for entry in drafted.entries if entry.section == section and not entry.is_personal]
        for section in ("metrics", "dimensions", "joins")
    }
    counts = ", ".join(f"{section}: {len(entries)}" for section, entries in added.items() if entries)
    print(f"Drafted {drafted.path} from {drafted.database} ({counts}).")
    personal = [entry.name for entry in drafted.entries if entry.is_personal]
    for what, names in (
        ("Commented out as personal", personal),
        ("Left out as secret or not plain data", drafted.left_out),
        (
            "Some words already mean the shop's or other tables' figures, so ask with",
            drafted.synonym_conflicts,
        ),
    ):
        if names:
            more = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
            note(f"{what}: {', '.join(names[:_MAX_NAMED])}{more}.")
    if drafted.path != location.FILE:
        print(f"{location.FILE} is yours, and is unchanged. Copy the entries that you want into it.")
        return
    first = max(
        added["metrics"],
        key=lambda entry: ("time" in entry.body, "sales" in entry.synonyms, bool(_MONEY.search(entry.name))),
    )
    by_year = " --by year" if "time" in first.body else ""
    print(plain(f"Next: deskhand metrics query {shlex.quote(first.name)}{by_year}"))


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the metrics and dimensions."""
    from deskhand.cli.output import out, print_json, print_table
    from deskhand.metrics import Metrics, in_force
    from deskhand.toolcalls.ledger import EVERY_ROLE

    described = Metrics(in_force()).describe([EVERY_ROLE])
    if as_json:
        print_json(described)
        return
    for section, entries in described.items():
        print_table([section, ""], (list(entry.values()) for entry in entries))
        out.print()


@app.command()
def query(
    metrics: Annotated[Names, typer.Argument(metavar="METRIC", help="With none, --by is listed.")] = None,
    by: Annotated[
        Names, typer.Option(metavar="D", help="Break down by a dimension. Repeat for more.")
    ] = None,
    period: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Such as 'last month' or 2025-Q3.")
    ] = None,
    where: Annotated[
        Names, typer.Option(metavar="D=VALUE", help="Also != < <= > >= and ~ (contains), on metrics too.")
    ] = None,
    sort: Annotated[Names, typer.Option(metavar="'NAME [asc|desc]'", help="The order of the rows.")] = None,
    top: Annotated[int | None, typer.Option(metavar="N", help="Keep the first N rows.")] = None,
    show: Annotated[
        Names,
        typer.Option(metavar="share|change", help="Add the share of the total, or the change over time."),
    ] = None,
    role: Annotated[
        Names, typer.Option(metavar="R", help="Ask with only this role. Repeat for more.")
    ] = None,
    limit: Annotated[
        int, typer.Option(min=1, max=10**9, metavar="N", help="The most rows to print.")
    ] = 10_000,
    as_json: Json = False,
) -> None:
    """Get figures straight from the metrics file, with every role unless --role names some."""
    from deskhand.cli.output import note, print_json, print_table
    from deskhand.metrics import Metrics, in_force
    from deskhand.toolcalls.ledger import EVERY_ROLE

    filters = _filters(where or [])
    if show and "show" in filters:
        raise InvalidInput("--show cannot go with a filter called show; use a synonym of that dimension.")
    filters = (
        {"show": show}
        | filters
        | {
            "period": period,
            "sort": sort,
            "top": None if top is None else str(top),
        }
    )
    file = Metrics(in_force())
    with file.query(
        metrics or [],
        by or [],
        None,
        filters,
        now=datetime.now(UTC),
        roles=role or [EVERY_ROLE],
        limit=limit,
        timeout=600,
    ) as answer:
        rows = list(answer.rows)
    about = answer.about
    if as_json:
        totals = {"totals": _row_in_json(about["totals"])} if "totals" in about else {}
        print_json({"rows": [*map(_row_in_json, rows)], **about, **totals})
        return
    print_table(answer.columns, ([*map(_as_shown, row.values())] for row in rows))
    if not rows:
        note("No rows.")
    if overall := about.get("totals"):
        note(f"Overall: {', '.join(f'{name} {_as_shown(value)}' for name, value in overall.items())}")
    if about["start"]:
        note(f"{about['start']} to {about['end']} ({about['timezone']})")
    if role and file.model.row_filters and "limited_to" not in about:
        note(f"No row filter applies to {', '.join(role)}, so this covers every row.")
    for name, values in about.get("where", {}).items():
        note(f"{name}: {', '.join(values)}")
    for name, text in about.get("definitions", {}).items():
        note(f"{name}: {text}")
    for text in about.get("notes", ()):
        note(text.replace("Export a report", "Raise --limit"))


def _filters(terms: list[str]) -> dict[str, Any]:
    """Parse the --where options. Repeating a name with = or != adds a value."""
    from deskhand.metrics import OPTIONS

    filters: dict[str, dict[str, list[str]]] = {}
    for term in terms:
        if not (match := _TEST.fullmatch(term)):
            raise InvalidInput(f"Cannot read --where {term[:100]!r}; write it as in --where region=North.")
        name, operator, value = match.groups()
        if name in OPTIONS and name != "show":
            raise InvalidInput(f"{name} is not a filter; give it as --{name}.")
        filters.setdefault(name, {}).setdefault(operator.replace("~", "contains"), []).append(value)
    return filters


def _as_shown(value: Any) -> Any:
    return f"{value:f}" if isinstance(value, Decimal) else value


def _row_in_json(row: dict[str, Any]) -> dict[str, Any]:
    return {name: _in_json(value) for name, value in row.items()}


def _in_json(value: Any) -> Any:
    """Convert a decimal to a JSON number, unless it has more digits than a float keeps."""
    from deskhand.toolcalls.serializing import as_json

    is_safe = isinstance(value, Decimal) and value.is_finite() and Decimal(str(float(value))) == value
    return float(value) if is_safe else as_json(value)
