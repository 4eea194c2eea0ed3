"""Search on PostgreSQL, in one round trip. `vectors_nearest` is defined by the migration that makes the table."""

from collections.abc import Sequence

from sqlalchemy import ARRAY, TextualSelect, bindparam, column, text

from hardwon.db.columns import Str
from hardwon.db.session import Session
from hardwon.db.tables.vectors import Embedding
from hardwon.search.embedder import Vector

EFFORT = 1.2
"""Scales the breadth of an HNSW walk (`ef_search`): about 50 at 10,000 rows, 120 at 100,000 and 300 at a million."""


def _statement(sql: str, *lists: str, columns: Sequence[str] = ("id", "similarity")) -> TextualSelect:
    texts = [bindparam(name, type_=Str) for name in ("of_tenant", "space", "embedder")]
    arrays = [bindparam(name, type_=ARRAY(Str)) for name in lists]
    typed = text(sql).bindparams(bindparam("query", type_=Embedding), *texts, *arrays)
    return typed.columns(*map(column, columns))


# The sub-selects hide the values from the planner, which would otherwise plan anew for each call.
_IN_BUCKETS = _statement(
    """
    SELECT found AS id, similarity
    FROM unnest((SELECT :buckets)) AS bucket,
        vectors_nearest(:of_tenant, :space, bucket, :embedder, :query, :k, :effort)
    ORDER BY similarity DESC, id LIMIT (SELECT :k)
    """,
    "buckets",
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
_OF_IDS = """
    SELECT id, -(embedding <#> :query) AS similarity FROM vectors
    WHERE tenant = :of_tenant AND space = :space AND id = ANY((SELECT :ids)::text[]) AND embedder = :embedder
        AND embedding IS NOT NULL
"""
_BY_ID = _statement(_OF_IDS, "ids")
_SURVEY = _statement(
    f"""
    SELECT found AS id, similarity, bucket
    FROM unnest((SELECT :buckets)) AS bucket,
        vectors_nearest(:of_tenant, :space, bucket, :embedder, :query, :k, :effort)
    UNION ALL
    SELECT id, similarity, NULL FROM ({_OF_IDS}) AS measured
    """,
    "buckets",
    "ids",
    columns=("id", "similarity", "bucket"),
)


class PostgresIndex:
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
        given = {"space": space, "buckets": buckets, "ids": ids, "embedder": embedder, "query": query.tobytes()}
        for row in session.fetch(_SURVEY, k=k, effort=EFFORT, **given):
            near.get(row["bucket"], measured)[row["id"]] = row["similarity"]
        return near, measured

    def similarities(
        self, session: Session, space: str, ids: Sequence[str], embedder: str, query: Vector
    ) -> dict[str, float]:
        rows = session.fetch(_BY_ID, space=space, ids=ids, embedder=embedder, query=query.tobytes())
        return {row["id"]: row["similarity"] for row in rows}
