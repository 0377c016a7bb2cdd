"""`eval`."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deskhand import layout
from deskhand.cli.converse import AsJson
from deskhand.cli.tools import Cause
from deskhand.errors import InvalidInput
from deskhand.toolcalls.ledger import DESK_GRAPH

if TYPE_CHECKING:
    from deskhand.devtools.evals.report import Report, Share
    from deskhand.engine.graphs.graph import Graph
    from deskhand.project import Project

Model = Annotated[str | None, typer.Option(help="Ask this model, in place of each agent's own.")]
_LISTED = 20


def evaluate(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Cases, in YAML or JSON Lines.")],
    model: Model = None,
    repeats: Annotated[int, typer.Option(min=1, max=100, help="Run each case this often, for pass^k.")] = 1,
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="Runs at once.")] = 8,
    threshold: Annotated[float, typer.Option(min=0, max=1, help="Exit with 1 below this share of runs.")] = 1,
    live_reads: Annotated[
        bool, typer.Option("--live-reads", help="Read your records, not a sample shop.")
    ] = False,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the report, as JSON.")] = None,
    compare: Annotated[Path | None, typer.Option(metavar="FILE", help="A report that --save wrote.")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run cases through the agents, with no write, and report which layer fails."""
    import asyncio

    from rich.progress import MofNCompleteColumn, Progress

    from deskhand.cli.output import print_json, stderr
    from deskhand.devtools.evals import reader, report
    from deskhand.devtools.evals.junit import to_junit
    from deskhand.devtools.evals.running import Runner
    from deskhand.project.graphs import graph_named

    cases = [case for file in files for case in reader.read(file)]
    earlier = compare and report.saved(compare)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with dry_running() as (project, graphs):
        runner = Runner(project, graph_named(graphs, DESK_GRAPH), model, live_reads)
        for place, case in cases:
            runner.check(place, case)
        for target in filter(None, [save, junit]):
            # In `eval --save evals/*.yaml`, the shell makes the first file of cases the target.
            if target.suffix.lower() in reader.SUFFIXES or target.resolve() in map(Path.resolve, files):
                raise InvalidInput(
                    f"{target} is for cases; write the report to a .json or .xml file of its own."
                )
            _write(target, "", "a")  # Found out now, and not after the model has been paid.
        with Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
            task = bar.add_task("Running", total=len(cases) * repeats)
            tried = asyncio.run(runner.run(cases, repeats, concurrency, lambda: bar.advance(task)))

    found = report.report_of(tried)
    found.change = report.change(earlier, found) if earlier else None
    if save:
        _write(save, found.model_dump_json(indent=2))
    if junit:
        _write(junit, to_junit(found))
    if as_json:
        print_json(found.model_dump())
    else:
        _show(found)
    if not found.rate >= threshold:
        raise typer.Exit(1)


@contextmanager
def dry_running() -> Iterator[tuple["Project", dict[str, "Graph"]]]:
    """Give the project and its graphs, guarded as in a worker, and with the causes that a worker would only log."""
    from deskhand.project import load_project
    from deskhand.project.graphs import load_graphs
    from deskhand.toolcalls.tool import Tool

    root = layout.root()
    log, causes = logging.getLogger("deskhand"), Cause()
    seen: dict[str, logging.LogRecord] = {}
    # Each cause once, and not once a case.
    causes.addFilter(lambda record: seen.setdefault(record.getMessage(), record) is record)
    try:
        with redirect_stdout(sys.stderr):  # A tool's `print` would break `--json`.
            loaded = load_project(root), load_graphs(root)
            log.addHandler(causes)
            Tool.guarded = True  # For good: a thread that a tool has started may outlive the run.
            yield loaded
    finally:
        log.removeHandler(causes)


def _show(found: "Report") -> None:
    from deskhand.cli.output import out, plain
    from deskhand.devtools.tracing import duration

    def say(text: str, style: str = "") -> None:
        out.print(plain(text), style=style, soft_wrap=True)

    failed = [case for case in found.cases if case.failures]
    for case in failed[:_LISTED]:
        say(f"{case.place}  {case.name}" + (f"  ({case.passed} of {case.of})" if case.of > 1 else ""), "bold")
        say(f"  {case.failures[0].layer}: {case.failures[0].why}", "red")
    if failed:
        say(f"{len(failed) - _LISTED} more failed; --json lists all.\n" if failed[_LISTED:] else "", "dim")

    _table(("layer", "passed", "of", "%"), [(name, *_cells(each)) for name, each in found.layers.items()])
    worst_first = sorted(found.tools.items(), key=lambda tool: tool[1].rate)
    _table(("tool", "passed", "of", "%"), [(name, *_cells(each)) for name, each in worst_first])
    _table(("wanted", "got", "times"), [(each.wanted, each.got, each.times) for each in found.confused])

    models = " and ".join("the offline model" if name == "offline" else name for name in found.models)
    say(f"{found.passed} of {found.of} passed ({found.rate:.1%}) with {models or 'no model'}.", "bold")
    if found.pass_k[1:]:
        say(", ".join(f"pass^{k} {rate:.1%}" for k, rate in enumerate(found.pass_k, start=1)))
    say(
        f"Model calls: {found.model_calls:,}. Tokens: {found.input_tokens:,} in, {found.output_tokens:,} out. "
        f"Latency: p50 {duration(found.p50_ms)}, p95 {duration(found.p95_ms)}."
    )
    if change := found.change:
        both = f"On the cases that both have: {change.then.rate:.1%} in the saved run, {change.now.rate:.1%} now."
        say(both if change.now.of else "The saved run has none of these cases.")
        for label, names, style in (("worse", change.worse, "red"), ("better", change.better, "green")):
            for name in names[:_LISTED]:
                say(f"  {label}: {name}", style)
            if names[_LISTED:]:
                say(f"  {label}: {len(names) - _LISTED} more", style)


def _cells(share: "Share") -> tuple[int, int, str]:
    return share.passed, share.of, f"{100 * share.rate:.1f}"


def _table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    from deskhand.cli.output import out, print_table

    if rows:
        print_table(columns, rows[:_LISTED])
        out.print(
            f"{len(rows) - _LISTED} more rows; --json gives all.\n" if rows[_LISTED:] else "", style="dim"
        )


def _write(path: Path, text: str, mode: str = "w") -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode, encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InvalidInput(f"Cannot write {path} ({error.strerror}); choose another file.") from None
