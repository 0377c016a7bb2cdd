"""`run` and `resume`."""

import json
from typing import Annotated, Any

import typer

from deskhand.cli.converse import AsJson, Roles, Thread, User, caller, submit_and_follow
from deskhand.cli.review import act_and_follow
from deskhand.errors import InvalidInput


def run(
    graph: Annotated[str, typer.Argument(metavar="GRAPH", help="Its name in langgraph.json.")],
    input: Annotated[
        str | None, typer.Argument(metavar="[JSON]", help="Its input, as in '{\"days\": 7}'.")
    ] = None,
    context: Annotated[str | None, typer.Option(metavar="JSON", help="For `runtime.context`.")] = None,
    thread: Thread = None,
    user: User = None,
    role: Roles = None,
    as_json: AsJson = False,
) -> None:
    """Run any graph, and print its output or what it asks."""
    from deskhand.cli.session import working

    given = {"input": parse_json("The input", input), "context": parse_json("--context", context)}
    with working() as desk:
        result = submit_and_follow(
            desk, *caller(user, role), as_json=as_json, graph=graph, thread=thread, **given
        )
    if result.status in ("failed", "cancelled"):
        raise typer.Exit(1)


def resume(
    job_id: Annotated[str, typer.Argument(metavar="JOB")],
    value: Annotated[str, typer.Argument(metavar="JSON", help="The answer. Plain words are taken as text.")],
    interrupt: Annotated[str | None, typer.Option(metavar="ID", help="Which, if there are several.")] = None,
    as_json: AsJson = False,
) -> None:
    """Answer a job that needs input, and follow it."""
    from deskhand.cli.follow import typed_answer

    answer = typed_answer(value)
    act_and_follow(job_id, lambda client: client.job(job_id).resume(answer, interrupt), as_json)


def parse_json(what: str, text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{what} is not JSON ({error}); write it as in '{{\"days\": 7}}'.") from None
