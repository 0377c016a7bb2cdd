"""A whole desk for tests: a private Redis, a real worker process and a client."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, chdir, contextmanager
from typing import Any, Self

from redis import Redis

from deskhand.client import Client
from deskhand.embedded import redis
from deskhand.embedded.worker import ChildWorker, log_path
from deskhand.engine import keys
from deskhand.engine.address import redis_url
from deskhand.results import Result
from deskhand.testing.sandbox import Sandbox
from deskhand.testing.scripted import KEY, ScriptedModel

WAIT_SECONDS = 60


class Desk:
    """With the offline model, or if `scripted`, with `model`. Enter it to start it."""

    client: Client
    model: ScriptedModel

    def __init__(self, sandbox: Sandbox, *, scripted: bool = False) -> None:
        self._sandbox, self._scripted = sandbox, scripted
        self._home = "scripted" if scripted else "offline"
        self._settings: dict[str, str] = {}
        self.call = sandbox.call

    def ask(self, text: str, **options: Any) -> Result:
        """Submit a message with the options of `client.submit`, and wait until it ends or needs a person."""
        return self.client.submit(text, **options).wait(WAIT_SECONDS)

    def approve(
        self, result: Result, *, by: str = "staff", arguments: dict[str, Any] | None = None
    ) -> Result:
        """Agree to all that this result waits for, with any changed arguments, and wait again."""
        assert result.approvals, f"Nothing waits for approval: the job is {result.status}."
        for approval in result.approvals:
            self.client.approve(approval.id, by=by, arguments=arguments)
        return self.client.job(result.job_id).wait(WAIT_SECONDS)

    def log(self) -> str:
        """What the worker has printed and logged in this test, with any tool's traceback."""
        return self._log.read_text(errors="replace")

    @contextmanager
    def fresh(self) -> Iterator[Self]:
        """For one test: `Client()` reaches this desk, and all that the test did is undone after it."""
        with self._entered():
            self._worker_is_up()
            try:
                yield self
            finally:
                self._clear()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self._scripted:
                self.model = ScriptedModel()
                stack.callback(self.model.stop)
                self._settings = {
                    "DESKHAND_MODEL": "scripted",
                    "OPENAI_BASE_URL": self.model.url,
                    "OPENAI_API_KEY": KEY,
                }
            # The embedded Redis reads the settings as it starts and as it stops, and other tests run between.
            server = redis.running()
            with self._entered(DESKHAND_REDIS_URL=""):
                server.__enter__()
                stack.callback(self._stop_redis, server)
                self._log = log_path()
                self.client = stack.enter_context(Client(redis_url()))
                self._redis = stack.enter_context(Redis.from_url(redis_url()))
                with self._without_dotenv():
                    self._worker = ChildWorker(self._sandbox.root)
                stack.callback(self._worker.stop, hurry=True)
                self._worker.wait_until_ready()
            self._own_keys = {*self._redis.scan_iter(), keys.COUNTS.encode(), keys.SECRET.encode()}
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def _entered(self, **more: str) -> AbstractContextManager[None]:
        return self._sandbox.entered(self._home, **self._settings, **more)

    def _without_dotenv(self) -> AbstractContextManager[None]:
        """A current folder with links to the project's files, so that a tool's relative paths still work."""
        folder = self._log.with_name("project")
        if not folder.exists():
            folder.mkdir()
            for entry in self._sandbox.root.glob("[!.]*"):
                (folder / entry.name).symlink_to(entry)
        return chdir(folder)

    def _worker_is_up(self) -> None:
        with self._without_dotenv():
            self._worker.revive()

    def _clear(self) -> None:
        jobs = [self.client.job(id.decode()) for id in self._redis.zrange(keys.JOBS, 0, -1)]
        for job in [job for job in reversed(jobs) if job.cancel()]:
            self._worker_is_up()
            for _ in job.events(timeout=WAIT_SECONDS):
                pass
        self._wait_until_saved()
        if left := set(self._redis.scan_iter()) - self._own_keys:
            self._redis.delete(*left)
        if self._scripted:
            self.model.reset()
        self._sandbox.reset()
        self._log.write_text("")

    def _wait_until_saved(self) -> None:
        """Or the worker could write this test's last jobs into the next one's database."""
        if self._redis.exists(keys.UNSAVED):
            self._worker_is_up()
            self.client.threads(limit=1)

    def _stop_redis(self, server: AbstractContextManager[None]) -> None:
        with self._entered(DESKHAND_REDIS_URL=""):
            server.__exit__(None, None, None)
