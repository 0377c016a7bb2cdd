"""How long the console's inbox takes to open in Chromium, with 1,000 items waiting.

python -m benchmarks.inbox [ITEMS]

Each figure is the median of five, from the start of a page load with nothing cached until the rows are painted.
"""

import os
import shutil
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from benchmarks.peers.processes import Processes
from deskhand.embedded.redis import bundled_binary
from deskhand.testing.scripted import call, plan
from tests.api.console.conftest import OFF_THE_NETWORK
from tests.api.console.visiting import Visits, button
from tests.api.serving import Api
from tests.support.stack import Stack

PAINTED = """rows => document.querySelectorAll("a.row").length === rows
  && new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"""


def fill(desk, count):
    """Eight in ten are approvals, one is a hand-off and one an unknown outcome."""
    steps = [call("give_up", summary="The parcel is lost"), call("break_down", tag="x")]
    steps += [call("pay_big", tag="x", amount=100)] * 8
    jobs = [desk.submit(plan(steps[number % 10]), user=f"customer-{number}") for number in range(count)]
    for job in jobs:
        job.wait(timeout=300)


def cpu_seconds(browser, processes):
    chromium = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    used = processes.cpu_seconds()
    return sum(each["cpuTime"] for each in chromium), used["API"] + used["Redis"]


def time_loads(page, cpu, label, rows):
    def once():
        before = cpu()
        page.reload(wait_until="commit")
        took = page.wait_for_function(PAINTED, arg=rows).json_value()
        return took, *(1000 * (now - then) for now, then in zip(cpu(), before, strict=True))

    took, browser, desk = map(median, zip(*(once() for _ in range(5)), strict=True))
    print(
        f"{label}: {rows:,} rows in {took:,.0f} ms. CPU: Chromium {browser:,.0f} ms, API and Redis {desk:,.0f} ms"
    )


def main(count=1000):
    with TemporaryDirectory() as folder, closing(Stack(bundled_binary(), Path(folder))) as desk:
        desk.start_worker()
        fill(desk, count)
        with closing(Api(desk)) as api, sync_playwright() as playwright, Processes(Path(folder)) as processes:
            processes.parts.update(API=[api.process], Redis=[desk.redis.process])
            program = shutil.which("chromium") or shutil.which("chromium-browser")
            browser = playwright.chromium.launch(executable_path=program, args=OFF_THE_NETWORK)
            page = Visits(browser, api)("sam", "staff", at="inbox")
            measure = partial(time_loads, page, partial(cpu_seconds, browser, processes))
            measure("Opening", min(100, count * 8 // 10) + 2 * min(100, count // 10))
            while button(page, "Show more").is_visible():
                shown = page.locator("a.row").count()
                button(page, "Show more").click()
                page.locator("a.row").nth(shown).wait_for()
            measure("With all shown", count)
            page.get_by_label("Search the inbox").fill(f"customer-{count - 1}")
            measure("With a search for the newest", 1)
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
