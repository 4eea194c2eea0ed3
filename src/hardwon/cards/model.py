"""Cards as callers see them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter
from typing import Any, Literal

from hardwon.cards.scoring import confidence
from hardwon.lessons.labels import Author as Author
from hardwon.lessons.labels import Kind as Kind
from hardwon.traces.model import Outcome

Status = Literal["active", "pending", "flagged", "archived"]

CardRow = Mapping[Any, Any]
"""A row of the `cards` table."""


@dataclass(frozen=True)
class Card:
    """One lesson in one scope, with its score and its status."""

    id: str
    scope: str
    kind: Kind
    outcome: Outcome
    """Whether it tells of something that worked or something that failed."""
    text: str
    version: int
    support: int
    """The number of distinct runs that showed the lesson."""
    successes: int
    """With `failures`, how the runs ended that were shown its present advice."""
    failures: int
    confidence: float
    """`(successes + 1) / (successes + failures + 2)`, so 0.5 for a card that is untried."""
    status: Status
    reason: str
    """Why it is pending, flagged or archived."""
    pinned: bool
    author: Author
    tally: str
    """The evidence in a few words, such as "41 of 44 runs". It moves without making a new version."""
    created_at: datetime
    updated_at: datetime
    confirmed_at: datetime


@dataclass(frozen=True)
class Revision:
    """One version of a card's words. `parent` is the id of the version that it replaced."""

    id: str
    parent: str | None
    version: int
    kind: Kind
    outcome: Outcome
    text: str
    author: Author
    at: datetime


@dataclass(frozen=True)
class Citation:
    """A run that showed a lesson. `steps` counts from 0."""

    run: str
    node: str
    steps: tuple[int, ...]
    started_at: datetime


@dataclass(frozen=True)
class Change:
    action: Literal["created", "updated", "unchanged", "removed"]
    card_id: str


def as_card(row: CardRow, *, needs_approval: bool) -> Card:
    waits = needs_approval and not row["approved"] and row["status"] != "archived"
    card = object.__new__(Card)  # filled as a copy is: a frozen class's `__init__` sets its fields one by one
    vars(card).update(
        zip(_COPIED, _copied(row), strict=True),
        status="pending" if waits else row["status"],
        confidence=confidence(row["successes"], row["failures"]),
    )
    return card


def as_revision(row: CardRow) -> Revision:
    copied = {name: row[name] for name in Revision.__dataclass_fields__ if name != "parent"}
    return Revision(**copied, parent=row["parent"] or None)


_COPIED = [name for name in Card.__dataclass_fields__ if name not in ("status", "confidence")]
_copied = itemgetter(*_COPIED)
