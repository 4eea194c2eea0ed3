"""Writing cards, and changing their words. A refused form comes back with what was typed into it."""

from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import Response

from hardwon.cards.model import Card
from hardwon.cards.service import MAX_TEXT_LENGTH, note_key
from hardwon.errors import Conflict, InvalidInput
from hardwon.scopes import home
from hardwon.server.dashboard.filters import Scope, scope_field
from hardwon.server.dashboard.notices import pick
from hardwon.server.dashboard.review import cards_named
from hardwon.server.dashboard.session import Curator, Visit
from hardwon.traces.model import Outcome

router = APIRouter()

Text = Annotated[str, Form()]
Version = Annotated[int, Form()]
Heading = Annotated[Outcome, Form()]


@router.get("/cards/new")
def blank(visit: Curator, scope: Scope) -> Response:
    return _editor(visit, 200, text="", scope=scope, outcome="success")


@router.post("/cards/new")
def add(visit: Curator, text: Text = "", scope: Text = "", outcome: Heading = "success") -> Response:
    field, words = scope_field(visit, scope), _as_typed(text)
    typed = {"text": text, "scope": field, "outcome": outcome}
    if field.value is None:
        return _editor(visit, 400, problem=field.problem or "A card needs a scope: where it holds.", **typed)
    key = note_key(home(field.value), visit.context.redact(words), outcome)
    known = next(iter(cards_named(visit.context, [key.card_id(visit.store.tenant)]).values()), None)
    if known and known.author == "person" and note_key(key.scope, known.text, known.outcome) != key:
        return _editor(visit, 409, corrected=known, **typed)
    try:
        card = visit.store.cards.add(words, scope=scope, outcome=outcome)
    except InvalidInput as error:
        return _editor(visit, 400, problem=str(error), **typed)
    is_new = known is None or known.author != "person"
    return _after(visit, "add" if is_new else "add-known" if known == card else "add-restored", card)


@router.get("/cards/{id}/edit")
def editor(visit: Curator, id: str, back: str = "") -> Response:
    card = visit.store.cards.get(id)
    return _editor(visit, 200, card=card, text=card.text, outcome=card.outcome, back=back)


@router.post("/cards/{id}/edit")
def edit(visit: Curator, id: str, version: Version, outcome: Heading, text: Text = "", back: Text = "") -> Response:
    cards, words, typed = visit.store.cards, _as_typed(text), {"text": text, "outcome": outcome, "back": back}
    try:
        card = cards.edit(id, words, outcome=outcome, expected_version=version)
    except InvalidInput as error:
        return _editor(visit, 400, card=cards.get(id), problem=str(error), began=version, **typed)
    except Conflict:
        card = cards.get(id)
        is_sent_twice = (card.text, card.outcome, card.author) == (visit.context.redact(words), outcome, "person")
        if not is_sent_twice:
            return _editor(visit, 409, card=card, overtaken=version, **typed)
    saved = "edit" if card.kind == "note" else "edit-learned"
    return _after(visit, "unchanged" if card.version == version else saved, card, back)


@router.post("/cards/{id}/revert")
def revert(visit: Curator, id: str, version: Version) -> Response:
    card = visit.store.cards.revert(id, version)
    return _after(
        visit, "revert-note" if card.kind == "note" else "revert" if card.author == "person" else "hand-back", card
    )


@router.post("/cards/{id}/hand-back")
def hand_back(visit: Curator, id: str) -> Response:
    return _after(visit, "hand-back", visit.store.cards.hand_back(id))


def _after(visit: Visit, done: str, card: Card, back: str = "") -> Response:
    return visit.redirect(back or f"/cards/{card.id}", done=done, cards=pick(card))


def _editor(visit: Visit, status: int, **values: object) -> Response:
    defaults = dict.fromkeys(("card", "overtaken", "began", "corrected")) | {"problem": "", "back": ""}
    return visit.page("card_form.html", status_code=status, max_length=MAX_TEXT_LENGTH, **(defaults | values))


def _as_typed(text: str) -> str:
    return text.replace("\r\n", "\n").strip()  # browsers send every line break as CRLF
