"""`keys add`, `keys list` and `keys revoke`."""

from datetime import datetime
from typing import Annotated

import typer

app = typer.Typer(help="Make and revoke keys for the HTTP API and the console.", no_args_is_help=True)


@app.command()
def add(
    name: Annotated[str, typer.Argument(help="The user whom the key stands for.")],
    role: Annotated[
        list[str] | None, typer.Option(help="May be repeated. Default: customer, or any for a service.")
    ] = None,
    service: Annotated[
        bool, typer.Option("--service", help="Let it act for any user, within its roles.")
    ] = False,
) -> None:
    """Print a new key. It is stored hashed, so it cannot be shown again."""
    from deskhand.cli.session import run
    from deskhand.engine import credentials

    print(run(credentials.add_key(name, role or (), service=service)))


@app.command("list")
def list_keys() -> None:
    """List the keys by their ids."""
    from deskhand.cli.output import print_table
    from deskhand.cli.session import run
    from deskhand.engine import credentials
    from deskhand.settings import settings

    rows = [
        (
            each.id,
            each.user,
            ", ".join(each.roles),
            "service" if each.service else "person",
            f"{datetime.fromtimestamp(each.created, settings().timezone):%Y-%m-%d}",
        )
        for each in run(credentials.list_keys())
    ]
    if rows:
        print_table(("id", "name", "roles", "kind", "made"), rows)
    else:
        print("No keys yet; `deskhand keys add NAME` makes one.")


@app.command()
def revoke(
    which: Annotated[str, typer.Argument(metavar="ID|NAME", help="One key, or all of a name.")],
) -> None:
    """Revoke a key at once, with its console sessions and its schedules."""
    from deskhand.cli.output import plain
    from deskhand.cli.session import run
    from deskhand.engine import credentials

    for each in run(credentials.revoke(which)):
        print(plain(f"Revoked {each.id} ({each.user})."))
