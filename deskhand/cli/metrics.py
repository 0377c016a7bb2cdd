"""`metrics init` and `metrics query`."""

import typer

app = typer.Typer(help="Draft the metrics file, and try it with no model.", no_args_is_help=True)
