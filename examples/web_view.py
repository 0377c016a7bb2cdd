"""A view in your own web app that submits a message and streams the answer as server-sent events."""

import json
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Annotated

from fastapi import Body, Depends, FastAPI, HTTPException, Request
from fastapi.responses import StreamingResponse

from deskhand import AsyncClient, AsyncJob, InvalidInput


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict]:
    async with AsyncClient() as client:
        yield {"desk": client}


app = FastAPI(lifespan=lifespan)


def signed_in_user() -> str:
    """Put your own sign-in here. Deskhand trusts this name, so it must never come from the request's body."""
    raise HTTPException(401, "Sign in first.")


@app.post("/chat/{thread}")
async def chat(
    request: Request,
    thread: str,
    text: Annotated[str, Body(embed=True)],
    user: Annotated[str, Depends(signed_in_user)],
) -> StreamingResponse:
    try:
        job = await request.state.desk.submit(text, thread=thread, user=user)
    except InvalidInput as error:
        raise HTTPException(422, str(error)) from None
    return StreamingResponse(_stream(job), media_type="text/event-stream")


async def _stream(job: AsyncJob) -> AsyncIterator[str]:
    async with aclosing(job.events()) as events:
        async for event in events:
            if event.type in ("token", "call", "progress"):
                yield _sent(event.type, event.data)
            # A person may take days to decide, so the response ends here. The job goes on without it.
            elif event.type == "approval" and (await job.result()).status == "needs_approval":
                break
    result = await job.result()
    yield _sent("answer", {"status": result.status, "text": result.answer})


def _sent(event: str, data: dict) -> str:
    return f"event: {event}\ndata: {json.dumps(data)}\n\n"
