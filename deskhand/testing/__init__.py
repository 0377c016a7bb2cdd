"""For a project's own tests. `plugin` has the pytest fixtures, and `desk` what they are made of."""

from deskhand.testing.scripted import ScriptedModel, call, plan, told

__all__ = ["ScriptedModel", "call", "plan", "told"]
