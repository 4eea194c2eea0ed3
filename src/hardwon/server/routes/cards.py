"""Cards."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from hardwon.cards.advice import Unproved
from hardwon.cards.model import Card, Citation, Kind, Revision, Status
from hardwon.server.access import Caller, Curator, Reader, Writer, curating_role
from hardwon.server.routes.common import MAX_INTEGER, MAX_PAGE, Input, Page, Paging, Reason, Version
from hardwon.server.tokens import Principal
from hardwon.store import Store
from hardwon.traces.model import Outcome

router = APIRouter(prefix="/v1/cards", tags=["cards"])


class _Placing(Input):
    scope: str = Field(examples=["repo:shop"])
    outcome: Outcome = "success"
    author: Literal["person", "model"] = "person"

    def add(self, store: Store, caller: Principal, texts: list[str]) -> list[Card]:
        author = self.author if caller.may(curating_role(store)) else "model"
        return store.cards.add_many(texts, scope=self.scope, outcome=self.outcome, author=author)


class NewCard(_Placing):
    text: str


class NewCards(_Placing):
    texts: list[str] = Field(max_length=MAX_PAGE)


class Approval(Input):
    expected_version: Version | None = Field(None, description="A conflict if the card has moved on from it.")


class Edit(Approval):
    text: str
    outcome: Outcome | None = None


class Restoring(Input):
    version: Version | None = None


class Reverting(Input):
    version: Version


class Difference(BaseModel):
    diff: str = Field(description="The words that changed, as `[-removed-] {+added+}`.")


@router.get("")
def list_cards(
    store: Reader,
    paging: Paging,
    scope: str | None = None,
    kind: Kind | None = None,
    status: Status | None = None,
    search: Annotated[str | None, Query(max_length=500)] = None,
    include_archived: bool = False,
) -> Page[Card]:
    filters = {"scope": scope, "kind": kind, "status": status, "search": search}
    return paging.of(store.cards.list, **filters, include_archived=include_archived)


@router.post("")
def add_card(store: Writer, caller: Caller, new: NewCard) -> Card:
    """Adding the same text to a scope again gives the card that it made."""
    return new.add(store, caller, [new.text])[0]


@router.post("/batch")
def add_cards(store: Writer, caller: Caller, new: NewCards) -> list[Card]:
    return new.add(store, caller, new.texts)


@router.get("/guesses")
def list_guesses(store: Reader, paging: Paging, scope: str | None = None) -> Page[Unproved]:
    """The lessons that runs suggest but do not prove, the latest first."""
    return paging.of(store.cards.guesses, scope=scope)


@router.get("/{card_id}")
def get_card(store: Reader, card_id: str) -> Card:
    return store.cards.get(card_id)


@router.patch("/{card_id}")
def edit_card(store: Curator, card_id: str, edit: Edit) -> Card:
    return store.cards.edit(card_id, **dict(edit))


@router.get("/{card_id}/history")
def card_history(store: Reader, card_id: str, paging: Paging) -> Page[Revision]:
    """The oldest version first."""
    return paging.cut(store.cards.history(card_id))


@router.get("/{card_id}/evidence")
def card_evidence(store: Reader, card_id: str, paging: Paging) -> Page[Citation]:
    """The newest run first."""
    return paging.cut(store.cards.evidence(card_id, limit=min(paging.offset + paging.limit + 1, MAX_INTEGER)))


@router.get("/{card_id}/diff")
def card_diff(store: Reader, card_id: str, old: Version, new: Version | None = None) -> Difference:
    return Difference(diff=store.cards.diff(card_id, old, new))


@router.post("/{card_id}/archive")
def archive_card(store: Curator, card_id: str, why: Reason | None = None) -> Card:
    return store.cards.archive(card_id, **dict(why or {}))


@router.post("/{card_id}/restore")
def restore_card(store: Curator, card_id: str, which: Restoring | None = None) -> Card:
    return store.cards.restore(card_id, **dict(which or {}))


@router.post("/{card_id}/revert")
def revert_card(store: Curator, card_id: str, which: Reverting) -> Card:
    """Brings back a version's words. An archived card stays archived."""
    return store.cards.revert(card_id, which.version)


@router.post("/{card_id}/hand-back")
def hand_back_card(store: Curator, card_id: str) -> Card:
    """Lets the learner word an edited card again."""
    return store.cards.hand_back(card_id)


@router.post("/{card_id}/approve")
def approve_card(store: Curator, card_id: str, approval: Approval | None = None) -> Card:
    return store.cards.approve(card_id, **dict(approval or {}))


@router.post("/{card_id}/pin")
def pin_card(store: Curator, card_id: str) -> Card:
    return store.cards.pin(card_id)


@router.post("/{card_id}/unpin")
def unpin_card(store: Curator, card_id: str) -> Card:
    return store.cards.unpin(card_id)
