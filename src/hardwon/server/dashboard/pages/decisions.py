"""Decisions, how often they are reused, and what their verifiers have earned."""

from fastapi import APIRouter
from fastapi.responses import Response

from hardwon.server.dashboard import paging
from hardwon.server.dashboard.pages.overview import Days, since
from hardwon.server.dashboard.paging import PageNumber
from hardwon.server.dashboard.session import Reader

router = APIRouter()


@router.get("/decisions")
def listing(
    visit: Reader,
    days: Days = None,
    task_type: str | None = None,
    page: PageNumber = 1,
    types_page: PageNumber = 1,
    verifiers_page: PageNumber = 1,
) -> Response:
    decisions = visit.store.decisions
    return visit.page(
        "decisions.html",
        days=days,
        task_type=task_type,
        metrics=decisions.metrics(task_type, since=since(visit, days)),
        types=paging.fetch(decisions.task_types, types_page),
        verifiers=paging.fetch(decisions.reputation, verifiers_page),
        decisions=paging.fetch(decisions.list, page, task_type=task_type),
    )


@router.get("/decisions/task")
def show(visit: Reader, id: str) -> Response:
    return visit.page("decision.html", task=visit.store.decisions.task(id))
