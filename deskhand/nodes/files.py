"""What a model is shown of the files that the user has sent: their names, and a copy of the newest images.

The desk adds this as it asks, so its checkpoints hold none of it.
"""

import asyncio
from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage

from deskhand.codec import dumps
from deskhand.engine.graphs.starting import Launch
from deskhand.errors import NotFound, TryLater
from deskhand.llm.notes import FILES
from deskhand.results import SentFile
from deskhand.toolcalls.run import Run
from deskhand.uploads import IMAGE_TYPES, MAX_FILES, as_text, images
from deskhand.uploads.recent import Recent

_UNREAD = "You cannot read it yourself. Staff can open it, and so can a tool that is made for it."
_UNSHOWN = "An image that you cannot see. Staff can."

_copies = Recent[str](most=64)
# One at a time, since the largest image takes some hundreds of MB while it is scaled.
_scaler = ThreadPoolExecutor(1, thread_name_prefix="deskhand-images")


def has_only_files(run: Run) -> bool:
    """Whether the job's text is only its files' names, which say nothing of what is wanted, or in what language."""
    names = [file.name for turn, file in run.sent_files if turn == run.request.job_id]
    return bool(names) and run.vault.reveal(run.request.text) == as_text(names)


async def with_files(
    run: Run, messages: Sequence[Any], remarks: Mapping[str, str], *, masked: bool = True
) -> list[Any]:
    """Return the messages, each with its files. `remarks` say more of some files, by their ids."""
    said = {each.id for each in messages if isinstance(each, HumanMessage)}
    sent: defaultdict[str | None, list[SentFile]] = defaultdict(list)
    for turn, file in run.sent_files:
        if turn in said:
            sent[turn].append(file)
    pictures = [file for files in sent.values() for file in files if file.media_type in IMAGE_TYPES]
    urls = {file.id: url for file in pictures[-MAX_FILES:] if (url := await _data_url(run, file))}

    def line(file: SentFile) -> str:
        remark = "The image follows." if file.id in urls else _UNSHOWN if file in pictures else _UNREAD
        whole = f"- {dumps(file.name)} ({file.media_type}): {remarks.get(file.id, remark)}"
        return run.vault.hide(whole) if masked else whole

    def extended(message: BaseMessage) -> BaseMessage:
        files = sent[message.id]
        text = "\n".join([f"{message.text}\n\n{FILES}", *map(line, files)])
        shown = [
            {"type": "image_url", "image_url": {"url": urls[each.id]}} for each in files if each.id in urls
        ]
        return message.model_copy(
            update={"content": [{"type": "text", "text": text}, *shown] if shown else text}
        )

    return [
        extended(each) if isinstance(each, HumanMessage) and each.id in sent else each for each in messages
    ]


async def into_input(run: Run, launch: Launch) -> Launch:
    """Give another graph its files inside its messages, where any LangChain model finds them."""
    messages = launch.input.get("messages") if isinstance(launch.input, dict) else None
    if not (run.sent_files and isinstance(messages, list)):
        return launch
    return replace(
        launch, input=launch.input | {"messages": await with_files(run, messages, {}, masked=False)}
    )


async def _data_url(run: Run, file: SentFile) -> str:
    """Empty if the image is damaged, or cannot be fetched just now."""
    if (url := _copies.get(file.id)) is None:
        try:
            content = await run.read_file(file.id)
        except (TryLater, NotFound):
            return ""
        copy = await asyncio.wrap_future(_scaler.submit(images.for_model, content))
        url = _copies.put(file.id, f"data:image/jpeg;base64,{b64encode(copy).decode()}" if copy else "")
    return url
