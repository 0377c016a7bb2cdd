"""The package's front door, its wheel, and its containers."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import zipfile

import pytest
import yaml

import deskhand
from deskhand import errors
from tests.support.needs import ROOT


def test_the_public_names():
    clients = {"AsyncClient", "AsyncJob", "Client", "Job", "Event", "Result"}
    tools = {
        "Agent",
        "Approval",
        "HandOff",
        "Pending",
        "Tool",
        "ToolError",
        "TryLater",
        "acting_as",
        "context",
        "tool",
    }
    faults = {"Busy", "ConfigError", "Conflict", "DeskhandError", "Forbidden", "InvalidInput", "NotFound"}
    assert {name for name in deskhand.__all__ if getattr(deskhand, name)} == (
        clients
        | tools
        | faults
        | {"AsyncBatch", "Batch", "ChatModel", "Unauthorized", "Unavailable", "WaitTimeout"}
    )


def test_every_error_has_its_own_code_and_survives_pickling():
    kinds = [each for each in vars(errors).values() if isinstance(each, type) and issubclass(each, Exception)]
    assert len({kind.code for kind in kinds}) == len(kinds)
    for kind in kinds:
        copy = pickle.loads(pickle.dumps(kind("Why.")))
        assert (type(copy), str(copy), isinstance(copy, errors.DeskhandError)) == (kind, "Why.", True)


@pytest.mark.parametrize("program", ["from deskhand import Client; Client()", "import deskhand.cli"])
def test_the_client_and_the_command_load_nothing_heavy(program):
    listing = subprocess.check_output(
        [sys.executable, "-c", f"{program}; import sys; print(*sys.modules)"], text=True
    )
    heavy = ("langgraph", "langchain", "openai", "sqlalchemy", "celery")
    assert [name for name in listing.split() if name.startswith(heavy)] == []


def test_the_wheel_carries_the_project_as_data_and_answers(tmp_path):
    source, site, empty = tmp_path / "source", tmp_path / "site packages", tmp_path / "an empty folder"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".venv", ".deskhand", ".git", ".*_cache", "tests")
    )
    (source / "tools" / ".env").write_text("SECRET=1")
    subprocess.run([sys.executable, "-m", "uv", "build", "-q", "--wheel", "-o", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = wheel.namelist()
        wheel.extractall(site)
    assert {name.partition("/")[0].partition("-")[0] for name in names} == {"deskhand"}
    assert [name for name in names if name.endswith(".env")] == []
    assert "deskhand/api/console/static/main.js" in names
    assert "deskhand/_project/tools/phrases.yaml" in names
    assert "deskhand/_project/knowledge/zh/returns.md" in names

    empty.mkdir()
    answer = subprocess.check_output(
        [sys.executable, "-m", "deskhand", "ask", "Where is my order ORD-1001?", "--json"],
        cwd=empty,
        env=os.environ | {"PYTHONPATH": str(site)},
    )
    assert json.loads(answer)["calls"][0]["result"]["status"] == "delivered"
    assert list(empty.iterdir()) == []


def test_compose_keeps_its_stores_durable_and_on_loopback():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert all(port.startswith("127.0.0.1:") for each in services.values() for port in each.get("ports", ()))
    assert [name for name, each in services.items() if "healthcheck" not in each] == ["migrate"]
    assert (
        "--appendonly yes --appendfsync always --maxmemory-policy noeviction" in services["redis"]["command"]
    )


def test_the_images_user_owns_its_folder():
    steps = (ROOT / "Dockerfile").read_text().splitlines()
    assert "USER deskhand" in steps
    assert steps[steps.index("WORKDIR /app") - 1].endswith("install -d -o deskhand -g deskhand /app")
    assert {step.split()[1] for step in steps if step.startswith("COPY")} == {"--chown=deskhand:deskhand"}


@pytest.mark.parametrize(
    "platform", ["x86_64-apple-darwin", "aarch64-apple-darwin", "aarch64-unknown-linux-gnu"]
)
def test_every_pin_has_a_wheel(platform, tmp_path):
    command = [
        sys.executable,
        "-m",
        "uv",
        "pip",
        "install",
        "--dry-run",
        "--system-certs",
        "--target",
        tmp_path,
    ]
    command += ["--python-platform", platform, "--only-binary", ":all:", "-r", ROOT / "requirements.txt"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
