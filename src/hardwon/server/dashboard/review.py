"""The cards that wait for a person: flagged ones first, then those that are not yet approved."""

from hardwon.cards import repository
from hardwon.cards.model import Card
from hardwon.store import Store, context_of


def count(store: Store) -> int:
    flagged = len(store.cards.list(status="flagged"))
    if store.settings.mode != "approve":
        return flagged + len(store.cards.list(status="pending"))
    with context_of(store).read() as session:
        return flagged + repository.count_by(session, "approved", served=True).get(False, 0)


def waiting(store: Store, *, limit: int, offset: int) -> list[Card]:
    flagged = store.cards.list(status="flagged")
    first = flagged[offset : offset + limit]
    return first + store.cards.list(status="pending", limit=limit - len(first), offset=max(offset - len(flagged), 0))
