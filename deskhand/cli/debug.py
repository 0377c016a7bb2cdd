"""`trace`, `replay`, `eval` and `studio`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deskhand import layout
from deskhand.cli.converse import AsJson
from deskhand.cli.evaluate import Model, dry_running, evaluate
from deskhand.errors import InvalidInput, suggest
from deskhand.results import Step
from deskhand.toolcalls.ledger import DESK_GRAPH

if TYPE_CHECKING:
    from rich.tree import Tree

    from deskhand.devtools.recorded import Recorded
    from deskhand.devtools.tracing import Line

JobId = Annotated[str, typer.Argument(metavar="JOB", help="As `deskhand jobs` lists it.")]
Full = Annotated[bool, typer.Option("--full", help="Do not cut long arguments and results.")]


def trace(job: JobId, full: Full = False, as_json: AsJson = False) -> None:
    """Show what a job did, step by step, with times and tokens."""
    from deskhand.cli.output import print_json
    from deskhand.cli.session import reading
    from deskhand.devtools.tracing import masked_steps

    with reading() as client:
        steps = masked_steps(client.job(job).trace())
    if as_json:
        print_json(steps)
    else:
        _print_tree(f"Job {job}", steps, full)


def replay(
    job: JobId,
    model: Model = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Run every read again, to try a fixed function.")
    ] = False,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add the replay to these eval cases.")
    ] = None,
    full: Full = False,
    as_json: AsJson = False,
) -> None:
    """Run a job again on today's prompts and tools, with no write, and show where it first differs."""
    import asyncio

    from deskhand.cli.output import note, out, plain, print_json
    from deskhand.devtools import replaying
    from deskhand.devtools.evals import reader, saving
    from deskhand.devtools.tracing import masked_steps, shown
    from deskhand.engine.trace import steps_of
    from deskhand.project.graphs import graph_named

    with dry_running() as (project, graphs):
        recorded = _recorded(job, with_state=True)
        graph = graph_named(graphs, recorded.job.request.graph)
        if save and graph.name != DESK_GRAPH:
            raise InvalidInput(
                f"Eval cases are for the desk, and this job ran {graph.name!r}; leave out --save."
            )
        played = asyncio.run(replaying.replay(project, graph, recorded, model=model, fresh=fresh))
    then, now = masked_steps(steps_of(recorded.job)), masked_steps(played.trace())
    difference = replaying.first_difference(then, now)
    if as_json:
        print_json({"job_id": job, "difference": difference, "then": then, "now": now})
    else:
        _print_tree(f"Replay of {job}", now, full)
        if difference:
            out.print(f"\nFirst difference: {difference.layer}", style="bold yellow")
            for label, text in (("then", difference.then), ("now ", difference.now)):
                out.print(plain(f"  {label}  {shown(text, full=full)}"), soft_wrap=True)
        else:
            so_far = "" if then[-1].kind == "answer" else ", as far as the job has come"
            out.print(f"\nNo difference{so_far}.", style="bold green")
    if played.status == "failed":
        raise typer.Exit(1)
    if save:
        reader.append(save, saving.case_of(recorded, played))
        note(f"Added a case to {save}. It expects what the replay did, so read it over.", "green")


def studio(
    job: Annotated[
        str | None, typer.Argument(metavar="[JOB]", help="Open a masked copy of this job.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, show_default="a free one", help="On 127.0.0.1.")] = 0,
    run: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="Let this write's function run. May be repeated.")
    ] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Show the running desk's threads. Changes go to copies.")
    ] = False,
) -> None:
    """Serve the graphs to LangGraph Studio, on a sample shop and with no write."""
    if live:
        return _live_studio(job, port, run)
    from deskhand.devtools import studio as server

    server.require_extra()
    if job and run:
        raise InvalidInput("A copied job never makes a write; leave out --run, or the job.")
    port = server.claim(port)
    recorded = _recorded(job, with_state=False) if job else None
    if recorded and recorded.job.request.graph != DESK_GRAPH:
        raise InvalidInput("Only a job of the desk can be copied; leave it out, or use `deskhand replay`.")
    with server.cut_off():
        from deskhand.devtools.studio_copy import studio_thread
        from deskhand.nodes.dry_run import DryRunOptions
        from deskhand.nodes.studio import session
        from deskhand.project import load_project
        from deskhand.project.graphs import load_graphs

        root = layout.root()
        project = load_project(root)
        load_graphs(root)  # Here an error in one is one sentence, and in the server a page of log.
        if unknown := set(run or ()) - project.all_tools.keys():
            raise InvalidInput(
                f"There is no tool {min(unknown)!r}. {suggest(min(unknown), project.all_tools)}"
            )
        session.options = DryRunOptions(real=frozenset(run or ()))
        writes = f"No write is made but {', '.join(run)}" if run else "No write is made"
        server.serve(
            root,
            port,
            studio_thread(project, recorded) if recorded else None,
            lambda url, page: print(f"Serving {url}. {writes}. Ctrl-C stops it.\nOpen {page}", flush=True),
        )


def _live_studio(job: str | None, port: int, run: list[str] | None) -> None:
    from deskhand.devtools.live.command import serve

    if run:
        raise InvalidInput("A copy of a live thread never makes a write; leave out --run, or --live.")
    told = "The live desk is only read: forks, edits and new runs go to copies, and make no write"
    serve(
        layout.root(),
        port,
        job,
        lambda url, page: print(f"Serving {url}\n{told}. Ctrl-C stops it.\nOpen {page}", flush=True),
    )


def _recorded(job: str, *, with_state: bool) -> "Recorded":
    from deskhand.cli.session import reading
    from deskhand.devtools import recorded

    with reading():
        return recorded.read(job, with_state=with_state)


def _print_tree(title: str, steps: Sequence[Step], full: bool) -> None:
    from rich.text import Text
    from rich.tree import Tree

    from deskhand.cli.output import out, plain
    from deskhand.devtools import tracing

    tree = Tree(
        Text.assemble((plain(title), "bold"), (f"  {tracing.totals(steps)}", "dim")), guide_style="dim"
    )
    _grow(tree, tracing.lines(steps, full=full))
    out.print(tree)


def _grow(tree: "Tree", lines: Sequence["Line"]) -> None:
    from rich.text import Text

    from deskhand.cli.output import plain
    from deskhand.devtools.tracing import shown

    for line in lines:
        text = Text(f"{line.kind} ", overflow="fold")
        text.append(plain(shown(line.name)), "bold red" if line.faulty else "bold")
        text.append(plain(f"  {shown(line.facts)}".rstrip()), "dim")
        for label, value in line.details:
            text.append(f"\n  {label}: ", "dim").append(plain(value), "red" if label == "error" else "")
        _grow(tree.add(text), line.inner)


COMMANDS: dict[str, Callable[..., None]] = {
    "trace": trace,
    "replay": replay,
    "eval": evaluate,
    "studio": studio,
}
