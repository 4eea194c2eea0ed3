"""How edits, marks and outcomes follow a lesson when a better learner gives it another card.

Nothing is copied. A mark on the new card names the old one, and the new card reads the old one's facts as its own,
also those that arrive later from a node that has not relearned yet.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from hardwon.cards import repository
from hardwon.db.session import Session, Transaction

SUCCEEDS = "succeeds:"
"""Starts the name of the mark, which ends in the old card's id."""
_MAX_CARDS, _MAX_PAIRS = 50, 20


class Link(BaseModel, frozen=True):
    """Where the two cards give the same advice: its stance and the digest of its words, on the old card and the new."""

    stances: tuple[tuple[str, str], ...] = ()
    words: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Lineage:
    """A card, and those that it succeeds."""

    card: str
    links: dict[str, Link]
    """By the older card."""
    marks: dict[str, Mapping[Any, Any]]
    """Of each name, the latest on any of them."""

    @property
    def cards(self) -> list[str]:
        return list(dict.fromkeys([self.card, *self.links]))

    def stances(self, stance: str) -> list[tuple[str, str]]:
        """Each card and stance whose outcomes count for this stance."""
        same = _earlier(stance, [pair for link in self.links.values() for pair in link.stances])
        return [(card, one) for card in self.cards for one in same]

    def wordings(self, digest: str) -> list[str]:
        """The wordings whose approval holds for this one."""
        return _earlier(digest, [pair for link in self.links.values() for pair in link.words])


def of(session: Session, card: str) -> Lineage:
    links: dict[str, Link] = {}
    marks: dict[str, Mapping[Any, Any]] = {}
    cards = [card]
    for one in cards:
        for name, mark in repository.marks_of(session, one).items():
            old = name.removeprefix(SUCCEEDS)
            if old == name:
                marks[name] = max(mark, marks.get(name, mark), key=lambda said: (said["at"], said["value"]))
            elif mark["value"] and len(cards) < _MAX_CARDS:
                links.setdefault(old, _link(mark["value"]))
                cards += [old] * (old not in cards)
    return Lineage(card, links, marks)


def heirs(session: Session, card: str) -> list[str]:
    """The cards that succeed this one, directly or not, the nearest first."""
    found = [card]
    for one in found:
        found += [heir for heir in repository.marked(session, SUCCEEDS + one) if heir not in found][
            : _MAX_CARDS - len(found)
        ]
    return found[1:]


def current(session: Session, card: str) -> Mapping[Any, Any] | None:
    """The row of a card, or of the one that has taken its place."""
    return repository.get(session, card) or next(
        filter(None, (repository.get(session, id) for id in heirs(session, card))), None
    )


def link(tx: Transaction, old: str, new: str, said: Link) -> bool:
    """Adds to what is known of the two. False if there was nothing new."""
    known = of(tx, new).links.get(old)
    stances = tuple(dict.fromkeys([*(known.stances if known else ()), *said.stances]))[-_MAX_PAIRS:]
    words = tuple(dict.fromkeys([*(known.words if known else ()), *said.words]))[-_MAX_PAIRS:]
    if known == (merged := Link(stances=stances, words=words)):
        return False
    if old != new and new in of(tx, old).links:  # the lesson has come back to a card that it once left
        repository.mark(tx, old, SUCCEEDS + new, "")
    repository.mark(tx, new, SUCCEEDS + old, merged.model_dump_json())
    return True


def _link(value: str) -> Link:
    try:
        return Link.model_validate_json(value)
    except ValidationError:  # another node may have sent anything
        return Link()


def _earlier(value: str, steps: list[tuple[str, str]]) -> list[str]:
    found = [value]
    for one in found:
        found += [old for old, new in steps if new == one and old not in found]
    return found
