"""A run of the desk as a user's message, so that it meets every rule that one sent to `/v1` does."""

import re
from base64 import b64decode
from dataclasses import replace
from mimetypes import guess_extension
from typing import Any

from deskhand.api.agent_server.access import Access, is_uuid
from deskhand.api.agent_server.bodies import RunCreate
from deskhand.codec import dumps
from deskhand.engine.run_options import RunOptions
from deskhand.errors import Forbidden, InvalidInput
from deskhand.toolcalls.ledger import DESK_GRAPH

_DATA_URL = re.compile(r"data:([\w.+/-]*);base64,")
_USER_ROLES = ("human", "user")
_MESSAGE_KEYS = {"type", "role", "content", "id", "name", "additional_kwargs", "response_metadata", "example"}


def as_message(access: Access, body: RunCreate, options: RunOptions) -> tuple[dict[str, Any], RunOptions]:
    """Return what to submit: the `text` and `files`, or for a trusted key perhaps `input`."""
    command = options.command or {}
    if options.checkpoint or command.keys() - {"resume"} or options.multitask_strategy == "rollback":
        access.require_rewritable(DESK_GRAPH)
    if access.studio and (command or body.input is None):
        return {"input": None}, options
    if command:
        return {"text": _as_answer(command["resume"])}, replace(options, command=None)
    if (said := _said_by_user(body.input)) is not None:
        return said, replace(options, message_id=_id_of_last(body.input["messages"]))
    if not access.is_trusted:
        raise Forbidden(
            "This key may send the desk only what its user says, "
            'as in {"messages": [{"role": "user", "content": "…"}]}.'
        )
    if body.input is None:
        raise InvalidInput("The desk needs a message; send one in `input`.")
    return {"input": body.input}, options


def _as_answer(resume: Any) -> str:
    """It is the user's next message, so it can confirm only what they were asked themselves."""
    if isinstance(resume, bool):
        return "yes" if resume else "no"
    if isinstance(resume, dict) and len(resume) == 1:  # By the interrupt's id.
        (resume,) = resume.values()
        return _as_answer(resume) if isinstance(resume, bool | str) else dumps(resume)
    return resume if isinstance(resume, str) else dumps(resume)


def _said_by_user(input: Any) -> dict[str, Any] | None:
    """Return None unless the input is nothing but messages from the user."""
    if not isinstance(input, dict) or input.keys() != {"messages"}:
        return None
    messages = input["messages"] if isinstance(input["messages"], list) else [input["messages"]]
    blocks = []
    for message in messages:
        content = _content_of(message)
        if content is None:
            return None
        blocks += content if isinstance(content, list) else [content]
    read = [_read_block(block) for block in blocks]
    texts, files = (
        [each for each in read if isinstance(each, str)],
        [each for each in read if isinstance(each, tuple)],
    )
    return {"text": "\n\n".join(texts), "files": files} if read else None


def _id_of_last(messages: Any) -> str:
    """Only a UUID, since it is stored unmasked."""
    match messages:
        case [*_, {"id": str(id)}] if is_uuid(id):
            return id
    return ""


def _content_of(message: Any) -> Any:
    match message:
        case str():
            return message
        case [str(role), content] if role in _USER_ROLES:
            return content
        case {"content": content} if message.keys() <= _MESSAGE_KEYS:
            roles = [message[key] for key in ("type", "role") if key in message]
            return content if roles and all(role in _USER_ROLES for role in roles) else None
    return None


def _read_block(block: Any) -> str | tuple[str, bytes]:
    """Return a text, or a file's name and content. A URL is never fetched."""
    match block:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case {"type": "image_url", "image_url": str(url) | {"url": str(url)}} if found := _DATA_URL.match(
            url
        ):
            return _file(url[found.end() :], found[1], None)
        case {"type": "image" | "file", "base64": str(data)} | {"type": "image" | "file", "data": str(data)}:
            labels = [
                block,
                *(each for key in ("metadata", "extras") if isinstance(each := block.get(key), dict)),
            ]
            name = next((each[key] for each in labels for key in ("filename", "name") if each.get(key)), None)
            return _file(data, block.get("mime_type") or block.get("mimeType"), name)
    raise InvalidInput(
        "A message to the desk holds text, and images or files in base64; leave other content out."
    )


def _file(data: str, media_type: Any, name: Any) -> tuple[str, bytes]:
    try:
        content = b64decode(data, validate=True)
    except ValueError:
        raise InvalidInput("A file in the message is not valid base64; encode it again.") from None
    return str(name or f"file{guess_extension(str(media_type)) or ''}"), content
