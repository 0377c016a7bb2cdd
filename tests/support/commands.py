"""Running the `deskhand` command as a user does."""

import json
import os
import subprocess
import sys

COMMAND = [sys.executable, "-P", "-m", "deskhand"]


def deskhand(*arguments, code=0, typed="", **environment):
    done = subprocess.run(
        [*COMMAND, *arguments],
        input=typed,
        capture_output=True,
        text=True,
        env=os.environ | environment,
        timeout=150,
    )
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def start(*arguments, **options):
    """In a group of its own, as a shell starts a command, so that Ctrl-C can be sent to it."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, *arguments], text=True, process_group=0, **pipes | options)


def ask(text, *options, **environment):
    return json.loads(deskhand("ask", text, "--json", *options, **environment).stdout)


def refusal(*arguments, **environment):
    """The one line with which the command gives up."""
    done = deskhand(*arguments, code=1, **environment)
    (line,) = (done.stdout + done.stderr).splitlines()
    return line
