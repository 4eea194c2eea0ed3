"""Finding, reading and changing cards."""

from functools import partial
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Form, Query
from fastapi.responses import Response

from hardwon.cards import repository
from hardwon.cards.model import Kind, Status
from hardwon.cards.service import MAX_TEXT_LENGTH
from hardwon.errors import Conflict, InvalidInput, NotFound
from hardwon.holdout.repository import titles_of_runs
from hardwon.server.dashboard import paging, review
from hardwon.server.dashboard.pages.traces import STEPS_PER_PAGE
from hardwon.server.dashboard.paging import PageNumber
from hardwon.server.dashboard.session import Curator, Reader, Visit
from hardwon.store import context_of
from hardwon.traces.model import Outcome

router = APIRouter()

Text = Annotated[str, Form()]
Version = Annotated[int, Form()]
Back = Annotated[Literal["card", "review"], Form()]

_SCOPES_SUGGESTED = 200
_CITATIONS = 8


@router.get("/cards")
def listing(
    visit: Reader,
    q: Annotated[str, Query(max_length=300)] = "",
    scope: str = "",
    kind: Kind | Literal[""] = "",
    status: Status | Literal["", "all"] = "",
    page: PageNumber = 1,
) -> Response:
    found = paging.fetch(
        visit.store.cards.list,
        page,
        search=q,
        scope=scope.strip() or None,
        kind=kind or None,
        status=None if status in ("", "all") else status,
        include_archived=status == "all",
    )
    filters = {"q": q, "scope": scope, "kind": kind, "status": status}
    return visit.page("cards.html", cards=found, filters=filters, kinds=get_args(Kind), scopes=_scopes(visit))


@router.get("/review")
def review_queue(visit: Reader, page: PageNumber = 1) -> Response:
    return visit.page("review.html", cards=paging.fetch(partial(review.waiting, visit.store), page))


@router.get("/cards/new")
def blank(visit: Curator) -> Response:
    return _editor(visit, 200, card=None, text="", scope="", outcome="success")


@router.post("/cards/new")
def add(visit: Curator, text: Text = "", scope: Text = "", outcome: Annotated[Outcome, Form()] = "success") -> Response:
    try:
        card = visit.store.cards.add(_as_typed(text), scope=scope, outcome=outcome)
    except InvalidInput as error:
        return _editor(visit, 400, card=None, text=text, scope=scope, outcome=outcome, problem=str(error))
    return _after(visit, "add", card.id)


@router.get("/cards/{id}")
def show(visit: Reader, id: str, old: int | None = None, new: int | None = None, page: PageNumber = 1) -> Response:
    cards = visit.store.cards
    card, history = cards.get(id), cards.history(id)
    versions = {revision.version: revision for revision in history}
    if unknown := {old, new} - {None, *versions}:
        raise NotFound(f"Card {id!r} has no version {unknown.pop()}.")
    evidence = paging.cut(cards.evidence(id, limit=page * _CITATIONS + 1), page, _CITATIONS)
    with context_of(visit.store).read() as session:
        titles = titles_of_runs(session, [cited.run for cited in evidence.rows])
    return visit.page(
        "card.html",
        card=card,
        history=history,
        versions=versions,
        compared=None if old is None else (versions[old], versions[new or card.version]),
        evidence=evidence,
        titles=titles,
        node=context_of(visit.store).db.node,
        steps_per_page=STEPS_PER_PAGE,
    )


@router.get("/cards/{id}/edit")
def editor(visit: Curator, id: str) -> Response:
    card = visit.store.cards.get(id)
    return _editor(visit, 200, card=card, text=card.text, outcome=card.outcome)


@router.post("/cards/{id}/edit")
def edit(visit: Curator, id: str, version: Version, outcome: Annotated[Outcome, Form()], text: Text = "") -> Response:
    cards = visit.store.cards
    try:
        cards.edit(id, _as_typed(text), outcome=outcome, expected_version=version)
    except Conflict:
        return _editor(visit, 409, card=cards.get(id), text=text, outcome=outcome, overtaken=version)
    except InvalidInput as error:
        return _editor(visit, 400, card=cards.get(id), text=text, outcome=outcome, problem=str(error), began=version)
    return _after(visit, "edit", id)


@router.post("/cards/{id}/approve")
def approve(visit: Curator, id: str, version: Version, back: Back = "card") -> Response:
    visit.store.cards.approve(id, expected_version=version)
    return _after(visit, "approve", id, back)


@router.post("/cards/{id}/archive")
def archive(visit: Curator, id: str, reason: Text = "", back: Back = "card") -> Response:
    visit.store.cards.archive(id, reason=reason)
    return _after(visit, "archive", id, back)


@router.post("/cards/{id}/restore")
def restore(visit: Curator, id: str, version: Annotated[int | None, Form()] = None) -> Response:
    visit.store.cards.restore(id, version)
    return _after(visit, "restore", id)


@router.post("/cards/{id}/pin")
def pin(visit: Curator, id: str) -> Response:
    visit.store.cards.pin(id)
    return _after(visit, "pin", id)


@router.post("/cards/{id}/unpin")
def unpin(visit: Curator, id: str) -> Response:
    visit.store.cards.unpin(id)
    return _after(visit, "unpin", id)


def _after(visit: Visit, done: str, id: str, back: str = "card") -> Response:
    return visit.redirect("/review" if back == "review" else f"/cards/{id}", done=done)


def _editor(visit: Visit, status: int, **values: object) -> Response:
    """A refused form comes back with what was typed into it."""
    defaults = {"problem": "", "overtaken": None, "began": None, "max_length": MAX_TEXT_LENGTH}
    return visit.page("card_form.html", status_code=status, scopes=_scopes(visit), **(defaults | values))


def _scopes(visit: Visit) -> list[str]:
    with context_of(visit.store).read() as session:
        counts = repository.count_by(session, "scope")
    return sorted(sorted(counts, key=counts.__getitem__, reverse=True)[:_SCOPES_SUGGESTED])


def _as_typed(text: str) -> str:
    return text.replace("\r\n", "\n")  # browsers send every line break as CRLF
