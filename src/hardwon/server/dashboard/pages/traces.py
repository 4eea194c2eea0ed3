"""Runs, with their steps and the critic's review. An id may hold any character, so it travels in the query."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query
from fastapi.responses import Response
from pydantic import AwareDatetime, BaseModel

from hardwon.holdout import selection
from hardwon.holdout.selection import Selection, Trouble
from hardwon.learning.distil import distil
from hardwon.learning.records import TraceStatus
from hardwon.server.dashboard import paging, reading
from hardwon.server.dashboard.filters import BLANK, Days, Scope, Words, since
from hardwon.server.dashboard.paging import PageNumber
from hardwon.server.dashboard.review import cards_named
from hardwon.server.dashboard.session import Reader, Writer
from hardwon.traces.model import Outcome, Trace

router = APIRouter()


class Wanted(BaseModel):
    """The fields of `Selection` as an address gives them."""

    status: Annotated[TraceStatus | None, BLANK] = None
    outcome: Annotated[Outcome | Literal["unknown"] | None, BLANK] = None
    trouble: Annotated[Trouble | None, BLANK] = None
    error: Words = ""
    words: Words = ""
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    taught: str = ""
    scored: str = ""
    arm: Literal["shown", "holdout"] | None = None
    chosen: str = ""
    days: Days = None
    page: PageNumber = 1


@router.get("/traces")
def listing(visit: Reader, scope: Scope, asked: Annotated[Wanted, Query()]) -> Response:
    start = max(filter(None, (asked.since, since(visit, asked.days))), default=None)
    wanted = Selection(**asked.model_dump(exclude={"since", "days", "page"}), scope=scope.value, since=start)
    return visit.page(
        "traces.html",
        status_code=scope.status,
        asked=asked,
        scope=scope,
        is_narrowed=wanted != Selection(),
        traces=paging.fetch(partial(selection.runs, visit.context, wanted), asked.page),
        count=selection.count(visit.context, wanted),
        cards=cards_named(visit.context, [asked.taught, asked.scored, asked.chosen]),
    )


@router.get("/traces/run")
def show(visit: Reader, id: str, step: Annotated[int | None, Query(ge=0)] = None, page: PageNumber = 1) -> Response:
    record = visit.store.traces.get(id)
    trace = record.trace or Trace(id)
    findings = distil(trace, visit.store.settings.trusted_scopes)
    number = page if step is None else step // reading.STEPS_PER_PAGE + 1
    return visit.page(
        "trace.html",
        record=record,
        trace=trace,
        step=step,
        troubles=reading.troubles(findings),
        moments=paging.cut(reading.in_order(trace, findings.run.moves), number, reading.STEPS_PER_PAGE),
        teaching=reading.teaching(visit.context, findings) if record.status == "learned" else None,
        tellings=reading.tellings(visit.context, id),
    )


@router.post("/traces/retry")
def retry(visit: Writer, id: Annotated[str, Form()]) -> Response:
    record = visit.store.traces.get(id)
    if record.status != "pending":  # a form that is sent twice finds it in the queue already
        visit.store.traces.retry(id)
    return visit.redirect("/traces/run", id=id, done="retry")
