"""`import`."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer

from deskhand.errors import InvalidInput

Many = list[str] | None


def _option(panel: str, name: str, metavar: str | None, help: str, **more: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel, **more)


_ROWS, _VALUES, _TICKETS = "Finding the rows", "Reading the values", "With --tickets"


def import_file(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV, xlsx, xls or ods.")],
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="Load it as this table, in place of an earlier import.")
    ] = None,
    tickets: Annotated[bool, typer.Option("--tickets", help="Load it as the desk's tickets.")] = False,
    encoding: Annotated[str, _option(_ROWS, "--encoding", "NAME", "A CSV file's, such as gbk.")] = "utf-8",
    separator: Annotated[
        Literal[",", ";", "|", "tab"] | None,
        _option(_ROWS, "--separator", None, "A CSV file's, if misjudged."),
    ] = None,
    tab: Annotated[Many, _option(_ROWS, "--tab", "NAME", "Read only this tab of a workbook.")] = None,
    header_row: Annotated[
        int | None, _option(_ROWS, "--header-row", "N", "The row of column names.", min=1)
    ] = None,
    skip_row: Annotated[
        Many, _option(_ROWS, "--skip-row", "N", "Leave this row out; TAB!N among tabs.")
    ] = None,
    keep_totals: Annotated[
        bool, _option(_ROWS, "--keep-totals", None, "Keep rows that look like totals.")
    ] = False,
    dates: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, _option(_VALUES, "--dates", None, "The order in 01/02/2026.")
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, _option(_VALUES, "--decimal", None, "The decimal mark.")
    ] = None,
    timezone: Annotated[
        str | None, _option(_VALUES, "--timezone", "ZONE", "Of times that name none, if not the desk's.")
    ] = None,
    types: Annotated[Many, _option(_VALUES, "--type", "HEADER=TYPE", "text, number or time.")] = None,
    empty: Annotated[Many, _option(_VALUES, "--empty", "TEXT", "Take this as an empty cell.")] = None,
    column: Annotated[Many, _option(_TICKETS, "--column", "FIELD=HEADER", "As in subject=Topic.")] = None,
    status: Annotated[Many, _option(_TICKETS, "--status", "THEIRS=OURS", "As in Parked=open.")] = None,
    priority: Annotated[Many, _option(_TICKETS, "--priority", "THEIRS=OURS", "As in S1=urgent.")] = None,
) -> None:
    """Load a sheet as a table for analytics, or a helpdesk's export as tickets. All or nothing."""
    if tickets == (table is not None):
        raise InvalidInput("Say what the file is: either --table NAME for analytics, or --tickets.")
    if not tickets and (column or status or priority):
        raise InvalidInput(
            "--column, --status and --priority are for --tickets; leave them out with --table."
        )
    from deskhand.cli.output import note, plain, print_table
    from deskhand.importing.helpdesk_export import Mappings
    from deskhand.importing.options import Options
    from deskhand.importing.tables import import_table
    from deskhand.importing.tickets import import_tickets
    from deskhand.settings import settings

    # Rows hold no reference cycles, and collecting every few hundred rows takes a third of the time.
    gc.set_threshold(200_000)
    with _progress_bar() as progress:
        options = Options(
            encoding=encoding,
            separator="\t" if separator == "tab" else separator,
            tabs=tab or (),
            header_row=header_row,
            skip_rows=skip_row or (),
            keep_totals=keep_totals,
            dates=dates,
            decimal={"point": ".", "comma": ","}[decimal] if decimal else None,
            timezone=_zone(timezone) if timezone else settings().timezone,
            types=_pairs("--type", types),
            empty=empty or (),
            progress=progress,
        )
        if table is None:
            mappings = Mappings(
                _pairs("--column", column), _pairs("--status", status), _pairs("--priority", priority)
            )
            summary = import_tickets(file, options, mappings)
        else:
            summary = import_table(file, table, options)
    print(plain(summary.headline), end="\n\n")
    print_table(summary.headings, summary.columns)
    print("".join(f"\n{plain(line)}" for line in summary.notes), end="\n\n" if summary.notes else "\n")
    note("Next: deskhand metrics " + ("query tickets --by status" if tickets else "init"), "green")


def _pairs(option: str, given: Many) -> dict[str, str]:
    for pair in given or ():
        if "=" not in pair:
            raise InvalidInput(
                f"{option} takes a pair with = between, not {pair!r}; see `deskhand import --help`."
            )
    return {left.strip(): right.strip() for left, right in (pair.split("=", 1) for pair in given or ())}


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidInput(
            f"There is no time zone {name!r}; name one as in --timezone Asia/Shanghai."
        ) from None


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, float], None]]:
    from rich.progress import Progress

    from deskhand.cli.output import stderr

    with Progress(console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
        task = bar.add_task("Opening", total=None)
        yield lambda step, share: bar.update(task, description=step, total=1, completed=share)
