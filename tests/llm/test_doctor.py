"""`deskhand doctor --model`."""

import pytest
import typer

from deskhand.cli.doctor import doctor
from deskhand.errors import ConfigError
from deskhand.testing.scripted import call, messages_in
from tests.support.commands import deskhand

CALL = call("get_check_word")


@pytest.fixture(autouse=True)
def log_level_is_restored(caplog):
    caplog.set_level("WARNING", "deskhand.model")


def able(request):
    last = messages_in(request)[-1]
    if last["role"] == "tool":
        return f"It is {last['content']}."
    return CALL if "get_check_word" in last["content"] else "Hello."


def test_a_working_model_passes(server, protocol, capsys):
    server.next_turn = able
    doctor(model=True)
    assert f"{protocol}) called a tool and read its result" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("turns", "advice"),
    [
        (["I cannot."], "tool_format: text"),
        ([{"name": "get_check_word", "arguments": "{"}], "tool parser"),
        ([CALL, "No idea."], "chat template"),
        ([{"status": 404}], "the model's name"),
        ([CALL, "apricot walnut lantern compass pebble saffron", {"status": 400}], "those of the agent"),
    ],
)
def test_a_fault_is_named_with_its_remedy(server, capsys, turns, advice):
    server.script(*turns)
    with pytest.raises(typer.Exit):
        doctor(model=True)
    assert advice in capsys.readouterr().out


def test_the_offline_model_is_no_pass():
    with pytest.raises(ConfigError, match="set DESKHAND_MODEL"):
        doctor(model=True)


def test_the_command_checks_the_fallback_by_itself(server):
    server.next_turn = able
    spare = {"DESKHAND_FALLBACK_MODEL": "spare", "DESKHAND_FALLBACK_API_KEY": "wrong"}
    first, second = deskhand("doctor", "--model", code=1, **spare).stdout.splitlines()
    assert first.startswith("✓ model")
    assert second.startswith("✗ fallback")
    assert "set DESKHAND_FALLBACK_API_KEY" in second
