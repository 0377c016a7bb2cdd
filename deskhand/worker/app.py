"""The Celery app. Its one task only says "look for work": Redis holds the truth."""

import atexit
import logging
import multiprocessing
import os
import signal
import sys
from functools import cache, partial
from pathlib import Path
from typing import Any

from celery import bootsteps, signals
from celery.concurrency import thread

from deskhand.engine import keys
from deskhand.engine.address import redis_url
from deskhand.errors import ConfigError, DeskhandError
from deskhand.settings import settings
from deskhand.worker.broker import celery_on
from deskhand.worker.pool import TASK, Pool
from deskhand.worker.slots import Slots

log = logging.getLogger("deskhand.worker")


def create_app(root: Path) -> Any:
    """The app for the project in `root`. The project is loaded only when a worker starts."""
    try:
        app = celery_on(redis_url())
    except DeskhandError as error:
        sys.exit(str(error))
    app.conf.update(
        task_queues={
            queue: {"exchange": queue, "routing_key": queue} for queue in (keys.JOB_QUEUE, keys.TOOL_QUEUE)
        },
        task_default_queue=keys.JOB_QUEUE,
        task_ignore_result=True,
        worker_pool=Pool,
        worker_concurrency=settings().concurrency,
        # Together: a worker takes a task of the project's only when it has room to run it.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,  # Such as READONLY and BUSY.
        broker_transport_options={
            "global_keyprefix": keys.CELERY_PREFIX,
            # A lost wake-up costs a second at most. Celery's own record of them would cost two
            # syncs to disk a task, and repeat every task that outlasts its visibility timeout.
            "ack_emulation": False,
            "priority_steps": [0],
            "polling_interval": 0.25,
            "socket_timeout": 5,
            "health_check_interval": 2,
        },
    )

    class StartRunner(bootsteps.Step):  # type: ignore[misc]
        def create(self, worker: Any) -> None:
            from deskhand.worker.runner import Runner  # `celery inspect` should not wait for LangGraph.

            try:
                if worker.pool_cls is not Pool:
                    raise ConfigError(
                        "Deskhand's workers have their own pool; leave out Celery's --pool option."
                    )
                slots = Slots(
                    worker.concurrency, list(app.amqp.queues.consume_from), partial(_is_paused, worker)
                )
                app.runner = Runner(root, slots, _restart)
            except DeskhandError as error:
                sys.exit(str(error))
            signals.worker_ready.connect(lambda **_: app.runner.start(), weak=False)
            signals.worker_shutting_down.connect(lambda **_: app.runner.take_no_more(), weak=False)
            # Not a step's `stop`, which may come before the pool has drained and the leases are let go.
            signals.worker_shutdown.connect(lambda **_: app.runner.stop(), weak=False)

    @app.task(name=TASK, shared=False)  # type: ignore[untyped-decorator]
    def wake(queue: str, passes: int) -> None:
        app.runner.wake(queue, passes)

    signals.worker_init.connect(_take_threads_as_ours)
    app.steps["worker"].add(StartRunner)
    return app


def _is_paused(worker: Any, queue: str) -> bool:
    """Whether `celery control cancel_consumer` has taken the queue away, and `add_consumer` has not given it back."""
    if queue in worker.app.amqp.queues.consume_from:
        return False
    consumer = worker.consumer.task_consumer
    return not (consumer and consumer.consuming_from(queue))


def _take_threads_as_ours(sender: Any, **_: Any) -> None:
    if sender.pool_cls in ("threads", thread.TaskPool):
        sender.pool_cls = Pool


@cache
def _restart() -> None:
    log.error("Too many tool calls hang; this worker will finish its jobs and restart")
    if not multiprocessing.parent_process():  # Or that one starts another.
        atexit.register(os.execv, sys.executable, [sys.executable, *sys.orig_argv[1:]])
    os.kill(os.getpid(), signal.SIGTERM)
