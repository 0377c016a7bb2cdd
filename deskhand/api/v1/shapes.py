"""The bodies of requests and replies.

A value is checked by the flow that takes it, as it is over Redis; the types here are for the OpenAPI spec.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from deskhand.client.bulk import MOST_AT_ONCE
from deskhand.results import Priority, Result
from deskhand.toolcalls.ledger import DESK_GRAPH

Text = SkipValidation[str]
Object = SkipValidation[dict[str, Any] | None]
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, le=10**9)]
Roles = Annotated[list[str] | None, Query(description="Only what was asked with no role beyond these.")]
Graphs = Annotated[list[str] | None, Query(description="Only those of these graphs.")]
Wait = Annotated[float | None, Query(ge=0, le=60, allow_inf_nan=False)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @property
    def given(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set}


class Submission(Body):
    text: SkipValidation[str | None] = None
    graph: Text = DESK_GRAPH
    input: Any = None
    context: Object = None
    thread: SkipValidation[str | None] = None
    user: Text = ""
    roles: SkipValidation[list[str] | None] = None
    agent: SkipValidation[str | None] = None
    key: SkipValidation[str | None] = None
    data: Object = None
    priority: SkipValidation[Priority] = "normal"


class Scheduling(Submission):
    cron: Text
    timezone: SkipValidation[str | None] = None


class Submissions(Body):
    jobs: list[Submission] = Field(max_length=MOST_AT_ONCE)
    offset: int = Field(default=0, ge=0, description="The number by which an error names the first job.")


class JobIds(Body):
    ids: list[Text] = Field(max_length=MOST_AT_ONCE)


class Resuming(Body):
    value: Any = None
    interrupt: SkipValidation[str | None] = None
    key: SkipValidation[str | None] = None


class Signed(Body):
    by: Text = ""


class Approving(Signed):
    arguments: Object = None


class Rejecting(Signed):
    reason: Text = ""


class Settling(Signed):
    happened: SkipValidation[bool]


class Completing(Body):
    result: Any = None
    error: SkipValidation[str | None] = None


class Holding(Signed):
    thread: Text
    user: Text = ""


class Replying(Holding):
    text: Text
    key: SkipValidation[str | None] = None


class Forgetting(Body):
    user: Text
    timeout: SkipValidation[float] = 60


class Vouching(Body):
    user: SkipValidation[str | None] = None
    minutes: SkipValidation[float] = 60


class Merging(Body):
    guest: Text
    into: Text
    timeout: SkipValidation[float] = 60


@dataclass(frozen=True)
class Token:
    token: str
    user: str
    expires: datetime


@dataclass(frozen=True)
class Accepted:
    """`after` is the last event before this message's own."""

    job_id: str
    thread: str
    after: str


@dataclass(frozen=True)
class FileInfo:
    """Its content is at /v1/jobs/{job_id}/files/{name}."""

    name: str
    size: int


@dataclass(frozen=True)
class JobResult(Result):
    files: list[FileInfo] = field()  # type: ignore[assignment]


@dataclass(frozen=True)
class Me:
    user: str
    roles: list[str]
    service: bool
