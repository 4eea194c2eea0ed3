"""Whether the agents are learning, and whether it helps."""

from functools import partial
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import Response

from hardwon.fleet.nodes import known_nodes
from hardwon.holdout import checks
from hardwon.holdout.costs import costliest_errors
from hardwon.holdout.curve import by_scope, learning_curve
from hardwon.holdout.report import report
from hardwon.server.dashboard import paging, review
from hardwon.server.dashboard.filters import Days, Scope, since
from hardwon.server.dashboard.paging import PageNumber
from hardwon.server.dashboard.session import Reader

router = APIRouter()


@router.get("/")
def overview(visit: Reader, scope: Scope, days: Days = None, by: Literal["order"] | None = None) -> Response:
    context, start = visit.context, since(visit, days)
    curve = learning_curve(context, scope=scope.value, since=start, by_order=bool(by))
    is_narrowed = days or scope.value
    return visit.page(
        "overview.html",
        status_code=scope.status,
        days=days,
        scope=scope,
        by=by,
        curve=curve,
        costliest=costliest_errors(context, scope=scope.value, limit=6),
        report=report(context, scope=scope.value, since=start, by_card=False),
        status=visit.store.status(),
        served=review.served(context, scope.value),
        other_nodes=[] if is_narrowed or curve.periods else [n for n in known_nodes(context) if not n.is_this_store],
    )


@router.get("/scopes")
def scopes(visit: Reader, days: Days = None, page: PageNumber = 1) -> Response:
    found = paging.cut(by_scope(visit.context, since=since(visit, days)), page)
    return visit.page("scopes.html", section="", days=days, scopes=found)


@router.get("/holdout")
def holdout(visit: Reader, scope: Scope, days: Days = None, page: PageNumber = 1) -> Response:
    found = visit.store.report(scope=scope.value, since=since(visit, days))
    effects = paging.cut(sorted(found.cards, key=lambda effect: not effect.comparison.is_measured), page)
    return visit.page("holdout.html", status_code=scope.status, days=days, scope=scope, report=found, effects=effects)


@router.get("/checks")
def check_record(
    visit: Reader, days: Days = None, told: bool | None = None, ended: checks.Ending | None = None, page: PageNumber = 1
) -> Response:
    context, start = visit.context, since(visit, days)
    found = paging.fetch(partial(checks.objections, context), page, since=start, told=told, ended=ended)
    cards = review.cards_named(context, {card for objection in found.rows for card in objection.cards})
    endings = checks.endings(context, since=start)
    return visit.page("checks.html", days=days, told=told, objections=found, cards=cards, endings=endings)
