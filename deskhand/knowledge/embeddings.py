"""Asking the provider for the vectors of texts."""

import asyncio
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deskhand.errors import ConfigError, ModelError
from deskhand.llm.configured import OPENAI, openai_endpoint
from deskhand.llm.faults import TransientModelError
from deskhand.llm.transport import Endpoint, Transport
from deskhand.settings import settings
from deskhand.toolcalls.loops import shared_loop, wait_on_loop

Vectors = NDArray[np.float32]
"""A row of length 1 for each text."""
_LOOP = "embeddings"


class Embeddings:
    def __init__(self, model: str) -> None:
        """It uses DESKHAND_EMBEDDING_BASE_URL, or else the chat model's provider. Raises ConfigError."""
        config = settings()
        key = config.embedding_api_key.get_secret_value().strip() if config.embedding_api_key else None
        self._model, self._transport, self._langchain = model, None, None
        if url := config.embedding_base_url:
            endpoint = Endpoint(url, key, "DESKHAND_EMBEDDING_BASE_URL", "DESKHAND_EMBEDDING_API_KEY")
        elif config.model_provider == OPENAI:
            endpoint = openai_endpoint(model, key, "DESKHAND_EMBEDDING_API_KEY")
        else:
            self._langchain = _from_langchain(model, config.model_provider)
            return
        self._transport = Transport(endpoint, config.model_timeout)

    def embed(self, texts: Sequence[str], timeout: float) -> Vectors:
        """Raises ModelError, which is a TransientModelError if the fault may pass."""
        try:
            rows = wait_on_loop(shared_loop(_LOOP), asyncio.wait_for(self._ask(list(texts)), timeout))
            vectors = np.array(rows, dtype=np.float32).reshape(len(rows), -1)
        except TimeoutError:
            raise TransientModelError(f"The embedding model gave no reply in {timeout:g} s.") from None
        except (LookupError, TypeError, ValueError):
            vectors = np.empty((0, 0), dtype=np.float32)
        if len(vectors) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
            raise ModelError("The reply has no vector for each text; check DESKHAND_EMBEDDING_MODEL.")
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        return vectors

    def close(self) -> None:
        if self._transport:
            wait_on_loop(shared_loop(_LOOP), self._transport.close())

    async def _ask(self, texts: list[str]) -> Any:
        if self._transport:
            replies: list[Any] = []
            await self._transport.post("embeddings", {"model": self._model, "input": texts}, replies.append)
            by_index = sorted(replies[0]["data"], key=lambda each: dict(each).get("index") or 0)
            return [each["embedding"] for each in by_index]
        try:
            return await self._langchain.aembed_documents(texts)  # type: ignore[union-attr]
        except Exception as error:  # Each integration has its own, and their text may quote a key.
            raise TransientModelError(f"The embedding model failed with {type(error).__name__}.") from None


def _from_langchain(model: str, provider: str) -> Any:
    from langchain.embeddings import init_embeddings

    try:
        return init_embeddings(model, provider=provider)
    except Exception as error:
        raise ConfigError(
            f"The provider {provider!r} gives no embeddings ({type(error).__name__}); "
            "set DESKHAND_EMBEDDING_BASE_URL to an OpenAI-compatible server that does."
        ) from None
