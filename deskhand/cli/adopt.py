"""The command that gives a desk's Redis to another project or database."""

from deskhand.errors import Conflict


def adopt() -> None:
    """Let the next worker's project and database be this desk's. Jobs that wait will go on with them."""
    from deskhand.cli.session import run
    from deskhand.embedded import redis
    from deskhand.engine import fleet, versions

    with redis.running():
        if workers := run(fleet.survey()).workers:
            names = ", ".join(each.split()[-1] for each in workers)
            raise Conflict(f"Workers still run ({names}); stop them first.")
        run(versions.disown())
    print("The next worker to start decides the desk's project and database.")
