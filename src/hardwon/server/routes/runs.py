"""Runs, and how the store is doing."""

import io
import json
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request
from pydantic import AwareDatetime, Field

from hardwon.client.wire import RUNS_MEDIA_TYPE, WAITED_HEADER, decode_runs
from hardwon.erasure.late import not_erased
from hardwon.errors import InvalidInput
from hardwon.holdout.report import Report
from hardwon.ingest.reading import read_traces
from hardwon.learning.intake import arrival
from hardwon.learning.records import TraceRecord, TraceStatus
from hardwon.learning.report import LearnReport, Receipt
from hardwon.live import local
from hardwon.server import backlog, bodies
from hardwon.server.access import Admin, Reader, Writer
from hardwon.server.problems import media_type
from hardwon.server.routes.common import Input, Page, Paging, RawBody, Settings, takes
from hardwon.store import context_of
from hardwon.traces.model import Outcome
from hardwon.upkeep.status import StoreStatus
from hardwon.upkeep.sweep import SweepReport

router = APIRouter(prefix="/v1", tags=["runs"])

_GZIP_MAGIC = b"\x1f\x8b"
_PLAIN_RUN = {
    "type": "object",
    "description": "The plain format. Every other format that `hardwon learn` reads is recognised too.",
    "properties": {
        "id": {"type": "string"},
        "task": {"type": "string"},
        "scopes": {"type": "array", "items": {"type": "string"}},
        "outcome": {"enum": ["success", "failure"]},
        "started_at": {"type": "string", "format": "date-time"},
        "recall_ids": {"type": "array", "items": {"type": "string"}},
        "subject": {"type": "string"},
        "metadata": {"type": "object"},
        "messages": {"type": "array", "items": {"type": "object"}, "description": "OpenAI chat messages."},
    },
}
_TAKES_RUNS = takes(
    {
        "application/json": {"anyOf": [_PLAIN_RUN, {"type": "array", "items": _PLAIN_RUN}]},
        "application/octet-stream": {"type": "string", "format": "binary", "description": "A file of runs."},
    }
)


class Reading(Input):
    scope: list[str] = Field([], max_length=100, description="Added to each run's own.")
    outcome: Outcome | None = None
    format: str | None = None
    messages_field: str | None = None
    outcome_field: str | None = None
    task_field: str | None = None
    id_field: str | None = None

    def keywords(self) -> dict[str, Any]:
        return {"scopes": self.scope, **self.model_dump(exclude={"scope"})}


class Submitting(Reading):
    replace: bool = Field(False, description="A stored run of the same id gives way, and is not just extended.")


def _source(request: Request, body: RawBody, settings: Settings) -> Any:
    """Never a string, which the store would take for a path."""
    if media_type(request) == RUNS_MEDIA_TYPE:
        return decode_runs(body)
    if body.startswith(_GZIP_MAGIC):  # a .gz file sent as it is; the reader's own limit is far above the server's
        body = bodies.unpacked(body, "gzip", settings.max_body_bytes)
    if body.startswith(_GZIP_MAGIC):
        raise InvalidInput("The body is compressed twice. Unpack it once.")
    # The reader passes over a cut-off last line, for a log that is still being written. A body is complete.
    stream = io.BytesIO(body + b"\n" if json.detect_encoding(body).startswith("utf-8") else body)
    stream.name = "the body"
    return stream


Source = Annotated[Any, Depends(_source)]
Waited = Annotated[
    float | None,
    Header(alias=WAITED_HEADER, ge=0, le=10**9, description="Since the runs ended. Later erasures cover them."),
]


@router.post("/runs", status_code=202, openapi_extra=_TAKES_RUNS)
def submit(
    store: Writer, source: Source, reading: Annotated[Submitting, Query()], settings: Settings, waited: Waited = None
) -> Receipt:
    """Answers once the runs are durable. Workers learn from them."""
    backlog.require_room(context_of(store), settings.max_pending)
    if waited is not None:
        source = not_erased(context_of(store), read_traces(source), timedelta(seconds=waited))
    return store.submit(source, **reading.keywords())


@router.post("/learn", openapi_extra=_TAKES_RUNS)
def learn(store: Writer, source: Source, reading: Annotated[Reading, Query()]) -> LearnReport:
    """Answers once the runs' cards can be recalled."""
    return store.learn(source, **reading.keywords())


@dataclass(frozen=True)
class Captured:
    cards: int


@router.post("/capture", openapi_extra=_TAKES_RUNS)
def capture(store: Writer, source: Source, first_step: Annotated[int, Query(ge=0, le=10**9)] = 0) -> Captured:
    """Learns the recoveries of a run that is still going, from its latest steps. Submit it under its id at the end."""
    started = (replace(run, started_at=run.started_at or arrival(context_of(store))) for run in read_traces(source))
    return Captured(sum(local.capture(context_of(store), run, first_step) for run in started))


@router.get("/runs")
def list_runs(
    store: Reader, paging: Paging, status: TraceStatus | None = None, outcome: Outcome | None = None
) -> Page[TraceRecord]:
    return paging.of(store.traces.list, status=status, outcome=outcome)


@router.get("/runs/{run_id:path}")
def get_run(store: Reader, run_id: str) -> TraceRecord:
    return store.traces.get(run_id)


@router.post("/runs/{run_id:path}/retry")
def retry_run(store: Writer, run_id: str) -> TraceRecord:
    """Puts a parked run back in the queue."""
    return store.traces.retry(run_id)


@router.get("/status")
def get_status(store: Reader) -> StoreStatus:
    """`location` is left empty: where the database is, is the operator's business."""
    return replace(store.status(), location="")


@router.get("/report")
def get_report(store: Reader, scope: str | None = None, since: AwareDatetime | None = None) -> Report:
    """Compares the tasks that were shown cards with those in the holdout."""
    return store.report(scope=scope, since=since)


@router.post("/sweep")
def sweep(store: Admin) -> SweepReport:
    """Sweeps now. Workers also do it by themselves."""
    return store.sweep()
