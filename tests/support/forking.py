"""Starting workers and API servers by forking a process that has done their imports, which take seconds each time.

Each is still a process of its own that runs `python -m deskhand …`. The tests of the commands start them afresh.
"""

import json
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from importlib import import_module

PRELOADED = ["deskhand.worker.runner", "deskhand.worker.serve", "deskhand.api.server", "langchain_openai"]
is_enabled = False
"""A benchmark measures processes that start as a user's do."""
_turn = threading.Lock()
_parent = None


def start(arguments, cwd, env, log):
    """Run `python -m ARGUMENTS`, with its output added to the file `log`."""
    log.touch()
    is_usual = arguments[0] == "deskhand" and "--processes" not in arguments
    if is_enabled and is_usual and env.get("PYTHONPATH") == os.environ.get("PYTHONPATH"):
        return Forked(_ask(arguments=arguments, cwd=str(cwd), env=env, log=str(log)))
    with log.open("ab") as output:
        return subprocess.Popen(
            [sys.executable, "-m", *arguments], cwd=cwd, env=env, stdout=output, stderr=output
        )


def stop():
    if _parent:
        _parent.stdin.close()
        _parent.stdout.close()
        _parent.wait()


class Forked:
    """The part of `Popen` that tests use."""

    def __init__(self, pid):
        self.pid, self.returncode = pid, None

    def poll(self):
        with _turn:
            if self.returncode is None:
                self.returncode = _exchange({"poll": self.pid})
        return self.returncode

    def wait(self, timeout=float("inf")):
        deadline = time.monotonic() + timeout
        while self.poll() is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired("deskhand", timeout)
            time.sleep(0.01)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _ask(**request):
    with _turn:
        return _exchange(request)


def _exchange(request):
    global _parent
    if _parent is None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        _parent = subprocess.Popen([sys.executable, "-P", __file__], text=True, **pipes)
    print(json.dumps(request, default=str), file=_parent.stdin, flush=True)
    return json.loads(_parent.stdout.readline())


def _serve():
    """Return only in a child, with what it is to run."""
    for name in PRELOADED:
        import_module(name)
    for line in sys.stdin:
        request = json.loads(line)
        if "poll" in request:
            ended, status = os.waitpid(request["poll"], os.WNOHANG)
            reply = os.waitstatus_to_exitcode(status) if ended else None
        elif not (reply := os.fork()):
            return request
        print(json.dumps(reply), flush=True)
    os._exit(0)


def _become(arguments, cwd, env, log):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.path.insert(0, cwd)
    sys.argv, sys.orig_argv = arguments, [sys.executable, "-m", *arguments]
    runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _become(**_serve())
