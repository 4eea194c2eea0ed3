"""What a page says of the change that led to it.

A link names a notice and its cards, and cannot word one, so nobody can put their own words in the dashboard's mouth.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from hardwon.cards.model import Card
from hardwon.context import Context
from hardwon.server.dashboard.review import cards_named

PARAMETERS = ("done", "cards", "stale")

_PICK = re.compile(r"([0-9a-f]{16})\.(\d{1,9})\.([01])\.(\d{1,3})")
_MOST_PICKS = 100
_WORDS = {
    "add": "Card added.",
    "add-known": "This card was there already, so nothing has changed.",
    "add-restored": "This card was in the archive, and has been restored.",
    "edit": "Saved. These words stay until a person changes them.",
    "edit-learned": "Saved. The learner leaves these words alone until you hand the card back.",
    "unchanged": "The words are as they were, so nothing has changed.",
    "revert": "Those words are back, as your edit. The learner leaves them alone until you hand the card back.",
    "revert-note": "Those words are back.",
    "hand-back": "The card has the learner's words again, and follows later runs.",
    "pin": "Pinned. It comes first in its scope, and the sweep leaves it alone.",
    "unpin": "Unpinned.",
    "approve": "Approved.",
    "archive": "Archived, and no longer served.",
    "restore": "Restored. The holdout judges it afresh from here.",
    "undo-approve": "The approval is undone.",
    "undo-archive": "The archiving is undone.",
    "none-picked": "No card was ticked, so nothing has changed.",
    "retry": "Back in the queue.",
    "signed": "Approved. It takes effect once it is applied.",
    "apply": "Applied. Later tasks run with these options.",
    "reject": "Rejected.",
}


@dataclass(frozen=True)
class Pick:
    """A card as the visitor saw it when they acted on it."""

    id: str
    version: int
    was_approved: bool = False
    place: int = 0
    """In the list that they were looking at."""

    def __str__(self) -> str:
        return f"{self.id}.{self.version}.{self.was_approved:d}.{self.place}"


@dataclass(frozen=True)
class Notice:
    done: str
    words: str
    picked: list[tuple[Pick, Card]]
    stale: list[Card]
    """Cards that were left alone, because their words had changed since the visitor read them."""

    @property
    def undo(self) -> str:
        """What the form that takes the change back has to send, if there is one."""
        return spelled(pick for pick, _ in self.picked) if self.done in ("approve", "archive") else ""


def pick(card: Card, mode: str = "", place: int = 0) -> Pick:
    """In `approve` mode, a card is shown as flagged only once it has been approved."""
    return Pick(card.id, card.version, card.status == "flagged" and mode == "approve", place)


def spelled(picked: Iterable[Pick]) -> str:
    return "-".join(map(str, picked))


def picks(text: str) -> list[Pick]:
    found = _PICK.findall(text)[:_MOST_PICKS]
    return [Pick(id, int(version), approved == "1", int(place)) for id, version, approved, place in found]


def notice(context: Context, query: Mapping[str, str]) -> Notice | None:
    done, picked, stale = query.get("done", ""), picks(query.get("cards", "")), picks(query.get("stale", ""))
    cards = cards_named(context, [one.id for one in (*picked, *stale)])
    if done not in _WORDS and not stale:
        return None
    found = [(one, cards[one.id]) for one in picked if one.id in cards]
    return Notice(done, _WORDS.get(done, ""), found, [cards[one.id] for one in stale if one.id in cards])
