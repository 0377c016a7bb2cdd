"""The clients. `Client` and `AsyncClient` have the same methods, because both carry the store's flows."""

from deskhand.client.awaiting import AsyncClient, AsyncJob
from deskhand.client.blocking import Client, Job

__all__ = ["AsyncClient", "AsyncJob", "Client", "Job"]
