"""Gives cards their vectors. It runs after a card is committed, so a missing model or a crash loses nothing."""

from collections.abc import Sequence
from itertools import count

from hardwon.cards import repository
from hardwon.cards.model import CardRow
from hardwon.context import Context
from hardwon.scopes import GENERAL, is_transferable
from hardwon.search.embedder import Vector
from hardwon.search.service import Entry

SPACE = "cards"
_BATCH = 256


def bucket(scope: str) -> str:
    return GENERAL if is_transferable(scope) else scope


def searchable_text(row: CardRow) -> str:
    """A card speaks of tools, and a task of goals: the words of the tasks that it came from join the two."""
    return f"{' '.join(row['facts'].get('topic', ()))}\n{row['text']}".strip()


def embed_new(context: Context) -> None:
    """Embeds the cards whose text has no vector yet, if the model can be had."""
    for batch in count():
        with context.read() as session:
            rows = repository.unembedded(session, _BATCH)
        vectors = context.search.try_embed([searchable_text(row) for row in rows]) if rows else None
        if vectors is not None:
            _store(context, rows, vectors)
        if vectors is None or len(rows) < _BATCH:
            if batch:  # small writes leave that to the sweep
                context.search.optimise(context.db, context.tenant)
            return


def reindex(context: Context) -> int:
    """Embeds every card that has no vector of the present embedder, and returns how many."""
    context.search.embed(["Is the model there?"])
    done = 0
    while True:
        with context.read() as session:
            rows = repository.stale(session, context.search.embedder_name, _BATCH)
        if not rows:
            context.search.optimise(context.db, context.tenant)
            return done
        done += _store(context, rows, context.search.embed([searchable_text(row) for row in rows]))


def _store(context: Context, rows: Sequence[CardRow], vectors: Vector) -> int:
    embedder = context.search.embedder_name
    with context.write() as tx:
        entries = [
            Entry(row["id"], bucket(row["scope"]), vector)
            for row, vector in zip(rows, vectors, strict=True)
            if repository.note_embedded(tx, row, embedder)
        ]
        context.search.put(tx, SPACE, entries)
    return len(entries)
