"""Search on SQLite: copies of buckets in memory, which follow the table."""

import os
import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from sqlalchemy import Executable, bindparam, case, exists, func, null, select, union_all

from hardwon.db.among import among
from hardwon.db.chunks import in_chunks
from hardwon.db.session import TENANT, Session, Transaction
from hardwon.db.tables.vectors import vectors
from hardwon.search.embedder import Vector
from hardwon.search.matrix import Matrix

MEMORY_BUDGET = 256 * 2**20
"""For all copies but the largest, which may exceed any budget and must not be pushed out by each small search."""

_BYTES_PER_COPY = 2000
_ROWS_AT_A_TIME = 2048
_LOADED_AT_A_TIME = 256  # few enough for each part to reuse the memory of the last

_IN_SPACE = (vectors.c.tenant == TENANT) & (vectors.c.space == bindparam("space"))
_COMPARABLE = vectors.c.embedder == bindparam("embedder")
_IN_BUCKET = vectors.c.bucket == bindparam("bucket")
_STORED = select(vectors.c.id, vectors.c.embedding).where(_IN_SPACE, _COMPARABLE, vectors.c.embedding.is_not(None))
_STORED_IN_BUCKET = _STORED.where(_IN_BUCKET)
_STORED_BY_ID = _STORED.where(among(vectors.c.id, "ids"))
_LATEST_CHANGE = select(func.coalesce(func.max(vectors.c.changed), 0).label("changed")).where(_IN_SPACE)

# Only erasure deletes rows, and it leaves no trace to follow. But if no row is as old as a copy, then nothing in
# the copy still stands, and the changes are all that there is. A first row without an id says so.
_CHANGES = union_all(
    select(null(), null(), null()).where(~exists().where(_IN_SPACE, vectors.c.changed <= bindparam("after"))),
    select(
        vectors.c.id,
        vectors.c.changed,
        case(((bindparam("bucket").is_(None) | _IN_BUCKET) & _COMPARABLE, vectors.c.embedding)),
    ).where(_IN_SPACE, vectors.c.changed > bindparam("after")),
)


class _Key(NamedTuple):
    database: str | None
    tenant: str
    space: str
    bucket: str | None
    embedder: str


class _Copy:
    """One bucket (or, for the bucket None, a whole space) as it stood at the event `seen`."""

    def __init__(self, key: _Key, width: int) -> None:
        self.lock = threading.Lock()
        self.matrix = Matrix(width)
        self._width, self._space = width, key.space
        self._where = {"space": key.space, "bucket": key.bucket, "embedder": key.embedder}
        self._seen: int | None = None

    def catch_up(self, session: Session, latest: int) -> None:
        """`latest` was read beforehand, so that a write in between is met again, not missed."""
        if self._seen is None:
            self._load(session, _STORED if self._where["bucket"] is None else _STORED_IN_BUCKET)
            self._seen = latest
        elif latest != self._seen:
            self._follow(session, self._seen)

    def _follow(self, session: Session, seen: int) -> None:
        with session.run(_CHANGES, after=seen, **self._where) as result:
            for rows in result.partitions(_ROWS_AT_A_TIME):
                for id, changed, embedding in rows:
                    if id is None:
                        self.matrix = Matrix(self._width)
                        continue
                    seen = max(seen, changed)
                    if embedding is None:  # removed, or now of another bucket or embedder
                        self.matrix.discard(id)
                self._put([(id, embedding) for id, _, embedding in rows if embedding is not None])
        self._seen = seen

    def nearest_within(self, tx: Transaction, query: Vector, k: int) -> dict[str, float]:
        """Lays the transaction's own writes over the copy, which must not keep them: they may yet roll back."""
        with tx.connection.engine.connect() as outside:
            session = Session(outside, tx.tenant)
            self.catch_up(session, _latest_change(session, self._space))
        pending = {id: embedding for id, _, embedding in tx.run(_CHANGES, after=self._seen, **self._where)}
        kept = {} if None in pending else self.matrix.nearest(query, k + len(pending))
        written = _compare([(id, embedding) for id, embedding in pending.items() if embedding is not None], query)
        return {id: similarity for id, similarity in kept.items() if id not in pending} | written

    def _load(self, session: Session, statement: Executable) -> None:
        self.matrix = Matrix(self._width)
        with session.run(statement, **self._where) as result:
            for rows in result.partitions(_LOADED_AT_A_TIME):
                self._put([(id, embedding) for id, embedding in rows])
        self.matrix.settle()

    def _put(self, rows: list[tuple[str, bytes]]) -> None:
        if rows:
            self.matrix.put([id for id, _ in rows], _stack(rows))


class SqliteIndex:
    def __init__(self, budget: int = MEMORY_BUDGET) -> None:
        self._budget = budget
        self._lock = threading.Lock()
        self._copies: OrderedDict[_Key, _Copy] = OrderedDict()  # the least recently used first
        self._sizes: dict[_Key, int] = {}
        self.nbytes = 0
        _indexes.add(self)

    def preload(self, session: Session, space: str, buckets: Sequence[str], embedder: str) -> None:
        for bucket in buckets:
            if first := session.run(_STORED_IN_BUCKET.limit(1), space=space, bucket=bucket, embedder=embedder).first():
                width = len(np.frombuffer(first.embedding, np.float32))
                with self._using(_key(session, space, bucket, embedder), width) as copy:
                    copy.catch_up(session, _latest_change(session, space))

    def nearest(
        self, session: Session, space: str, buckets: Sequence[str] | None, embedder: str, query: Vector, k: int
    ) -> dict[str, float]:
        """At least the k nearest, in no order."""
        found: dict[str, float] = {}
        for bucket in [None] if buckets is None else buckets:
            with self._using(_key(session, space, bucket, embedder), len(query)) as copy:
                if isinstance(session, Transaction):
                    found |= copy.nearest_within(session, query, k)
                else:
                    copy.catch_up(session, _latest_change(session, space))
                    found |= copy.matrix.nearest(query, k)
        return found

    def survey(
        self, session: Session, space: str, buckets: list[str], ids: list[str], embedder: str, query: Vector, k: int
    ) -> tuple[dict[str, dict[str, float]], dict[str, float]]:
        near: dict[str, dict[str, float]] = {}
        measured: dict[str, float] = {}
        (row,) = session.recollect(_LATEST_CHANGE, space=space)  # each write of vectors logs an event too
        for bucket in buckets:
            with self._using(_key(session, space, bucket, embedder), len(query)) as copy:
                copy.catch_up(session, row["changed"])
                near[bucket] = copy.matrix.nearest(query, k) if copy.matrix else {}
                measured |= copy.matrix.similarities(ids, query) if copy.matrix else {}
        return near, measured

    def similarities(
        self, session: Session, space: str, ids: Sequence[str], embedder: str, query: Vector
    ) -> dict[str, float]:
        found: dict[str, float] = {}
        for some in in_chunks(ids, _ROWS_AT_A_TIME):
            rows = session.fetch(_STORED_BY_ID, space=space, embedder=embedder, ids=some)
            found |= _compare([(row["id"], row["embedding"]) for row in rows], query)
        return found

    def forget(self, tenant: str) -> None:
        with self._lock:
            for key in [key for key in self._copies if key.tenant == tenant]:
                self._drop(key)

    def after_fork(self) -> None:
        """The child shares the parent's copies, but for those that another thread was in the middle of."""
        self._lock = threading.Lock()
        self._copies = OrderedDict((key, copy) for key, copy in self._copies.items() if not copy.lock.locked())
        self._sizes = {key: self._sizes.get(key, 0) for key in self._copies}
        self.nbytes = sum(self._sizes.values())

    @contextmanager
    def _using(self, key: _Key, width: int) -> Iterator[_Copy]:
        with self._lock:
            if key not in self._copies:
                self._copies[key], self._sizes[key] = _Copy(key, width), 0
            self._copies.move_to_end(key)
            copy = self._copies[key]
        with copy.lock:
            yield copy
            size = copy.matrix.nbytes + _BYTES_PER_COPY
        with self._lock:
            if self._copies.get(key) is copy and size != self._sizes[key]:
                self.nbytes += size - self._sizes[key]
                self._sizes[key] = size
                self._evict()

    def _evict(self) -> None:
        while self.nbytes > self._budget and self.nbytes - max(self._sizes.values()) > self._budget:
            self._drop(next(iter(self._copies)))

    def _drop(self, key: _Key) -> None:
        del self._copies[key]
        self.nbytes -= self._sizes.pop(key)


def _latest_change(session: Session, space: str) -> int:
    return int(session.fetch(_LATEST_CHANGE, space=space)[0]["changed"])


def _key(session: Session, space: str, bucket: str | None, embedder: str) -> _Key:
    return _Key(session.connection.engine.url.database, session.tenant, space, bucket, embedder)


def _stack(rows: list[tuple[str, bytes]]) -> Vector:
    return np.frombuffer(b"".join(embedding for _, embedding in rows), np.float32).reshape(len(rows), -1)


def _compare(rows: list[tuple[str, bytes]], query: Vector) -> dict[str, float]:
    return dict(zip((id for id, _ in rows), np.vecdot(_stack(rows), query).tolist(), strict=True)) if rows else {}


_indexes: "weakref.WeakSet[SqliteIndex]" = weakref.WeakSet()


def _after_fork() -> None:
    for index in _indexes:
        index.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
