"""The copies of buckets that a process keeps in memory. How one follows the table depends on the database."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from hardwon.db import forks
from hardwon.db.session import Session
from hardwon.search.embedder import Vector
from hardwon.search.matrix import Matrix

MEMORY_BUDGET = 256 * 2**20
"""For all copies but the largest, which may exceed any budget and must not be pushed out by each small search."""

_BYTES_PER_COPY = 2000

StoredRows = Sequence[tuple[str, bytes]]


class _Key(NamedTuple):
    database: str | None
    tenant: str
    space: str
    bucket: str | None
    embedder: str


class Copy:
    """One bucket (or, for the bucket None, a whole space) as it stood at `seen`: an event, or a digest of the rows."""

    def __init__(self, key: _Key, width: int) -> None:
        self.lock = threading.Lock()
        self.matrix = Matrix(width)
        self.where = {"space": key.space, "bucket": key.bucket, "embedder": key.embedder}
        self.seen: int | None = None
        self.changed: dict[str, int] = {}
        """On PostgreSQL, the event that wrote each row."""
        self._width = width

    def put(self, rows: StoredRows) -> None:
        if rows:
            self.matrix.put([id for id, _ in rows], stack(rows))

    def empty(self) -> None:
        self.matrix, self.changed = Matrix(self._width), {}


class Copies:
    def __init__(self, budget: int = MEMORY_BUDGET) -> None:
        self._budget = budget
        self._lock = threading.Lock()
        self._copies: OrderedDict[_Key, Copy] = OrderedDict()  # the least recently used first
        self._sizes: dict[_Key, int] = {}
        self.nbytes = 0
        forks.watch(self)

    def has(self, session: Session, space: str, bucket: str, embedder: str) -> bool:
        return _key(session, space, bucket, embedder) in self._copies

    @contextmanager
    def using(self, session: Session, space: str, bucket: str | None, embedder: str, width: int) -> Iterator[Copy]:
        """The copy, for this thread alone. It may be new and empty, or behind the table."""
        key = _key(session, space, bucket, embedder)
        with self._lock:
            if key not in self._copies:
                self._copies[key], self._sizes[key] = Copy(key, width), 0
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

    def forget(self, tenant: str) -> None:
        with self._lock:
            for key in [key for key in self._copies if key.tenant == tenant]:
                self._drop(key)

    def before_fork(self) -> None:
        """Nothing to put away."""

    def after_fork(self) -> None:
        """The child shares the parent's copies, but for those that another thread was in the middle of."""
        self._lock = threading.Lock()
        self._copies = OrderedDict((key, copy) for key, copy in self._copies.items() if not copy.lock.locked())
        self._sizes = {key: self._sizes.get(key, 0) for key in self._copies}
        self.nbytes = sum(self._sizes.values())

    def _evict(self) -> None:
        while self.nbytes > self._budget and self.nbytes - max(self._sizes.values()) > self._budget:
            self._drop(next(iter(self._copies)))

    def _drop(self, key: _Key) -> None:
        del self._copies[key]
        self.nbytes -= self._sizes.pop(key)


def _key(session: Session, space: str, bucket: str | None, embedder: str) -> _Key:
    return _Key(session.connection.engine.url.database, session.tenant, space, bucket, embedder)


def stack(rows: StoredRows) -> Vector:
    return np.frombuffer(b"".join(embedding for _, embedding in rows), np.float32).reshape(len(rows), -1)
