"""Each tool's examples (`PHRASES`) and counterexamples (`NOT_FOR`), from phrases.yaml."""

from pathlib import Path

import yaml

# The C loader, where PyYAML has it, keeps start-up fast. A base loader reads "No" and "42" as text.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TOOLS = yaml.load(Path(__file__).with_name("phrases.yaml").read_bytes(), _LOADER)

PHRASES: dict[str, list[str]] = {name: entry.get("examples", []) for name, entry in _TOOLS.items()}
NOT_FOR: dict[str, list[str]] = {name: entry.get("counterexamples", []) for name, entry in _TOOLS.items()}
