"""Agents' files, and finding a project's tools."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand import ConfigError, Tool
from deskhand.agent import read_agent
from deskhand.language import plain_answer

TOOLS = {name: Tool(lambda: None, name=name, description="Do.") for name in ("one", "two")}
CLEAN = "---\ndescription: 订单\ntools: [one, two]\nroles: [staff]\n---\nBe kind.\n\n---\nVery.\n"


def read(folder, text, name="desk"):
    (folder / f"{name}.md").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_agent(folder / f"{name}.md", TOOLS)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("---\n", "--- \n", 2),
        CLEAN.replace("[one, two]", "one, two").replace("[staff]", "staff"),
        CLEAN.replace("[one, two]", "[one，two]").replace("roles", "Roles"),
        CLEAN.replace("[one, two]", "\n  - one\n  - two"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, text):
    agent = read(tmp_path, text)
    assert (agent.name, agent.description, list(agent.tools), agent.roles) == (
        "desk",
        "订单",
        ["one", "two"],
        {"staff"},
    )
    assert agent.prompt == "Be kind.\n\n---\nVery."


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("Be kind.", "between two `---` lines"),
        (CLEAN.encode("gbk"), "save it as UTF-8"),
        (CLEAN.replace("订单", "a: b"), "on line 2"),
        (CLEAN.replace("roles", "role"), "Did you mean 'roles'"),
        (CLEAN.replace("[staff]", ""), "`roles` is empty"),
        (CLEAN.replace("two", "tow"), "Did you mean 'two'"),
        (CLEAN.replace("description: 订单\n", ""), "bad `description`"),
        (CLEAN.replace("roles: [staff]", "max_calls: many"), "bad `max_calls`"),
    ],
)
def test_a_mistake_names_its_remedy(tmp_path, text, remedy):
    with pytest.raises(ConfigError, match=remedy):
        read(tmp_path, text)


def test_a_name_that_the_graph_uses_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="cannot be called 'tools'"):
        read(tmp_path, CLEAN, "tools")


@given(at=st.integers(0, len(CLEAN)), typo=st.text("-:[]{}\n #&*!'\",a1", max_size=4))
def test_any_typo_gives_an_agent_or_a_config_error(tmp_path_factory, at, typo):
    try:
        agent = read(tmp_path_factory.getbasetemp(), CLEAN[:at] + typo + CLEAN[at:])
    except ConfigError:
        assert typo
    else:
        assert agent.tools.keys() <= TOOLS.keys()


@given(st.sampled_from(["yes", "OK", "好的", "no"]), st.text("abc？?的吗", min_size=1))
def test_only_a_plain_answer_counts(answer, more):
    assert plain_answer(f" {answer}! ") is (answer != "no")
    assert plain_answer(f"{answer} {more}") is None


def test_methods_and_python_agents_are_found(tmp_path):
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools" / "__init__.py").touch()
    (tmp_path / "tools" / "crm.py").write_text(
        "from deskhand import Agent, Tool, tool\n"
        "class Crm:\n"
        "    @tool(description='Find.')\n"
        "    def find(self): return 'found'\n"
        "crm = Crm()\n"
        "sales = Agent('sales', 'Sell.', [crm.find], description='Sales.')\n"
        "sales.add_tool(Tool(name='sell', description='Sell.', func=lambda: 'sold'))\n"
    )
    program = (
        "from pathlib import Path; from deskhand.project import load_project; p = load_project(Path.cwd());"
        "print(*p.agents, *(tool() for tool in p.tools.values()))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "sales found sold\n"
