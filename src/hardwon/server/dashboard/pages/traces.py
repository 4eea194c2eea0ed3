"""Runs, with their steps and the critic's review. An id may hold any character, so it travels in the query."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form
from fastapi.responses import Response

from hardwon.cards import evidence
from hardwon.cards.model import Card, as_card
from hardwon.holdout.repository import cards_by_id
from hardwon.learning.records import TraceStatus
from hardwon.server.dashboard import paging
from hardwon.server.dashboard.paging import PageNumber
from hardwon.server.dashboard.session import Reader, Writer
from hardwon.store import Store, context_of
from hardwon.traces.model import Message, Outcome, Step, Trace

router = APIRouter()

STEPS_PER_PAGE = 200


@router.get("/traces")
def listing(
    visit: Reader, status: TraceStatus | None = None, outcome: Outcome | Literal[""] = "", page: PageNumber = 1
) -> Response:
    found = paging.fetch(visit.store.traces.list, page, status=status, outcome=outcome or None)
    return visit.page("traces.html", traces=found, status=status, outcome=outcome)


@router.get("/traces/run")
def show(visit: Reader, id: str, page: PageNumber = 1) -> Response:
    record = visit.store.traces.get(id)
    trace = record.trace or Trace(id)
    moments = paging.cut(_in_order(trace), page, STEPS_PER_PAGE)
    return visit.page("trace.html", record=record, trace=trace, moments=moments, taught=_taught(visit.store, id))


@router.post("/traces/retry")
def retry(visit: Writer, id: Annotated[str, Form()]) -> Response:
    visit.store.traces.retry(id)
    return visit.redirect("/traces/run", id=id, done="retry")


def _in_order(trace: Trace) -> list[tuple[int, list[Message], Step | None]]:
    """Each step with what was said before it; last, what was said after them all."""
    said: list[list[Message]] = [[] for _ in range(len(trace.steps) + 1)]
    for message in trace.messages:
        if (message.role, message.text) != ("user", trace.task):
            said[min(max(message.position, 0), len(trace.steps))].append(message)
    return [(n, said[n], step) for n, step in enumerate([*trace.steps, None]) if step or said[n]]


def _taught(store: Store, run: str) -> list[Card]:
    with context_of(store).read() as session:
        rows = cards_by_id(session, evidence.of_run(session, context_of(store).db.node, run))
        return [as_card(row, needs_approval=store.settings.mode == "approve") for row in rows]
