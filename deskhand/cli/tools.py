"""`tools list`, `tools check` and `tools call`."""

import logging
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from deskhand import layout
from deskhand.cli.converse import AsJson, caller
from deskhand.errors import InvalidInput

if TYPE_CHECKING:
    from deskhand.devtools.calling import Called
    from deskhand.toolcalls.tool import Approval

app = typer.Typer(help="See, lint and run tools with no model.", no_args_is_help=True)


@app.command("list")
def list_tools(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Only these.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="The exact schemas that a model is sent.")] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="A page for your own docs.")] = False,
) -> None:
    """List the project's tools."""
    from deskhand.cli.output import plain, print_json, print_table
    from deskhand.devtools import listing
    from deskhand.devtools.calling import tool_named
    from deskhand.project import load_project

    if as_json and markdown:
        raise InvalidInput("Choose one of --json and --markdown.")
    project = load_project(layout.root())
    tools = [tool_named(project, name) for name in names or project.tools]
    if as_json:
        from deskhand.llm.gateway import on_the_wire

        print_json([on_the_wire(tool) for tool in tools])
    elif markdown:
        lines = (line for tool in tools for line in listing.markdown(project, tool))
        print(plain("\n".join(["# Tools", "", *lines])), end="")
    else:
        print_table(listing.COLUMNS, (listing.row(project, tool) for tool in tools))


@app.command()
def check(
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="RULE[:NAME]", help="Leave a warning out. May be repeated.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Lint the tools and agents. An error makes the exit code 1."""
    from deskhand.cli.output import out, plain, print_json
    from deskhand.devtools import lint

    findings = lint.check(layout.root(), ignore or ())
    errors = sum(each.level == "error" for each in findings)
    if as_json:
        print_json(findings)
    else:
        for each in findings:
            out.print(
                f"{each.level} {each.rule} ", style="red" if each.level == "error" else "yellow", end=""
            )
            out.print(plain(f"{each.subject}: {each.message}"), soft_wrap=True)
        if findings and findings[0].rule == "load":
            print("Nothing else is checked until the project loads.")
        else:
            print(
                f"Errors: {errors}. Warnings: {len(findings) - errors}." if findings else "No faults found."
            )
    if errors or (strict and findings):
        raise typer.Exit(1)


@app.command()
def call(
    name: Annotated[str, typer.Argument(metavar="NAME", help="As `deskhand tools list` shows it.")],
    arguments: Annotated[str, typer.Argument(metavar="[JSON]", help="The arguments, as one object.")] = "{}",
    user: Annotated[str | None, typer.Option(help="Call as this customer, not as the owner.")] = None,
    role: Annotated[list[str] | None, typer.Option(help="Call with only this role. May be repeated.")] = None,
    data: Annotated[str, typer.Option(metavar="JSON", help="For `context().data`.")] = "{}",
    approve: Annotated[bool, typer.Option("--approve", help="Give the approval that it asks for.")] = False,
    scratch: Annotated[bool, typer.Option("--scratch", help="Use a throwaway sample shop.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run one tool as a job would, and print what the model would be told. Its effects are real."""
    from deskhand.devtools.calling import call_tool, tool_named
    from deskhand.project import load_project
    from deskhand.toolcalls.serializing import log
    from deskhand.toolcalls.tool import Tool

    given, extra = _object(arguments, "The arguments"), _object(data, "--data")
    user, roles = caller(user, role)
    log.addHandler(Cause())
    with redirect_stdout(sys.stderr):  # What a tool prints is not part of its result.
        project = load_project(layout.root())
        Tool.guarded = True
        called = call_tool(
            tool_named(project, name),
            given,
            user=user,
            roles=project.expand(frozenset(roles)),
            approve=approve or (None if as_json else _ask),
            data=extra,
            scratch=scratch,
        )
    _show(called, as_json)
    if called.status != "ok":
        raise typer.Exit(1)


def _show(called: "Called", as_json: bool) -> None:
    from deskhand.cli.output import note, print_json, save_all

    saved = save_all(called.files)
    if as_json:
        print_json(vars(called) | {"files": saved})
        return
    for inner in called.calls:
        note(f"Called {inner.name}: {inner.status}")
    if called.hand_off:
        note(f"A job would now go to a person: {called.hand_off}", "yellow")
    elif called.status == "ok":
        print_json(called.result)
    elif called.approval and called.status == "needs_approval":
        note(
            f"Not run. Add --approve to agree, as {called.approval.approver}, to: {called.approval.summary}",
            "yellow",
        )
    else:
        note(called.error or called.status, "red")
    for file in saved:
        note(f"Saved {file['path']}", "green")


def _ask(approval: "Approval") -> bool | None:
    from deskhand.cli.output import note, stderr
    from deskhand.language import plain_answer

    if not (sys.stdin.isatty() and stderr.is_terminal):
        return None
    note(f"Approve as {approval.approver}: {approval.summary}", "yellow")
    return plain_answer(stderr.input("Go ahead? yes or no: "))


class Cause(logging.Handler):
    """Shows the author what a worker would only log."""

    def emit(self, record: logging.LogRecord) -> None:
        from deskhand.cli.output import note
        from deskhand.privacy import mask

        text = record.getMessage()
        if record.exc_info and (error := record.exc_info[1]):
            text += f": {type(error).__name__}: {error}"
            frames = traceback.extract_tb(error.__traceback__)
            if own := [
                each for each in frames if Path(each.filename).is_relative_to(layout.root() / "tools")
            ]:
                text += f" ({Path(own[-1].filename).relative_to(layout.root())}, line {own[-1].lineno})"
        note(mask(text))


def _object(text: str, what: str) -> dict[str, Any]:
    from deskhand.llm.reply import strict_object

    if (found := strict_object(text)) is None:
        raise InvalidInput(
            f"""{what} must be one JSON object, in quotes, as in '{{"order_id": "ORD-1001"}}'."""
        )
    return found
