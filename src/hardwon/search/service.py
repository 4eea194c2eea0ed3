"""Embeds, stores and finds vectors.

A space ("cards", "decisions") holds one vector for each id. A bucket is the part of a space that a search is
confined to, such as a scope. Vectors of another embedder are never compared with this one's.
"""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import select

from hardwon.db.session import TENANT, Session, Transaction
from hardwon.db.tables.vectors import vectors
from hardwon.errors import EmbedderUnavailable
from hardwon.search.embedder import Embedder, Vector

log = logging.getLogger("hardwon")


class Entry(NamedTuple):
    id: str
    bucket: str
    vector: Vector


class Search:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._warned = False

    @property
    def embedder_name(self) -> str:
        """Ask only after `embed` has succeeded."""
        return self._embedder.name

    def embed(self, texts: Sequence[str]) -> Vector:
        """Unit vectors, one row for each text. Never call it inside a transaction."""
        rows = np.asarray(self._embedder.embed(texts), np.float32)
        return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)

    def try_embed(self, texts: Sequence[str]) -> Vector | None:
        """Like `embed`, but when the model cannot be had it warns once and returns None."""
        try:
            return self.embed(texts)
        except EmbedderUnavailable as error:
            if not self._warned:
                log.warning("%s. Recall ranks by scope and words until `hardwon reindex`.", error)
            self._warned = True
            return None

    def put(self, tx: Transaction, space: str, entries: Sequence[Entry]) -> None:
        seq = tx.record("VECTORS_STORED", space, count=len(entries))
        shared = {"space": space, "embedder": self.embedder_name, "changed": seq}
        tx.upsert(
            vectors, *({**shared, "id": e.id, "bucket": e.bucket, "embedding": e.vector.tobytes()} for e in entries)
        )

    def remove(self, tx: Transaction, space: str, ids: Sequence[str]) -> None:
        seq = tx.record("VECTORS_REMOVED", space, count=len(ids))
        for id in ids:
            tx.update(vectors, {"embedding": None, "changed": seq}, space=space, id=id)

    def nearest(
        self, session: Session, space: str, buckets: Sequence[str] | None, query: Vector, k: int
    ) -> dict[str, float]:
        """The cosine similarity of the k nearest ids in these buckets (None: in all), nearest first."""
        found = self._compare(session, space, query, *([] if buckets is None else [vectors.c.bucket.in_(buckets)]))
        return dict(sorted(found.items(), key=lambda item: -item[1])[:k])

    def similarities(self, session: Session, space: str, ids: Sequence[str], query: Vector) -> dict[str, float]:
        """The cosine similarity of those ids that have a vector."""
        return self._compare(session, space, query, vectors.c.id.in_(ids))

    def _compare(self, session: Session, space: str, query: Vector, *where: object) -> dict[str, float]:
        statement = select(vectors.c.id, vectors.c.embedding).where(
            vectors.c.tenant == TENANT,
            vectors.c.space == space,
            vectors.c.embedder == self.embedder_name,
            vectors.c.embedding.is_not(None),
            *where,  # type: ignore[arg-type]
        )
        return {id: float(np.frombuffer(blob, np.float32) @ query) for id, blob in session.run(statement)}
