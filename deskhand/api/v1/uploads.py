"""Routes: sending files with a message, and reading them back."""

import asyncio
from typing import Any

from fastapi import Request, Response
from pydantic import ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException

from deskhand.api import routing
from deskhand.api.caller import Calling
from deskhand.api.replies import as_download, as_json, unknown_option
from deskhand.api.streams import Streaming
from deskhand.api.v1.jobs import permitted, quota_for
from deskhand.api.v1.shapes import Accepted, Submission
from deskhand.client.submit import send
from deskhand.engine import threads, uploads
from deskhand.engine.checks import MAX_INPUT_BYTES, name
from deskhand.errors import InvalidInput
from deskhand.uploads import IMAGE_TYPES, MAX_FILES

router = routing.router("Files")

_HOW = f"Send multipart/form-data: the field `job`, with the JSON of POST /v1/jobs, and up to {MAX_FILES} `files`."
_FIELDS = {
    "job": {"type": "string", "description": "The body of `POST /v1/jobs`, as JSON."},
    "files": {"type": "array", "items": {"type": "string", "format": "binary"}, "maxItems": MAX_FILES},
}
_FORM: dict[str, Any] = {"multipart/form-data": {"schema": {"type": "object", "properties": _FIELDS}}}


@router.post(
    "/jobs/with-files",
    status_code=202,
    response_model=Accepted,
    openapi_extra={"requestBody": {"required": True, "content": _FORM}},
)
async def submit_with_files(request: Request, caller: Calling, streams: Streaming) -> Response:
    """As `POST /jobs`, with files."""
    try:
        async with request.form(max_files=MAX_FILES + 1, max_fields=2, max_part_size=MAX_INPUT_BYTES) as form:
            body, files = await _read(form)
    except HTTPException as error:
        raise error if error.status_code == 413 else InvalidInput(_HOW) from None
    await caller.require_graph(name("graph", body.graph))
    draft = await asyncio.to_thread(permitted, body, caller, files=files)
    # Not on the shared connection, where other requests would wait for these bytes.
    job = await streams.connection.run(send(draft, quota_for(caller, draft.request["user"])))
    return as_json(Accepted(job.id, job.thread, job.cursor), 202)


async def _read(form: FormData) -> tuple[Submission, list[tuple[str, bytes]]]:
    if unknown := form.keys() - _FIELDS.keys():
        raise unknown_option(min(unknown))
    job, parts = form.get("job", "{}"), form.getlist("files")
    files = [each for each in parts if isinstance(each, UploadFile)]
    if not (isinstance(job, str) and files and files == parts):
        raise InvalidInput(_HOW)
    try:
        body = Submission.model_validate_json(job)
    except ValidationError as error:
        fault = error.errors()[0]
        raise unknown_option(str(fault["loc"][0])) if fault["loc"] else InvalidInput(_HOW) from None
    # A form writes a name's quotation marks as %22.
    return body, [((each.filename or "").replace("%22", '"'), await each.read()) for each in files]


@router.get("/thread/files/{file_id}", response_class=Response, responses={200: {"content": {"*/*": {}}}})
async def get_sent_file(
    file_id: str, thread: str, caller: Calling, streams: Streaming, user: str | None = None
) -> Response:
    """A file that was sent with one of the thread's messages."""
    user = caller.whose(user)
    caller.require_user(thread, user)
    found = await caller.run(threads.find_file(thread, file_id, user))
    # Checked last, because a message that comes in between may add a role.
    await caller.thread(thread, user)
    if found is None:
        raise uploads.missing(file_id)
    content = await streams.connection.run(uploads.content_of(file_id))
    return as_download(found.name, content, found.media_type if found.media_type in IMAGE_TYPES else None)
