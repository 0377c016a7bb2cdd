"""The clients. `Client` and `AsyncClient` have the same methods, because both carry the store's flows."""

from deskhand.client.awaiting import AsyncBatch, AsyncClient, AsyncJob
from deskhand.client.batches import Progress
from deskhand.client.blocking import Batch, Client, Job

__all__ = ["AsyncBatch", "AsyncClient", "AsyncJob", "Batch", "Client", "Job", "Progress"]
