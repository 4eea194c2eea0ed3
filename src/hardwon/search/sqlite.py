"""Search on SQLite: every bucket is copied into memory, and follows the table's changes."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import bindparam, case, exists, func, null, select, union_all

from hardwon.db.among import among
from hardwon.db.chunks import in_chunks
from hardwon.db.session import TENANT, Session, Transaction
from hardwon.db.tables.vectors import vectors
from hardwon.search.copies import Copies, Copy, StoredRows, stack
from hardwon.search.embedder import Vector

_ROWS_AT_A_TIME = 2048
_LOADED_AT_A_TIME = 256  # few enough for each part to reuse the memory of the last

_IN_SPACE = (vectors.c.tenant == TENANT) & (vectors.c.space == bindparam("space"))
_COMPARABLE = (vectors.c.embedder == bindparam("embedder")) & vectors.c.embedding.is_not(None)
_STORED = select(vectors.c.id, vectors.c.embedding).where(_IN_SPACE, _COMPARABLE)
_STORED_IN_BUCKET = _STORED.where(vectors.c.bucket == bindparam("bucket"))
_STORED_BY_ID = _STORED.where(among(vectors.c.id, "ids"))
_LATEST_CHANGE = select(func.coalesce(func.max(vectors.c.changed), 0).label("changed")).where(_IN_SPACE)
_IN_COPY = (bindparam("bucket").is_(None) | (vectors.c.bucket == bindparam("bucket"))) & _COMPARABLE

# Only erasure deletes rows, and it leaves no trace to follow. But if no row is as old as a copy, then nothing in
# the copy still stands, and the changes are all that there is. A first row without an id says so.
_CHANGES = union_all(
    select(null(), null(), null()).where(~exists().where(_IN_SPACE, vectors.c.changed <= bindparam("after"))),
    select(vectors.c.id, vectors.c.changed, case((_IN_COPY, vectors.c.embedding))).where(
        _IN_SPACE, vectors.c.changed > bindparam("after")
    ),
)


class SqliteIndex:
    def __init__(self, copies: Copies) -> None:
        self._copies = copies

    def preload(self, session: Session, space: str, buckets: Sequence[str], embedder: str) -> None:
        for bucket in buckets:
            if first := session.run(_STORED_IN_BUCKET.limit(1), space=space, bucket=bucket, embedder=embedder).first():
                width = len(np.frombuffer(first.embedding, np.float32))
                with self._copies.using(session, space, bucket, embedder, width) as copy:
                    _catch_up(copy, session, _latest_change(session, space))

    def nearest(
        self, session: Session, space: str, buckets: Sequence[str] | None, embedder: str, query: Vector, k: int
    ) -> dict[str, float]:
        """At least the k nearest, in no order."""
        found: dict[str, float] = {}
        for bucket in [None] if buckets is None else buckets:
            with self._copies.using(session, space, bucket, embedder, len(query)) as copy:
                if isinstance(session, Transaction):
                    found |= _nearest_within(copy, session, space, query, k)
                else:
                    _catch_up(copy, session, _latest_change(session, space))
                    found |= copy.matrix.nearest(query, k)
        return found

    def survey(
        self, session: Session, space: str, buckets: list[str], ids: list[str], embedder: str, query: Vector, k: int
    ) -> tuple[dict[str, dict[str, float]], dict[str, float]]:
        near: dict[str, dict[str, float]] = {}
        measured: dict[str, float] = {}
        (row,) = session.recollect(_LATEST_CHANGE, space=space)  # each write of vectors logs an event too
        for bucket in buckets:
            with self._copies.using(session, space, bucket, embedder, len(query)) as copy:
                _catch_up(copy, session, row["changed"])
                near[bucket] = copy.matrix.nearest(query, k)
                measured |= copy.matrix.similarities(ids, query)
        return near, measured

    def similarities(
        self, session: Session, space: str, ids: Sequence[str], embedder: str, query: Vector
    ) -> dict[str, float]:
        found: dict[str, float] = {}
        for some in in_chunks(ids, _ROWS_AT_A_TIME):
            rows = session.fetch(_STORED_BY_ID, space=space, embedder=embedder, ids=some)
            found |= _compare([(row["id"], row["embedding"]) for row in rows], query)
        return found


def _catch_up(copy: Copy, session: Session, latest: int) -> None:
    """`latest` was read beforehand, so that a write in between is met again, not missed."""
    if copy.seen is None:
        _load(copy, session)
        copy.seen = latest
    elif latest != copy.seen:
        _follow(copy, session, copy.seen)


def _load(copy: Copy, session: Session) -> None:
    copy.empty()
    with session.run(_STORED if copy.where["bucket"] is None else _STORED_IN_BUCKET, **copy.where) as result:
        for rows in result.partitions(_LOADED_AT_A_TIME):
            copy.put([(id, embedding) for id, embedding in rows])
    copy.matrix.settle()


def _follow(copy: Copy, session: Session, seen: int) -> None:
    with session.run(_CHANGES, after=seen, **copy.where) as result:
        for rows in result.partitions(_ROWS_AT_A_TIME):
            for id, changed, embedding in rows:
                if id is None:
                    copy.empty()
                    continue
                seen = max(seen, changed)
                if embedding is None:  # removed, or now of another bucket or embedder
                    copy.matrix.discard(id)
            copy.put([(id, embedding) for id, _, embedding in rows if embedding is not None])
    copy.seen = seen


def _nearest_within(copy: Copy, tx: Transaction, space: str, query: Vector, k: int) -> dict[str, float]:
    """Lays the transaction's own writes over the copy, which must not keep them: they may yet roll back."""
    with tx.connection.engine.connect() as outside:
        session = Session(outside, tx.tenant)
        _catch_up(copy, session, _latest_change(session, space))
    pending = {id: embedding for id, _, embedding in tx.run(_CHANGES, after=copy.seen, **copy.where)}
    kept = {} if None in pending else copy.matrix.nearest(query, k + len(pending))
    written = _compare([(id, embedding) for id, embedding in pending.items() if embedding is not None], query)
    return {id: similarity for id, similarity in kept.items() if id not in pending} | written


def _latest_change(session: Session, space: str) -> int:
    return int(session.fetch(_LATEST_CHANGE, space=space)[0]["changed"])


def _compare(rows: StoredRows, query: Vector) -> dict[str, float]:
    return dict(zip((id for id, _ in rows), np.vecdot(stack(rows), query).tolist(), strict=True)) if rows else {}
