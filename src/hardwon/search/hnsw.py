"""Builds, walks and drops PostgreSQL's HNSW indexes.

Each large bucket has a partial index of its own. In one index for the whole table, a search would wade through
other tenants' and scopes' rows and miss its own, and every small write would pay for a place in the graph.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from sqlalchemy import text

from hardwon.db.session import Session
from hardwon.db.tables.vectors import HNSW_PREFIX

log = logging.getLogger("hardwon")

INDEX_FROM_ROWS = 2000
"""About where walking a graph becomes faster than reading the bucket."""
MAX_INDEXES = 256
"""In the whole database: each one lengthens the planning of every search."""
MAX_WIDTH = 4000  # of a `halfvec` in an HNSW index
MAX_BREADTH = 1000  # pgvector's limit for `ef_search`

_LOCK = 0x68772D686E7377  # "hw-hnsw"
_BUCKETS = text(
    """
    SELECT vectors_index_prefix(tenant) || to_hex(key), key, width, size FROM (
        SELECT tenant, vectors_bucket_key(tenant, space, bucket, embedder) AS key,
            max(vector_dims(embedding)) AS width, count(*) AS size
        FROM vectors WHERE tenant = :of_tenant AND embedding IS NOT NULL
        GROUP BY tenant, space, bucket, embedder HAVING count(*) >= :least
    ) AS buckets
    """
)
_INDEXES = text(
    """
    SELECT relname, indisvalid, starts_with(relname, vectors_index_prefix(:of_tenant))
    FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
    WHERE indrelid = 'vectors'::regclass AND starts_with(relname, :prefix)
    """
)
_MAY_INDEX = text("SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'vectors'::regclass")
# A graph that outgrows its memory is built many times slower; `shared_buffers` tells how much the server can spare.
# Parallel workers would take that memory from /dev/shm, of which a container has 64 MB.
_BUILD_SETTINGS = text(
    """
    SELECT set_config('max_parallel_maintenance_workers', '0', false), set_config('statement_timeout', '0', false),
        set_config('maintenance_work_mem', greatest(
            pg_size_bytes(current_setting('maintenance_work_mem')), pg_size_bytes(current_setting('shared_buffers'))
        ) / 1024 || 'kB', false)
    """
)


class Bucket(NamedTuple):
    index_name: str
    key: int
    width: int
    size: int


class Plan(NamedTuple):
    drop: list[str]
    build: list[Bucket]


def plan(buckets: Sequence[Bucket], valid: Mapping[str, bool], room: int) -> Plan:
    """What to do about a tenant's indexes, of which it may have `room`. A killed build leaves one that is not valid.

    An index stays until its bucket has halved, so that a bucket near the threshold is not built again and again.
    """
    kept = {b.index_name for b in buckets if valid.get(b.index_name) and 2 * b.size >= INDEX_FROM_ROWS}
    due = [b for b in buckets if b.index_name not in kept and b.size >= INDEX_FROM_ROWS and b.width <= MAX_WIDTH]
    return Plan(sorted(valid.keys() - kept), sorted(due, key=lambda b: -b.size)[: max(room - len(kept), 0)])


def optimise(session: Session) -> int:
    """Brings the tenant's indexes in line with its buckets, without blocking anyone. Returns how many it built."""
    if not any(_due(session)):
        return 0
    if not session.run(_MAY_INDEX).scalar():
        log.warning("Large scopes are searched slowly until the owner of hardwon's tables runs `hardwon reindex`.")
        return 0
    with _sole_builder(session) as is_ours:
        if not is_ours:
            return 0
        drop, build = _due(session)
        for name in drop:
            session.run(text(f"DROP INDEX CONCURRENTLY IF EXISTS {name}"))
        for bucket in build:
            log.info("Building a search index over %d vectors.", bucket.size)
            session.run(text(_definition(bucket)))
        session.run(text("ANALYZE vectors (tenant, space, id, bucket, embedder)"))
    return len(build)


def _due(session: Session) -> Plan:
    buckets = [Bucket(*row) for row in session.run(_BUCKETS, least=INDEX_FROM_ROWS // 2)]
    indexes = session.run(_INDEXES, prefix=HNSW_PREFIX).all()
    own = {name: valid for name, valid, is_own in indexes if is_own}
    return plan(buckets, own, MAX_INDEXES - (len(indexes) - len(own)))


def _definition(bucket: Bucket) -> str:
    return f"""
        CREATE INDEX CONCURRENTLY {bucket.index_name} ON vectors
        USING hnsw ((embedding::halfvec({bucket.width})) halfvec_ip_ops)
        WHERE {_covers(bucket.key, bucket.width)}
    """


def _covers(key: int, width: int) -> str:
    is_of_bucket = f"vectors_bucket_key(tenant, space, bucket, embedder) = '{key:d}'::bigint"
    return f"{is_of_bucket} AND vector_dims(embedding) = {width:d}"


def breadth(size: float, k: int, effort: float) -> int:
    """How many candidates a walk keeps, as `vectors_nearest` reckons it."""
    return round(min(MAX_BREADTH, max(40, k, effort * float(size**0.4))))


def walk(key: int, width: int) -> str:
    """The SQL of one graph's `k` nearest. Without a valid graph it finds nothing, and does not scan the table.

    The walk has no condition that a B-tree could serve, so the planner takes the graph however stale its statistics
    are. A key is only a hash, so whose rows they are is checked afterwards.
    """
    return f"""
        SELECT id, similarity, bucket FROM (
            SELECT id, -(embedding <#> :query) AS similarity, tenant, space, bucket, embedder FROM vectors
            WHERE {_covers(key, width)} AND (
                SELECT set_config('hnsw.ef_search', :breadth, true) > '' FROM pg_index
                WHERE indexrelid = to_regclass(vectors_index_prefix(:of_tenant) || to_hex('{key:d}'::bigint))
                    AND indisvalid
            )
            ORDER BY embedding::halfvec({width:d}) <#> (SELECT CAST(:query AS vector)::halfvec({width:d}))
            LIMIT (SELECT :k)
        ) AS walked
        WHERE tenant = :of_tenant AND space = :space AND embedder = :embedder AND bucket = ANY(CAST(:walked AS text[]))
    """


def _sole_builder(session: Session) -> AbstractContextManager[bool]:
    """Whether no other is building. Two builds would deadlock, and so would a build and a wait for its lock."""
    return _locked_alongside(session) if session.connection.info["behind_pooler"] else _locked_and_tuned(session)


@contextmanager
def _locked_and_tuned(session: Session) -> Iterator[bool]:
    """Closes the connection afterwards, so that neither its settings nor its lock return to the pool."""
    try:
        session.run(_BUILD_SETTINGS)
        yield bool(session.run(text(f"SELECT pg_try_advisory_lock({_LOCK})")).scalar())
        session.run(text("SELECT pg_advisory_unlock_all()"))
    finally:
        session.connection.invalidate()


@contextmanager
def _locked_alongside(session: Session) -> Iterator[bool]:
    """A pooler would hand a connection's lock and settings to its next client.

    So the build keeps the server's settings, and an idle transaction on a second connection holds the lock.
    """
    with session.connection.engine.connect() as holder:
        try:
            holder.exec_driver_sql(
                "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0"
            )
            yield bool(holder.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({_LOCK})").scalar())
        finally:
            holder.connection.rollback()
