"""The flat graph in a Celery task, with the official Postgres saver. Run as a script, it makes the tables."""

import gc
import os
from functools import cache

from celery import Celery
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from benchmarks.peers.apps.flat_graph import PROMPT, bound_model, compile_around

app = Celery(broker=os.environ["REDIS_URL"], backend=os.environ["REDIS_URL"])
app.conf.task_acks_late = True  # Or a job would die with its worker.
model = bound_model()
graph = compile_around(lambda state: {"messages": [model.invoke([PROMPT, *state["messages"]])]})


@cache
def pool():
    """Opened on first use, which is after the fork."""
    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    return ConnectionPool(os.environ["DATABASE_URL"], min_size=1, max_size=8, kwargs=options, open=True)


@app.task(name="ask")
def ask(text, thread):
    # A saver runs one statement at a time, so each task has its own.
    saved = graph.copy({"checkpointer": PostgresSaver(pool())})
    config = {"configurable": {"thread_id": thread}}
    return saved.invoke({"messages": [("user", text)]}, config, durability="sync")["messages"][-1].content


gc.freeze()  # As Deskhand's worker does.

if __name__ == "__main__":
    with pool():
        PostgresSaver(pool()).setup()
