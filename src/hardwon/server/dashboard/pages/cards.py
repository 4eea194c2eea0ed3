"""Finding and reading cards, and the guesses that are not cards yet."""

from typing import Annotated, Literal, get_args

from fastapi import APIRouter
from fastapi.responses import Response

from hardwon.budgets import ERROR_TOKENS
from hardwon.cards import advice, evidence, lineage
from hardwon.cards.model import CardRow, Kind, Status
from hardwon.cards.printed import guesses_matching
from hardwon.errors import NotFound
from hardwon.lessons.model import LessonKey
from hardwon.recall import prompt
from hardwon.server.dashboard import paging
from hardwon.server.dashboard.filters import BLANK, Scope, Words
from hardwon.server.dashboard.grounds import case_for
from hardwon.server.dashboard.paging import PageNumber
from hardwon.server.dashboard.session import Reader, Visit

router = APIRouter()

_GUESSES_FOUND = 10


@router.get("/cards")
def listing(
    visit: Reader,
    scope: Scope,
    q: Words = "",
    kind: Annotated[Kind | None, BLANK] = None,
    status: Annotated[Status | Literal["all"] | None, BLANK] = None,
    page: PageNumber = 1,
) -> Response:
    wanted = {"status": None if status == "all" else status, "include_archived": status == "all"}
    found = paging.fetch(visit.store.cards.list, page, search=q, scope=scope.value, kind=kind, **wanted)
    with visit.context.read() as session:
        guesses = guesses_matching(session, q, scope.value, _GUESSES_FOUND) if q.strip() and page == 1 else []
    filters = {"q": q, "scope": scope, "kind": kind, "status": status, "kinds": get_args(Kind)}
    return visit.page("cards.html", status_code=scope.status, cards=found, guesses=guesses, **filters)


@router.get("/cards/guesses")
def guesses(visit: Reader, scope: Scope, page: PageNumber = 1) -> Response:
    found = paging.fetch(visit.store.cards.guesses, page, scope=scope.value)
    return visit.page("guesses.html", status_code=scope.status, guesses=found, scope=scope)


@router.get("/cards/{id}")
def show(
    visit: Reader, id: str, old: int | None = None, new: int | None = None, fix: int | None = None, page: PageNumber = 1
) -> Response:
    with visit.context.read() as session:
        row = lineage.current(session, id)
        learned = row and advice.advice_for(visit.context, session, LessonKey.of(row))
    if row is None:
        return _guess(visit, id, fix, page)
    card, history = visit.store.cards.get(id), visit.store.cards.history(id)
    versions = {revision.version: revision for revision in history}
    if unknown := {old, new} - {None, *versions}:
        raise NotFound(f"Card {id!r} has no version {unknown.pop()}.")
    return visit.page(
        "card.html",
        card=card,
        history=history,
        versions=versions,
        compared=None if old is None else (versions[old], versions[new or card.version]),
        learned=learned if card.author == "person" else None,
        too_long=_too_long_for_a_hint(row),
        case=case_for(visit.context, LessonKey.of(row), group=fix, page=page),
        fix=fix,
    )


def _guess(visit: Visit, id: str, fix: int | None, page: int) -> Response:
    with visit.context.read() as session:
        row = evidence.any_of(session, id)
        guess = row and advice.guess(session, LessonKey.of(row))
    if not (row and guess):
        raise NotFound(f"There is no card {id!r}.")
    case = case_for(visit.context, LessonKey.of(row), group=fix, page=page)
    return visit.page("guess.html", guess=guess, case=case, fix=fix)


def _too_long_for_a_hint(row: CardRow) -> tuple[int, int] | None:
    """The tokens that a card about an error takes, and those that a hint has."""
    tokens = prompt.four_characters_each(prompt.render([row]))
    return (tokens, ERROR_TOKENS) if row["error_shape"] and tokens > ERROR_TOKENS else None
