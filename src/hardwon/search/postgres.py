"""Search on PostgreSQL. `vectors_nearest` is defined by the migration that makes the table."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import TextualSelect, bindparam, column, text

from hardwon.db.among import Texts
from hardwon.db.columns import Str
from hardwon.db.memo import Rows
from hardwon.db.session import Session
from hardwon.db.tables.vectors import Embedding
from hardwon.search import hnsw
from hardwon.search.copies import Copies, Copy
from hardwon.search.embedder import Vector

EFFORT = 1.2
"""Scales the breadth of an HNSW walk (`ef_search`): about 50 at 10,000 rows, 120 at 100,000 and 300 at a million."""
COPIED_UP_TO = 500
"""A recall searches a bucket of up to this many vectors in memory. More would slow a process's first recall."""
COPIES_BYTES = 64 * 2**20
"""Further buckets are left to the server. It searches one sooner than a copy that is evicted can be read again."""

_WITH_BUCKET = ("id", "similarity", "bucket")
_TYPES: dict[str, Any] = {
    "query": Embedding,
    **dict.fromkeys(("of_tenant", "space", "bucket", "embedder"), Str),
    **dict.fromkeys(("buckets", "walked", "ids"), Texts),
}


def _statement(sql: str, columns: Sequence[str] = ("id", "similarity")) -> TextualSelect:
    named = (bindparam(name, type_=kind) for name, kind in _TYPES.items() if re.search(rf":{name}\b", sql))
    returned = (column(name, Embedding if name == "embedding" else None) for name in columns)
    return text(sql).bindparams(*named).columns(*returned)


# The sub-selects hide the values from the planner, which would otherwise plan anew for each call.
_NEAREST_OF_EACH = """
    SELECT found AS id, similarity, bucket
    FROM unnest((SELECT CAST(:buckets AS text[]))) AS bucket,
        vectors_nearest(:of_tenant, :space, bucket, :embedder, :query, :k, :effort)
"""
_IN_EACH_BUCKET = _statement(_NEAREST_OF_EACH, columns=_WITH_BUCKET)
_IN_BUCKETS = _statement(
    f"SELECT id, similarity FROM ({_NEAREST_OF_EACH}) AS near ORDER BY similarity DESC, id LIMIT (SELECT :k)"
)
# A tenant without an HNSW index is read in one pass. For another, `buckets` hops along the B-tree.
_IN_SPACE = _statement(
    """
    WITH RECURSIVE buckets(name) AS (
        SELECT min(bucket) FROM vectors WHERE tenant = :of_tenant AND space = :space
        UNION ALL
        SELECT (SELECT min(bucket) FROM vectors WHERE tenant = :of_tenant AND space = :space AND bucket > name)
        FROM buckets WHERE name IS NOT NULL
    ), graphs AS (
        SELECT FROM pg_class WHERE relname > vectors_index_prefix(:of_tenant)::name
            AND relname < (vectors_index_prefix(:of_tenant) || 'g')::name
    )
    SELECT found AS id, similarity
    FROM buckets, vectors_nearest(:of_tenant, :space, name, :embedder, :query, :k, :effort)
    WHERE name IS NOT NULL AND EXISTS (SELECT FROM graphs)
    UNION ALL
    SELECT id, -(embedding <#> :query) FROM vectors
    WHERE tenant = :of_tenant AND space = :space AND embedder = :embedder AND embedding IS NOT NULL
        AND NOT EXISTS (SELECT FROM graphs)
    ORDER BY 2 DESC, 1 LIMIT :k
    """
)
_FROM_IDS = """
    FROM vectors WHERE tenant = :of_tenant AND space = :space AND id = ANY((SELECT CAST(:ids AS text[]))::text[])
        AND embedder = :embedder AND embedding IS NOT NULL
"""
_OF_IDS = f"SELECT id, -(embedding <#> :query) AS similarity {_FROM_IDS}"
_BY_ID = _statement(_OF_IDS)
_MEASURED = f"SELECT id, similarity, NULL FROM ({_OF_IDS}) AS measured"
# The limit that the planner cannot see keeps it from sorting the bucket or scanning the table, and the one that it can
# see from expecting a cost that would be worth compiling the query for.
_LATEST_ROWS = f"""
    SELECT * FROM (
        SELECT id, changed, embedding, embedder = :embedder AND embedding IS NOT NULL AS is_comparable FROM vectors
        WHERE tenant = :of_tenant AND space = :space AND bucket = name
        ORDER BY changed DESC LIMIT (SELECT {COPIED_UP_TO + 1})
    ) AS in_index_order LIMIT {COPIED_UP_TO + 1}
"""
# A digest, since a database that has failed over gives out its last events' numbers again.
_STATES = _statement(
    f"""
    SELECT name AS bucket, size, digest, key, in_graph
    FROM unnest((SELECT CAST(:buckets AS text[]))) AS name
    CROSS JOIN vectors_bucket_key(:of_tenant, :space, name, :embedder) AS key
    CROSS JOIN LATERAL (
        SELECT count(*) AS size, sum(hashtextextended(id, changed)) AS digest FROM ({_LATEST_ROWS}) AS latest_rows
    ) AS counted
    LEFT JOIN LATERAL (
        SELECT greatest(reltuples, 0) AS in_graph FROM pg_index JOIN pg_class ON oid = indexrelid
        WHERE indexrelid = to_regclass(vectors_index_prefix(:of_tenant) || to_hex(key)) AND indisvalid OFFSET 0
    ) AS graph ON true
    """,
    columns=("bucket", "size", "digest", "key", "in_graph"),
)
_LISTING = _statement(
    f"""
    SELECT id, changed, CASE WHEN changed > :after THEN vector_send(embedding) END AS embedding
    FROM CAST(:bucket AS text) AS name CROSS JOIN LATERAL ({_LATEST_ROWS}) AS latest_rows WHERE is_comparable
    """,
    columns=("id", "changed", "embedding"),
)
# The `|| ''` keeps the planner from reading the bucket in place of the ids.
_VECTORS_BY_ID = _statement(
    f"SELECT id, changed, vector_send(embedding) AS embedding {_FROM_IDS} AND bucket || '' = :bucket",
    columns=("id", "changed", "embedding"),
)


class PostgresIndex:
    def __init__(self, copies: Copies) -> None:
        self._copies = copies

    def nearest(
        self, session: Session, space: str, buckets: Sequence[str] | None, embedder: str, query: Vector, k: int
    ) -> dict[str, float]:
        statement = _IN_SPACE if buckets is None else _IN_BUCKETS
        rows = session.fetch(
            statement, space=space, buckets=buckets, embedder=embedder, query=query.tobytes(), k=k, effort=EFFORT
        )
        return {row["id"]: row["similarity"] for row in rows}

    def survey(
        self, session: Session, space: str, buckets: list[str], ids: list[str], embedder: str, query: Vector, k: int
    ) -> tuple[dict[str, dict[str, float]], dict[str, float]]:
        near: dict[str, dict[str, float]] = {bucket: {} for bucket in buckets}
        measured: dict[str, float] = {}
        # Each write of vectors logs an event too, so the states are asked for only after a write.
        states = session.recollect(_STATES, space=space, buckets=tuple(buckets), embedder=embedder)
        left = {state["bucket"]: state for state in states if state["size"]}
        for bucket, state in list(left.items()):
            if self._copies.nbytes >= COPIES_BYTES and not self._copies.has(session, space, bucket, embedder):
                continue
            with self._copies.using(session, space, bucket, embedder, len(query)) as copy:
                if state["size"] > COPIED_UP_TO:
                    _keep_asked(copy, session, state["digest"], [id for id in ids if id not in measured])
                else:
                    _catch_up(copy, session, left.pop(bucket)["digest"])
                    near[bucket] = copy.matrix.nearest(query, k)
                measured |= copy.matrix.similarities(ids, query)
        if left:
            given = {"space": space, "embedder": embedder, "query": query.tobytes(), "k": k, "effort": EFFORT}
            for row in _search(session, [*left.values()], [id for id in ids if id not in measured], len(query), given):
                near.get(row["bucket"], measured)[row["id"]] = row["similarity"]
        return near, measured

    def similarities(
        self, session: Session, space: str, ids: Sequence[str], embedder: str, query: Vector
    ) -> dict[str, float]:
        rows = session.fetch(_BY_ID, space=space, ids=ids, embedder=embedder, query=query.tobytes())
        return {row["id"]: row["similarity"] for row in rows}


def _search(
    session: Session, states: Rows, ids: list[str], width: int, given: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """One round trip, unless a walk comes up short. `vectors_nearest` then decides what to do about that bucket."""
    k = given["k"]
    walked = {state["bucket"]: state for state in states if state["in_graph"] is not None and k <= hnsw.MAX_BREADTH}
    others = [state["bucket"] for state in states if state["bucket"] not in walked]
    breadth = hnsw.breadth(max((state["in_graph"] for state in walked.values()), default=0), k, EFFORT)
    statement = _survey(tuple(state["key"] for state in walked.values()), width, bool(others), bool(ids))
    rows = session.fetch(statement, buckets=others, walked=list(walked), ids=ids, breadth=str(breadth), **given)
    found = Counter(row["bucket"] for row in rows)
    if short := [bucket for bucket in walked if found[bucket] < k]:
        rows = [row for row in rows if row["bucket"] not in short]
        rows += session.fetch(_IN_EACH_BUCKET, buckets=short, **given)
    return rows


@lru_cache(hnsw.MAX_INDEXES)
def _survey(keys: tuple[int, ...], width: int, has_others: bool, has_ids: bool) -> TextualSelect:
    """Names the graphs to walk, so that the server keeps its plan. `vectors_nearest` has to plan each walk anew."""
    parts = [*(hnsw.walk(key, width) for key in keys), *[_NEAREST_OF_EACH] * has_others, *[_MEASURED] * has_ids]
    return _statement(" UNION ALL ".join(parts), columns=_WITH_BUCKET)


def _keep_asked(copy: Copy, session: Session, digest: int, ids: Sequence[str]) -> None:
    """Of a large bucket, keeps the vectors that are asked for by id. Each recall asks for much the same few."""
    if copy.seen != digest or len(copy.changed) > COPIED_UP_TO:
        copy.empty()
        copy.seen = digest
    if unread := [id for id in ids if id not in copy.changed]:
        rows = session.fetch(_VECTORS_BY_ID, ids=unread, **copy.where)
        copy.put([(row["id"], row["embedding"]) for row in rows])
        copy.changed |= dict.fromkeys(unread, -1) | {row["id"]: row["changed"] for row in rows}


def _catch_up(copy: Copy, session: Session, digest: int) -> None:
    """Reads only the vectors that are newer than the copy's, unless an older one turns out to be missing from it."""
    if copy.seen == digest:
        return
    rows = session.fetch(_LISTING, after=max(copy.changed.values(), default=-1), **copy.where)
    if any(row["embedding"] is None and copy.changed.get(row["id"]) != row["changed"] for row in rows):
        rows = session.fetch(_LISTING, after=-1, **copy.where)
    changed = {row["id"]: row["changed"] for row in rows}
    for id in copy.changed.keys() - changed:
        copy.matrix.discard(id)
    copy.put([(row["id"], row["embedding"]) for row in rows if row["embedding"] is not None])
    copy.changed, copy.seen = changed, digest
