"""Decisions, how often they are reused, and what their verifiers have earned."""

from functools import partial
from typing import Any

from fastapi import APIRouter
from fastapi.responses import Response

from hardwon.decisions.repository import survey
from hardwon.decisions.rows import task_key
from hardwon.server.dashboard import paging
from hardwon.server.dashboard.filters import Days, since
from hardwon.server.dashboard.paging import PageNumber
from hardwon.server.dashboard.session import Reader

router = APIRouter()


@router.get("/decisions")
def listing(
    visit: Reader,
    days: Days = None,
    task_type: str | None = None,
    only: survey.Sort | None = None,
    verifier: str | None = None,
    page: PageNumber = 1,
    types_page: PageNumber = 1,
    verifiers_page: PageNumber = 1,
) -> Response:
    decisions, start = visit.store.decisions, since(visit, days)
    filters: dict[str, Any] = {"task_type": task_type, "only": only, "verifier": verifier}
    with visit.context.read() as session:
        tasks = paging.fetch(partial(survey.listed, session, visit.context.now()), page, since=start, **filters)
    return visit.page(
        "decisions.html",
        days=days,
        metrics=decisions.metrics(task_type, since=start),
        types=paging.fetch(decisions.task_types, types_page),
        verifiers=paging.fetch(decisions.reputation, verifiers_page),
        tasks=tasks,
        **filters,
    )


@router.get("/decisions/task")
def show(visit: Reader, id: str) -> Response:
    task = visit.store.decisions.task(id)
    with visit.context.read() as session:
        surveyed = survey.one(session, visit.context.now(), task_key(task.node, task.task_id))
    return visit.page("decision.html", task=task, surveyed=surveyed)
