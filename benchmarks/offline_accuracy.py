"""How often the router and the offline model reach the right tool on Bitext's customer-support requests.

python benchmarks/offline_accuracy.py [FILE]

FILE has a JSON object a line, with `text` and `label`.
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

from langchain_core.messages import HumanMessage

from deskhand.llm.offline import OfflineModel
from deskhand.nodes.sheets import offered
from deskhand.project import load_project
from deskhand.toolcalls.ledger import EVERY_ROLE

ROOT = Path(__file__).resolve().parents[1]
BITEXT = ROOT.parent / "shared" / "data" / "questions" / "bitext.jsonl"
EXPECTED = {
    "track_order": "check_order_status",
    "get_refund": "request_refund",
    "complaint": "create_support_ticket",
    "contact_human_agent": "escalate_to_human",
}


def read(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def picks(rows):
    """For each label, how often each tool was called or had an argument asked for. None is no tool."""
    project = load_project(ROOT)
    agents = [agent.name for agent in project.agents_for(project.expand(frozenset({EVERY_ROLE})))]
    models = {
        name: OfflineModel(tools=offered(list(project.agents[name].tools.values()), [])) for name in agents
    }
    counts = defaultdict(Counter)
    for row in rows:
        reply = models[project.router.choose(row["text"], agents, None)].invoke([HumanMessage(row["text"])])
        asked_for = reply.additional_kwargs.get("offline", {}).get("tool")
        counts[row["label"]][reply.tool_calls[0]["name"] if reply.tool_calls else asked_for] += 1
    return counts


def accuracy(counts):
    """The rows that reached their tool, and the rows that have one."""
    right = sum(counts[label][tool] for label, tool in EXPECTED.items())
    return right, sum(counts[label].total() for label in EXPECTED)


def share(part, whole):
    return f"{part:>4}/{whole:<4}{part / max(whole, 1):>7.1%}"


def main(path):
    counts = picks(read(path))
    print(f"{'In scope':<26}right tool")
    for label, tool in EXPECTED.items():
        print(f"{label:<26}{share(counts[label][tool], counts[label].total())}")
    print(f"{'overall':<26}{share(*accuracy(counts))}\n")

    others = {label: counts[label] for label in sorted(counts.keys() - EXPECTED.keys())}
    print(f"{'Out of scope':<26}{'request_refund':<22}{'search_help':<22}another tool")
    for label, tools in [*others.items(), ("overall", sum(others.values(), Counter()))]:
        rows = tools.total()
        counted = tools["request_refund"], tools["search_help"]
        shares = (share(each, rows) for each in (*counted, rows - sum(counted) - tools[None]))
        print(f"{label:<26}{'      '.join(shares)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else BITEXT)
