"""Fills stores quickly, by copying the rows of one real card or decision.

This runs on the release, whose private modules it uses. The checkout gets a copy of each store, and upgrades it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import hardwon
from benchmarks.speed import corpus
from benchmarks.speed.vectors import Prepared
from hardwon.cards.lessons import LessonKey
from hardwon.cards.merge import SPACE
from hardwon.db.tables.cards import cards, revisions
from hardwon.db.tables.decisions import decisions, tasks
from hardwon.decisions import PolicyVerifier, dossiers
from hardwon.decisions.hashing import hash_of
from hardwon.decisions.repository.tasks import keys
from hardwon.ids import digest
from hardwon.search.service import Entry

_BATCH = 5000


class Contender:
    def fill_with_cards(self, location: str, vectors: str, count: int) -> None:
        prepared = Prepared(vectors, count)
        with hardwon.Store(location, embedder=prepared, background=False) as store:
            _add_cards(store, "general", prepared.texts[: corpus.GENERAL_CARDS])
            _add_cards(store, corpus.SCOPE, prepared.texts[corpus.GENERAL_CARDS :])
            store._context.search.optimise(store._context.db, store.tenant)

    def fill_with_decisions(self, location: str, count: int) -> None:
        """An Exact hit needs no vector."""
        with hardwon.Store(location, background=False) as store:
            store.decisions.decide("orders", {"text": "?"}, executor=str, verifiers={"policy": PolicyVerifier()})
            with store._context.read() as session:
                (key,) = keys(session)
                template = dossiers.load(session, key).task
                task, decision = dict(session.get(tasks, task=key)), dict(session.get(decisions, task=key))
            for numbers in _batches(range(count)):
                task_rows, decision_rows = [], []
                for n in numbers:
                    inputs = {"text": corpus.question(n)}
                    own = replace(template, task_id=f"task-{n}", inputs=inputs, input_digest=hash_of(inputs))
                    names = {"task": own.key, "task_id": own.task_id}
                    task_rows.append(task | names | {"inputs": inputs, "input_digest": own.input_digest})
                    decision_rows.append(decision | names | {"question": own.question})
                with store._context.write() as tx:
                    tx.insert(tasks, *task_rows)
                    tx.insert(decisions, *decision_rows)

    def close(self) -> None:
        """Nothing stays open."""


def _add_cards(store: hardwon.Store, scope: str, texts: Sequence[str]) -> None:
    context, first = store._context, store.cards.add(texts[0], scope=scope)
    with context.read() as session:
        card, revision = dict(session.get(cards, id=first.id)), dict(session.get(revisions, card=first.id))
    for some in _batches(texts[1:]):
        copies = {}
        for text in some:
            key = LessonKey(scope, "note", digest(text, "success"))
            copies[key.card_id(store.tenant)] = {"text": text, "signature": key.signature, "stance": key.signature}
        entries = [Entry(id, scope, vector) for id, vector in zip(copies, context.search.embed(some), strict=True)]
        with context.write() as tx:
            tx.insert(cards, *({**card, **own, "id": id} for id, own in copies.items()))
            tx.insert(revisions, *({**revision, **own, "card": id} for id, own in copies.items()))
            context.search.put(tx, SPACE, entries)


def _batches(items: Sequence) -> Iterator[Sequence]:
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))
