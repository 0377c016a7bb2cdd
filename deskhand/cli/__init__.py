"""The `deskhand` command. Each command imports what it needs, so that `--help` is instant."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

import typer

from deskhand.cli import (
    adopt,
    converse,
    debug,
    doctor,
    export,
    importing,
    keys,
    metrics,
    operate,
    review,
    schedules,
    tools,
    workflows,
)
from deskhand.errors import DeskhandError

app = typer.Typer(
    help="Run LangGraph workflows durably, with guarded tools, and a support and analytics desk built on them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Talk to the desk": (converse.ask, converse.chat),
    "Run any graph": (workflows.run, workflows.resume),
    "Review its work": (
        review.jobs,
        review.approvals,
        review.approve,
        review.reject,
        review.cancel,
        review.retry,
        review.unsettled,
        review.settle,
        review.unanswered,
        export.export,
    ),
    "Run it": (
        operate.init,
        operate.up,
        operate.worker,
        operate.serve,
        operate.migrate,
        adopt.adopt,
        doctor.doctor,
    ),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(schedules.app, name="schedules", rich_help_panel="Run any graph")
app.add_typer(keys.app, name="keys", rich_help_panel="Run it")
app.add_typer(tools.app, name="tools", rich_help_panel="Build and debug")
for name, command in debug.COMMANDS.items():
    app.command(name, rich_help_panel="Build and debug")(command)
app.command("import", rich_help_panel="Analytics")(importing.import_file)
app.add_typer(metrics.app, name="metrics", rich_help_panel="Analytics")


def main() -> None:
    # Imports make many objects and little garbage, and searching them slows every start.
    gc.set_threshold(100_000)
    _exit_on_signals()
    try:
        app(prog_name="deskhand")
    except DeskhandError as error:
        sys.exit(str(error))


def _exit_on_signals() -> None:
    """As an exception, a signal lets a command stop what it started."""
    signals = {128 + number: number for number in (signal.SIGTERM, signal.SIGHUP)}
    for number in signals.values():
        signal.signal(number, lambda number, _: sys.exit(128 + number))

    def on_ignored_exception(ignored: Any) -> None:
        # Python drops an exception that is raised in a finalizer, and each import runs one.
        if ignored.exc_type is SystemExit and ignored.exc_value.code in signals:
            threading.Timer(0.01, os.kill, (os.getpid(), signals[ignored.exc_value.code])).start()
        else:
            sys.__unraisablehook__(ignored)

    sys.unraisablehook = on_ignored_exception
