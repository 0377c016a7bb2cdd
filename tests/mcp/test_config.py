import re
import subprocess
import sys

import pytest
import yaml

from deskhand import ConfigError
from deskhand.mcp.config import read_servers
from deskhand.project import load_project
from tests.mcp.support import configure
from tests.support.needs import ROOT


@pytest.mark.parametrize(
    ("server", "said"),
    [
        (
            "{command: [x], tools: {a: {aproval: staff}}}",
            "servers.s.tools.a: There is no key 'aproval'. Did you",
        ),
        ("{command: [x], tools: {a: {approval: }}}", "`approval` is empty"),
        ("{command: [x], tools: {a: {approval: customer}}}", "Use 'staff'"),
        ("{command: [x], tools: {a: {roles: []}}}", "empty `roles`"),
        ("{command: [x], tools: {a: {timeout: 0}}}", "above 0"),
        ("{command: [x], tools: {a: , b: {name: a}}}", "two tools called 'a'"),
        ("{command: [x], tools: {a/b: }}", "needs a `name"),
        ("{command: [x], tools: [a]}", "servers.s.tools: Input should be a valid dictionary"),
        ("{command: [x]}", "servers.s.tools: Field required"),
        ("{command: x y, tools: {a: }}", "servers.s.command: Input should be a valid list"),
        ("{tools: {a: }}", "Give either"),
        ("{command: [x], headers: {A: b}, tools: {a: }}", "Give either"),
        ("{url: crm, tools: {a: }}", "must start with http"),
        ("{command: [x], env: {A: '${NOT_SET_HERE}'}, tools: {a: }}", "NOT_SET_HERE is not set"),
        ("{command: [x], env: {A: ${B}}}", "broken on line 2"),
        ("x", "needs `key: value` pairs"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, server, said):
    configure(tmp_path, {}, [])
    (tmp_path / "tools" / "mcp.yaml").write_text(f"servers:\n  s: {server}")
    with pytest.raises(ConfigError, match=f"^tools/mcp.yaml: .*{re.escape(said)}"):
        load_project(tmp_path)


def test_without_the_sdk_a_project_with_a_server_is_told_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    configure(tmp_path, {"s": {"command": ["x"], "tools": {"a": {}}}}, ["a"])
    with pytest.raises(ConfigError, match=re.escape("deskhand[mcp]")):
        load_project(tmp_path)


def test_a_project_with_no_server_never_imports_the_sdk(tmp_path):
    configure(tmp_path, {}, [])
    program = (
        "import sys, pathlib, deskhand.project as p; p.load_project(pathlib.Path.cwd()); print(*sys.modules)"
    )
    assert "mcp" not in subprocess.check_output([sys.executable, "-c", program], text=True).split()


def test_the_manuals_example_is_valid(tmp_path, monkeypatch):
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / "mcp.md").read_text(), re.DOTALL)[1]
    for name in re.findall(r"\$\{(\w+)\}", example):
        monkeypatch.setenv(name, "x")
    (tmp_path / "mcp.yaml").write_text(example)
    assert read_servers(tmp_path / "mcp.yaml").keys() == yaml.safe_load(example)["servers"].keys()
