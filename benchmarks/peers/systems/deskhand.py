"""Deskhand as shipped: `deskhand worker` in a project, asked through its client."""

import shutil
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from benchmarks.peers.systems.base import System
from deskhand import AsyncClient, layout
from deskhand.engine import keys


class Deskhand(System):
    @staticmethod
    def candidates(cores, crowd):
        sizes = [(1, 1000), (cores, 1000 // cores), (cores, 300)] if crowd else [(1, 256), (cores, 256)]
        return [{"workers": workers, "concurrency": each, "archive_seconds": 0} for workers, each in sizes]

    @asynccontextmanager
    async def serving(self, workers, concurrency, archive_seconds=600):
        """With `archive_seconds=0`, even a short run pays for archiving each of its threads."""
        processes, project = self.processes, self.processes.folder / "project"
        layout.copy_out(project)
        for sample in (*project.glob("agents/*"), *project.glob("tools/[!_]*.*")):
            sample.unlink()
        (project / layout.MARKER).write_text('{"graphs": {"desk": "./graphs/desk.py:graph"}}')
        shutil.copy(Path(__file__).parents[1] / "apps" / "deskhand_tools.py", project / "tools")
        processes.environment |= {"DESKHAND_REDIS_URL": self.redis.url, "DESKHAND_MODEL": "mock"}
        processes.environment["DESKHAND_ARCHIVE_SECONDS"] = str(archive_seconds)
        command = (sys.executable, "-m", "deskhand")
        processes.run(*command, "migrate")
        processes.start(
            "workers", *command, "worker", "--processes", workers, "--concurrency", concurrency, cwd=project
        )
        processes.wait_until(lambda: self.redis.db.zcard(keys.WORKERS) == workers)
        async with AsyncClient(self.redis.url) as self._client:
            yield

    async def ask(self, text, thread):
        job = await self._client.submit(text, thread=thread, user=thread)
        result = await job.wait()
        return result.answer if result.status == "done" else result
