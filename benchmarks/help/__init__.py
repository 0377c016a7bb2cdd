"""How well and how fast `search_help` finds articles. Run `python -m benchmarks.help`."""
