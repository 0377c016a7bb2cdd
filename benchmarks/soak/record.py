"""The outside record: a file of JSON lines that the tools, the staff and the faults all append to."""

import json
from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Attempt:
    """One run of a write's function."""

    tool: str
    tag: str
    key: str
    line: int
    effects: list[int] = field(default_factory=list)
    """The amount of each."""
    cut_by: str | None = None


class Record:
    def __init__(self, path):
        self._path, self._offset, self._lines = path, 0, 0
        self.attempts = defaultdict(list)
        """By tag."""
        self.decisions = {}
        """By the call's id."""
        self.wires = {}
        """The tag of each that the bank has got, by the call's id."""
        self.under_way = defaultdict(dict)
        """By process, then by tag."""
        path.touch()

    def add(self, what, **details):
        with self._path.open("a") as file:
            file.write(json.dumps({"what": what, **details}) + "\n")

    def catch_up(self):
        with self._path.open("rb") as file:
            file.seek(self._offset)
            whole = [line for line in file if line.endswith(b"\n")]
        for line in whole:
            self._offset, self._lines = self._offset + len(line), self._lines + 1
            self._take(json.loads(line))

    def _take(self, line):
        match line:
            case {"what": "begin", "pid": pid, "tag": tag}:
                attempt = Attempt(line["tool"], tag, line["key"], self._lines)
                self.attempts[tag].append(attempt)
                self.under_way[pid].setdefault(tag, []).append(attempt)
            case {"what": "effect", "pid": pid, "tag": tag}:
                self.under_way[pid][tag][0].effects.append(line["amount"])
                if line["tool"] == "wire":
                    self.wires[line["key"]] = tag
            case {"what": "end", "pid": pid, "tag": tag}:
                self.under_way[pid][tag].pop(0)
                if not self.under_way[pid][tag]:
                    del self.under_way[pid][tag]
            case {"what": "kill" | "freeze" as fault, "pid": pid}:
                for attempts in self.under_way[pid].values():
                    for attempt in attempts:
                        attempt.cut_by = attempt.cut_by or fault
            case {"what": "decision", "key": key}:
                self.decisions[key] = line | {"line": self._lines}
