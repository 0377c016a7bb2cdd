"""`tools list`, `tools check` and `tools call`."""

import typer

app = typer.Typer(help="See, lint and run tools with no model.", no_args_is_help=True)
