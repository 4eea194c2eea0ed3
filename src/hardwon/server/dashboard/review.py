"""The cards that wait for a person, by the reason why they do."""

from collections.abc import Iterable
from typing import Any, Literal

from hardwon.cards import repository
from hardwon.cards.model import Card, CardRow, as_card
from hardwon.cards.printed import about_error
from hardwon.context import Context
from hardwon.holdout.repository import cards_by_id

Why = Literal["flagged", "held", "new"]


def counts(context: Context) -> dict[Why, int]:
    with context.read() as session:
        return {why: repository.count(session, filters) for why, filters in _queues(context).items()}


def served(context: Context, scope: str | None) -> int:
    approved = {"approved": True} if context.settings.mode == "approve" else {}
    with context.read() as session:
        return repository.count(
            session, {"status": ("active", "flagged"), **approved, **({"scope": scope} if scope else {})}
        )


def waiting(context: Context, *, why: Why | None, search: str, limit: int, offset: int, **equal: Any) -> list[Card]:
    """Flagged cards first, since agents are still getting them. `equal` narrows it by columns of the card."""
    narrowed, rows = {name: value for name, value in equal.items() if value}, list[CardRow]()
    with context.read() as session:
        also = about_error(session, search) if search else ()
        for filters in (filters for name, filters in _queues(context).items() if why in (None, name)):
            room = offset + limit - len(rows)
            rows += repository.listing(session, filters | narrowed, search=search, also=also, limit=room, offset=0)
    return [_card(context, row) for row in rows[offset:]]


def cards_named(context: Context, ids: Iterable[str]) -> dict[str, Card]:
    """Those that exist, whatever their status."""
    with context.read() as session:
        return {row["id"]: _card(context, row) for row in cards_by_id(session, ids)}


def _queues(context: Context) -> dict[Why, dict[str, Any]]:
    if context.settings.mode != "approve":
        return {"flagged": {"status": "flagged"}, "held": {"status": "pending"}}
    return {
        "flagged": {"status": "flagged", "approved": True},
        "held": {"status": "pending"},
        "new": {"status": ("active", "flagged"), "approved": False},
    }


def _card(context: Context, row: CardRow) -> Card:
    return as_card(row, needs_approval=context.settings.mode == "approve")
