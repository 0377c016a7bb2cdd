"""Starting processes, ending them, and reading what they have used from Linux's /proc."""

import contextlib
import os
import re
import signal
import subprocess
import time
from collections import defaultdict
from pathlib import Path

from tests.support.needs import ROOT, wait_for

_TICKS = os.sysconf("SC_CLK_TCK")
_ENDED = (FileNotFoundError, ProcessLookupError)


class Failed(Exception):
    """The benchmark cannot go on, for the reason given."""


class Processes(contextlib.ExitStack):
    """All that runs for one system. Each process has a part, such as "redis", which its children share."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.parts = folder, defaultdict(list)
        # Nothing else is inherited, so no key, proxy or tracing setting can send a request elsewhere.
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "PYTHONPATH": str(ROOT),
            "LANGSMITH_TRACING": "false",
            "OTEL_SDK_DISABLED": "true",
        }
        self._log = self.enter_context((folder / "log").open("ab"))

    def spawn(self, *command, stop=signal.SIGKILL, **options):
        """It has a session of its own, so Ctrl-C reaches only the benchmark, which then ends it."""
        process = subprocess.Popen(
            [str(word) for word in command],
            **{"cwd": self.folder, "env": self.environment} | options,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )
        self.callback(_end, process, stop)
        return process

    def start(self, part, *command, **options):
        self.parts[part].append(self.spawn(*command, **options))
        return self.parts[part][-1]

    def run(self, *command, **options):
        if self.spawn(*command, **options).wait():
            raise self.failure(f"{' '.join(map(str, command))} failed")

    def wait_until(self, condition):
        wait_for(lambda: self.check() or condition(), timeout=180)

    def check(self):
        for part, started in self.parts.items():
            if any(process.poll() is not None for process in started):
                raise self.failure(f"A process ended by itself ({part})")

    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def failure(self, what):
        return Failed(f"{what}. The log ends:\n{self.log()[-3000:]}")

    def cpu_seconds(self):
        """So far, by part. The driver is this process, and so includes the system's client."""
        ticks = {part: sum(each.values()) for part, each in self._families().items()}
        return {part: count / _TICKS for part, count in ticks.items()} | {"driver": time.process_time()}

    def memory_bytes(self):
        """By part, as PSS: a page that several processes share is divided among them."""
        return {part: sum(map(_pss, pids)) for part, pids in self._families().items()}

    def _families(self):
        """For each part, the CPU ticks of each process, with those of its children that have ended."""
        children, ticks = defaultdict(list), {}
        for pid in (int(path.name) for path in Path("/proc").glob("[0-9]*")):
            with contextlib.suppress(*_ENDED):
                fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
                children[int(fields[1])].append(pid)
                ticks[pid] = sum(map(int, fields[11:15]))

        def family(pid):
            return [pid, *(each for child in children[pid] for each in family(child))]

        return {
            part: {pid: ticks.get(pid, 0) for process in started for pid in family(process.pid)}
            for part, started in self.parts.items()
        }


def _pss(pid):
    with contextlib.suppress(*_ENDED):
        return 1024 * int(re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1])
    return 0


def _end(process, stop):
    if process.returncode != 0:  # One that has crashed may have left children.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, stop)
    process.wait()
