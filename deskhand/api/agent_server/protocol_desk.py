"""One id for each message of a turn on the desk, since `useStream` shows a message once for each id that it has."""

from typing import Any

from deskhand.api.agent_server.protocol_messages import Object


class Turn:
    """The desk names its messages itself, and streams its answer before it has a name."""

    def __init__(self, job_id: str, sent_id: str) -> None:
        """`sent_id` is what the client has called the user's message, if anything."""
        self._job_id, self._sent_id = job_id, sent_id
        self._streamed_id = self._stored_id = ""
        """Of the answer."""

    def named_chunk(self, chunk: Object) -> Object:
        self._streamed_id = self._stored_id or chunk["id"]
        return chunk | {"id": self._streamed_id}

    def named_values(self, values: Any) -> Any:
        messages = values.get("messages", [])
        asked = [each for each in messages if each["type"] == "human"]
        if not asked or not str(asked[-1]["id"]).startswith(self._job_id):
            return values  # The turn has not begun, or is not the last.
        asked[-1]["id"] = self._sent_id or asked[-1]["id"]
        answer = messages[-1]
        if answer["type"] == "ai" and not answer.get("tool_calls"):
            answer["id"] = self._stored_id = self._streamed_id or answer["id"]
        return values
