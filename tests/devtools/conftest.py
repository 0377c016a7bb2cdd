import pytest

from deskhand import Tool


@pytest.fixture(autouse=True)
def unguarded(monkeypatch):
    """A command guards its process for good, and here that process goes on to other tests."""
    monkeypatch.setattr(Tool, "guarded", False)
