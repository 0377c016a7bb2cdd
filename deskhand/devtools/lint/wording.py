"""Lint rules for what a model reads to choose a tool: names, descriptions, and the number of tools."""

import re
from collections.abc import Iterator
from itertools import combinations

from deskhand.llm.terms import content, spaced
from deskhand.project import Project
from deskhand.toolcalls.tool import AnyTool

MAX_TOOLS = 8
_SHARED_WORDS = 0.6

_COMMON_VERBS = """
accept activate add adjust advise analyse analyze answer append apply approve archive ask assign attach block book
build buy calculate call cancel change charge chart check classify clear close comment compare compute confirm
convert copy count create deactivate delete describe detect disable download draft draw edit enable escalate
estimate explain export extract fetch filter find forecast format forward generate get grant import insert inspect
install invite issue join link list load locate lock log look lookup make mark merge modify move notify open parse
pause pay ping place plan plot post predict print publish put query rank rate read recommend record redeem refresh
refund register reject release remove rename render renew reopen replace reply request reschedule reserve reset
resolve restart restore resume retrieve return revoke run save scan schedule score search select sell send set share
ship show sort start stop store submit subscribe suggest summarise summarize sync tag track transfer translate
unlock unsubscribe update upgrade upload validate verify view write
"""
_VERBS = frozenset(_COMMON_VERBS.split())
_VAGUE_VERBS = {"do", "handle", "manage", "perform", "process"}
_VAGUE_OBJECTS = {
    "all",
    "data",
    "function",
    "info",
    "it",
    "something",
    "stuff",
    "thing",
    "things",
    "tool",
    "up",
}
_SAYS_WHEN = re.compile(
    r"(?i)\b(?:use|used|useful|call|choose)\b(?: (?:it|this|tool|function|only|first))* "
    r"(?:when|whenever|for|to|if|after|before|once|instead)\b"
    r"|\b(?:when|whenever|if) (?:the |a )?(?:user|customer|caller|someone|staff|asked)\b"
    r"|用[于於来來]|[适適]用|[时時][，,]?[请請]?(?:使用|调用|調用)|[当當](?:用户|用戶|客户|客戶|顾客|顧客)"
)


def vague_name(tool: AnyTool) -> Iterator[str]:
    words = spaced(tool.name).split()
    # No list has every verb. "Order a pizza" shows that its first word is one.
    opening = re.match(r"(\w+?)s? (?:an?|the|one|all)\b", tool.description.lower())
    verbs = _VERBS.union(opening.groups() if opening else ()) - _VAGUE_VERBS
    if not any(word in verbs and set(words[at + 1 :]) - _VAGUE_OBJECTS for at, word in enumerate(words)):
        yield "Its name does not say what it does, and to what. Use a verb and an object, as in `get_order`."


def no_when(tool: AnyTool) -> Iterator[str]:
    if not _SAYS_WHEN.search(tool.description):
        yield 'Its description does not say when to use it. Add "Use when …; not for …".'


def overlap(project: Project) -> Iterator[tuple[str, str]]:
    words = {name: content(tool.description) - {"use"} for name, tool in project.tools.items()}
    for (other, theirs), (name, own) in combinations(words.items(), 2):
        if own and len(own & theirs) >= _SHARED_WORDS * len(own | theirs):
            yield name, f"It is described much as `{other}` is. Say what sets each apart, or merge the two."


def many_tools(project: Project) -> Iterator[tuple[str, str]]:
    for name, agent in project.agents.items():
        if (count := len(agent.tools)) > MAX_TOOLS:
            yield (
                name,
                f"This agent has {count} tools. Keep to {MAX_TOOLS}, and give the rest to another agent.",
            )
