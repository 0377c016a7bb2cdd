"""A real worker against llama.cpp's server. It shows that the two understand each other, and nothing of accuracy."""

import contextlib
import os
import subprocess
from pathlib import Path
from urllib.request import urlopen

import pytest

from deskhand.embedded.redis import bundled_binary
from tests.support.needs import free_port, wait_for
from tests.support.stack import Stack

__test__ = "SMOLLM_GGUF" in os.environ  # Opt-in: docs/models.md has the commands.

WINDOW = 1024
WEATHER = '''
from deskhand import Agent, tool

@tool(read_only=True)
def get_weather(city: str) -> str:
    """The weather in a city."""
    return "foggy"

weather = Agent("weather", "Use the tool.", [get_weather], description="Weather.", temperature=0, max_tokens=48)
'''


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("llama"), free_port()
    command = [
        "llama-server",
        "--model",
        os.environ["SMOLLM_GGUF"],
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    command += ["--jinja", "--chat-template-file", Path(__file__).with_name("hermes.jinja")]
    command += ["--ctx-size", str(WINDOW), "--parallel", "1", "--threads", "1", "--offline"]

    def ready():
        assert server.poll() is None, (folder / "llama.log").read_text()
        with contextlib.suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
            return True

    with contextlib.ExitStack() as stack:
        log = stack.enter_context((folder / "llama.log").open("wb"))
        server = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
        stack.callback(server.kill)
        settings = {"DESKHAND_MODEL": "smollm", "OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1"}
        desk = Stack(bundled_binary(), folder, OPENAI_API_KEY="", **settings)
        stack.callback(desk.close)
        for agent in (desk.project / "agents").iterdir():
            agent.unlink()
        (desk.project / "tools" / "weather.py").write_text(WEATHER)
        desk.start_worker()
        wait_for(ready)
        yield desk


def overflows(desk):
    return (desk.folder / "llama.log").read_text().count("exceeds the available context size")


def test_a_streamed_tool_round_trip(desk):
    desk.run("What is the weather in Paris?", agent="weather")  # An unknown model's first answer comes whole.
    job = desk.submit("What is the weather in Paris?", agent="weather")
    result = job.wait(timeout=120)
    assert (result.status, result.model, result.usage.calls) == ("done", "smollm", 2), result
    assert [(each.name, each.arguments, each.status) for each in result.calls] == [
        ("get_weather", {"city": "Paris"}, "ok")
    ]
    assert "foggy" in result.answer
    tokens = [event.data["text"] for event in job.events() if event.type == "token"]
    assert len(tokens) > 1
    assert "".join(tokens) == result.answer
    assert result.usage.input_tokens > result.usage.output_tokens > 0


def test_a_message_that_cannot_fit_fails_and_the_thread_goes_on_without_it(desk):
    thread, before = {"agent": "weather", "user": "ada", "thread": "long"}, overflows(desk)
    result = desk.run("Rain and wind. " * WINDOW, **thread)
    assert (result.status, result.calls) == ("failed", [])
    assert "too long for the model's context window" in result.error
    refused = overflows(desk)
    assert refused > before

    result = desk.run("What is the weather in Rome?", **thread)
    assert overflows(desk) > refused
    assert (result.status, [each.arguments for each in result.calls]) == ("done", [{"city": "Rome"}]), result
