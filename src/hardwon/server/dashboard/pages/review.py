"""Deciding whether cards are served: one at a time or many at once, and taking a slip back."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Form
from fastapi.responses import Response

from hardwon.cards.model import Card, Kind
from hardwon.cards.undoing import undo
from hardwon.errors import Conflict, NotFound
from hardwon.server.dashboard import paging, review
from hardwon.server.dashboard.filters import BLANK, Scope, Words
from hardwon.server.dashboard.notices import Pick, pick, picks, spelled
from hardwon.server.dashboard.paging import PageNumber
from hardwon.server.dashboard.session import Curator, Reader, Visit
from hardwon.upkeep import mode

router = APIRouter()

Text = Annotated[str, Form()]
Verdict = Annotated[Literal["approve", "archive"], Form()]


@router.get("/review")
def queue(
    visit: Reader,
    scope: Scope,
    q: Words = "",
    why: Annotated[review.Why | None, BLANK] = None,
    kind: Annotated[Kind | None, BLANK] = None,
    page: PageNumber = 1,
) -> Response:
    found = paging.fetch(partial(review.waiting, visit.context), page, why=why, search=q, scope=scope.value, kind=kind)
    just_done = visit.notice.picked if visit.notice and visit.notice.undo else []
    return visit.page(
        "review.html",
        status_code=scope.status,
        has_script=True,
        cards=found,
        rows=_with_those_done(found.rows, just_done),
        kept_mode=mode.kept(visit.context.db),
        **{"q": q, "scope": scope, "why": why, "kind": kind, "kinds": get_args(Kind)},
    )


@router.post("/review")
def decide(
    visit: Curator, verdict: Verdict, picked: Annotated[Sequence[str], Form()] = (), reason: Text = "", back: Text = ""
) -> Response:
    """Each card is named with its version, so a form that is sent twice does nothing more."""
    cards, done, stale = visit.store.cards, [], []
    for one in _existing(visit, " ".join(picked)):
        try:
            if verdict == "approve":
                cards.approve(one.id, expected_version=one.version)
            elif cards.get(one.id).status != "archived":
                cards.archive(one.id, reason=reason)
            done.append(one)
        except Conflict:
            stale.append(one)
    said = verdict if done else "" if stale else "none-picked"
    return visit.redirect(back or "/review", done=said, cards=spelled(done), stale=spelled(stale))


@router.post("/review/undo")
def take_back(visit: Curator, verdict: Verdict, picked: Text, back: Text = "") -> Response:
    for one in _existing(visit, picked):
        if verdict == "approve":
            undo(visit.context, one.id, "approved", had_it=one.was_approved)
        else:
            undo(visit.context, one.id, "archived")
    return visit.redirect(back or "/review", done=f"undo-{verdict}", cards=picked)


@router.post("/cards/{id}/restore")
def restore(visit: Curator, id: str) -> Response:
    return _after(visit, "restore", visit.store.cards.restore(id))


@router.post("/cards/{id}/pin")
def pin(visit: Curator, id: str) -> Response:
    return _after(visit, "pin", visit.store.cards.pin(id))


@router.post("/cards/{id}/unpin")
def unpin(visit: Curator, id: str) -> Response:
    return _after(visit, "unpin", visit.store.cards.unpin(id))


def _existing(visit: Visit, picked: str) -> list[Pick]:
    """A card that has gone since the page was drawn must not stop the others half way."""
    named = picks(picked)
    cards = review.cards_named(visit.context, [one.id for one in named])
    if named and not cards:
        raise NotFound("What you picked is no longer in the store. Its runs may have been erased or read again.")
    return [one for one in named if one.id in cards]


def _after(visit: Visit, done: str, card: Card) -> Response:
    return visit.redirect(f"/cards/{card.id}", done=done, cards=pick(card))


def _with_those_done(waiting: Sequence[Card], done: list[tuple[Pick, Card]]) -> list[tuple[Card, bool]]:
    """The cards that were just dealt with keep their places, so that no other moves under the pointer."""
    rows, listed = [(card, False) for card in waiting], {card.id for card in waiting}
    for one, card in sorted(done, key=lambda pair: pair[0].place):
        if card.id not in listed:
            rows.insert(one.place, (card, True))
    return rows
