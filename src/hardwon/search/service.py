"""Embeds, stores and finds vectors.

A space ("cards", "decisions") holds one vector for each id. A bucket is the part of a space that a search is
confined to, such as a scope. Vectors of another embedder are never compared with this one's.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from math import isfinite
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import bindparam

from hardwon.db import exits
from hardwon.db.chunks import in_chunks
from hardwon.db.database import Database
from hardwon.db.session import TENANT, Session, Transaction
from hardwon.db.tables.vectors import vectors
from hardwon.errors import EmbedderUnavailable, InvalidInput
from hardwon.search import hnsw
from hardwon.search.copies import Copies
from hardwon.search.embedder import Embedder, OnnxEmbedder, Vector
from hardwon.search.postgres import PostgresIndex
from hardwon.search.sqlite import SqliteIndex

log = logging.getLogger("hardwon")

MAX_WIDTH = 16_000  # pgvector's limit, kept on SQLite too so that a store can move
_MAX_K = 2**31 - 1
_IDS_AT_A_TIME = 2048

_REMOVE = (
    vectors.update()
    .where(vectors.c.tenant == TENANT, vectors.c.space == bindparam("of_space"))
    .where(vectors.c.id.in_(bindparam("ids", expanding=True)))
    .values(embedding=None, bucket="", changed=bindparam("seq"))
)


class Entry(NamedTuple):
    id: str
    bucket: str
    vector: Vector


class Search:
    def __init__(self, embedder: Embedder) -> None:
        if not isinstance(embedder, OnnxEmbedder):
            _check_embedder(embedder)
        self._embedder = embedder
        self._width: int | None = None
        self._warned = False
        self._copies = Copies()
        self._sqlite, self._postgres = SqliteIndex(self._copies), PostgresIndex(self._copies)

    @property
    def embedder_name(self) -> str:
        """What this embedder's vectors are stored under. Ask only after `embed` has succeeded."""
        if self.is_built_in:
            return self._embedder.name  # a hash of the model
        # A user's name can outlive a change of width, as when an API's `dimensions` is turned down.
        return f"{self._embedder.name}/{self._width or self.embed(['width']).shape[1]}"

    @property
    def is_built_in(self) -> bool:
        """Whether the embedder is ours, which runs in this process and remembers its latest texts."""
        return isinstance(self._embedder, OnnxEmbedder)

    def embedder_to_load(self) -> str | None:
        """What `embedder_name` will be, while the built-in model has yet to be loaded."""
        if isinstance(self._embedder, OnnxEmbedder) and self._embedder.is_untried:
            with suppress(EmbedderUnavailable):
                return self._embedder.name
        return None

    def preload_tokenizer(self) -> None:
        if isinstance(self._embedder, OnnxEmbedder):
            self._embedder.preload_tokenizer()

    def embed(self, texts: Sequence[str]) -> Vector:
        """Unit vectors, one row for each text. Never call it inside a transaction."""
        if not texts:
            return np.empty((0, self._width or 0), np.float32)
        try:
            with exits.held_off():  # a user's embedder may be native code too
                rows = _unit_rows(self._embedder.embed(texts), len(texts), self._width)
        except EmbedderUnavailable:
            raise
        except Exception as error:
            name = self._embedder.name
            raise EmbedderUnavailable(f"The embedder {name!r} failed: {type(error).__name__}: {error}") from error
        self._width, self._warned = rows.shape[1], False
        return rows

    def try_embed(self, texts: Sequence[str]) -> Vector | None:
        """Like `embed`, but when the model cannot be had it returns None, and warns once until it is back."""
        try:
            return self.embed(texts)
        except EmbedderUnavailable as error:
            if not self._warned:
                log.warning("%s. Recall ranks by scope and words until `hardwon reindex`.", error)
            self._warned = True
            return None

    def put(self, tx: Transaction, space: str, entries: Sequence[Entry]) -> None:
        """Stores unit vectors, replacing what their ids had. After thousands, call `optimise`."""
        if not entries:
            return
        shared = {"space": space, "embedder": self.embedder_name}
        rows = [{"id": e.id, "bucket": e.bucket, "embedding": self._checked(e.vector).tobytes()} for e in entries]
        seq = tx.record("VECTORS_STORED", space, count=len(entries))
        tx.upsert(vectors, *({**shared, **row, "changed": seq} for row in rows))

    def remove(self, tx: Transaction, space: str, ids: Sequence[str]) -> None:
        if not ids:
            return
        seq = tx.record("VECTORS_REMOVED", space, count=len(ids))
        for some in in_chunks(ids, _IDS_AT_A_TIME):
            tx.run(_REMOVE, of_space=space, ids=some, seq=seq)

    def erase_tenant(self, tx: Transaction) -> int:
        """Deletes the tenant's rows and returns their number. Its `tenants.seq` must keep counting.

        Call `optimise` after the commit, to drop the indexes that held them.
        """
        self._copies.forget(tx.tenant)
        return tx.delete(vectors)

    def optimise(self, db: Database, tenant: str) -> int:
        """On PostgreSQL, indexes the tenant's large buckets and returns how many. Never call it inside a transaction.

        Only the caller waits for a build. While another is running this returns at once, and a later call catches up.
        """
        with db.read(tenant) as session:
            return hnsw.optimise(session) if session.dialect == "postgresql" else 0

    def preload(self, session: Session, space: str, buckets: Sequence[str], embedder: str) -> None:
        """Does the part of a first search that needs no query."""
        if session.dialect == "sqlite":
            self._sqlite.preload(session, space, buckets, embedder)

    def nearest(
        self, session: Session, space: str, buckets: Sequence[str] | None, query: Vector, k: int
    ) -> dict[str, float]:
        """The cosine similarity of the k nearest ids in these buckets (None: in all), nearest first."""
        distinct = None if buckets is None else list(dict.fromkeys(buckets))
        if k <= 0 or distinct == []:
            return {}
        index, name = self._index(session), self.embedder_name
        found = index.nearest(session, space, distinct, name, self._checked(query), min(k, _MAX_K))
        return _best(found, k)

    def survey(
        self, session: Session, space: str, groups: Sequence[Sequence[str]], ids: Sequence[str], query: Vector, k: int
    ) -> tuple[list[dict[str, float]], dict[str, float]]:
        """`nearest`, unsorted, for each group of buckets, and `similarities` for ids in those buckets.

        Call it outside a transaction.
        """
        buckets = list(dict.fromkeys(chain(*groups)))
        index, name = self._index(session), self.embedder_name
        near, measured = index.survey(session, space, buckets, list(ids), name, self._checked(query), min(k, _MAX_K))
        merged = ({id: similarity for bucket in group for id, similarity in near[bucket].items()} for group in groups)
        return [_best(found, k) if len(found) > k else found for found in merged], measured

    def similarities(self, session: Session, space: str, ids: Sequence[str], query: Vector) -> dict[str, float]:
        """The cosine similarity of those ids that have a vector."""
        if not ids:
            return {}
        return self._index(session).similarities(session, space, list(ids), self.embedder_name, self._checked(query))

    def _index(self, session: Session) -> SqliteIndex | PostgresIndex:
        return self._sqlite if session.dialect == "sqlite" else self._postgres

    def _checked(self, vector: Vector) -> Vector:
        vector = np.asarray(vector, np.float32)
        if vector.shape != (self._width or vector.size,) or not np.isfinite(vector).all():
            raise InvalidInput(f"A vector of shape {vector.shape} is not one that {self.embedder_name!r} made.")
        return vector


def _best(found: dict[str, float], k: int) -> dict[str, float]:
    return dict(sorted(found.items(), key=lambda item: (-item[1], item[0]))[:k])


def _check_embedder(embedder: object) -> None:
    name = getattr(embedder, "name", None)
    if not (isinstance(name, str) and name.strip() and callable(getattr(embedder, "embed", None))):
        raise InvalidInput(
            f"The embedder, a {type(embedder).__name__}, needs an `embed(texts)` method and a `name`: "
            "a string that is stored with each vector, so that a change of model is noticed."
        )


def _unit_rows(returned: ArrayLike, count: int, width: int | None) -> Vector:
    rows = np.asarray(returned, np.float64)
    if rows.ndim != 2 or len(rows) != count or not 0 < rows.shape[1] <= MAX_WIDTH:
        raise ValueError(f"for {count} texts it returned shape {rows.shape}, not ({count}, 1 to {MAX_WIDTH})")
    if width not in (None, rows.shape[1]):
        raise ValueError(f"its width changed from {width} to {rows.shape[1]}; reopen the store and reindex it")
    lengths = np.sqrt(np.vecdot(rows, rows))
    if not all(map(isfinite, lengths.tolist())):
        raise ValueError("it returned NaN or infinity")
    return np.asarray(rows / np.maximum(lengths, 1e-30)[:, np.newaxis], np.float32)
