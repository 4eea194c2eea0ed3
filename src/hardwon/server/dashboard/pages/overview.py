"""Whether the agents are learning, and whether it helps."""

from datetime import datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import Response

from hardwon.holdout.costs import costliest_errors
from hardwon.holdout.curve import learning_curve
from hardwon.holdout.report import report
from hardwon.server.dashboard import paging
from hardwon.server.dashboard.paging import PageNumber
from hardwon.server.dashboard.session import Reader, Visit
from hardwon.store import context_of

router = APIRouter()

Days = Annotated[int | None, Query(ge=1, le=3650)]


@router.get("/")
def overview(visit: Reader, days: Days = None) -> Response:
    store, start = visit.store, since(visit, days)
    return visit.page(
        "overview.html",
        days=days,
        curve=learning_curve(context_of(store), since=start),
        costliest=costliest_errors(context_of(store), limit=6),
        report=report(context_of(store), since=start, by_card=False),
        status=store.status(),
    )


@router.get("/holdout")
def holdout(visit: Reader, days: Days = None, scope: str = "", page: PageNumber = 1) -> Response:
    found = visit.store.report(scope=scope.strip() or None, since=since(visit, days))
    effects = sorted(found.cards, key=lambda effect: not effect.comparison.is_measured)
    return visit.page("holdout.html", days=days, scope=scope, report=found, effects=paging.cut(effects, page))


def since(visit: Visit, days: int | None) -> datetime | None:
    return None if days is None else context_of(visit.store).now() - timedelta(days=days)
