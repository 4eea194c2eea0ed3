"""Embeddings, and on PostgreSQL the pgvector extension and the functions that search with it."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.exc import NotSupportedError, OperationalError, ProgrammingError

from hardwon.errors import StorageError

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

# An index's name and predicate hold hashes, so that the catalog keeps no tenant's or scope's name.
BUCKET_KEY = """
CREATE FUNCTION vectors_bucket_key(tenant text, space text, bucket text, embedder text) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT hashtextextended(tenant, hashtextextended(space, hashtextextended(bucket, hashtextextended(embedder, 0))))
$$
"""
INDEX_PREFIX = """
CREATE FUNCTION vectors_index_prefix(tenant text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT 'vectors_hnsw_' || to_hex(hashtextextended(tenant, 0)) || '_'
$$
"""
# A function, so that choosing between the two searches and setting up the planner take no round trips.
# With sorting discouraged, each ORDER BY below picks its index, however stale the table's statistics are.
# `breadth`, the number of candidates that a walk keeps, must grow with the graph; pgvector allows up to 1000.
NEAREST = """
CREATE FUNCTION vectors_nearest(
    of_tenant text, of_space text, of_bucket text, of_embedder text, query vector, k integer, effort float8
) RETURNS TABLE (found text, similarity double precision)
LANGUAGE plpgsql SET enable_sort = off SET jit = off ROWS 40 AS $$
DECLARE
    bucket_key bigint := vectors_bucket_key(of_tenant, of_space, of_bucket, of_embedder);
    graph regclass := to_regclass(vectors_index_prefix(of_tenant) || to_hex(bucket_key));
    breadth integer;
    ids text[];
    similarities double precision[];
BEGIN
    IF graph IS NOT NULL AND k <= 1000 THEN
        SELECT least(1000, greatest(40, k, effort * greatest(reltuples, 0) ^ 0.4)) INTO breadth
        FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indexrelid = graph AND indisvalid;
    END IF;
    IF breadth IS NOT NULL THEN
        PERFORM set_config('hnsw.ef_search', breadth::text, true),
            set_config('hnsw.iterative_scan', 'relaxed_order', true);
        EXECUTE replace($walk$
            SELECT array_agg(id), array_agg(similarity) FROM (
                SELECT id, -(embedding <#> $5) AS similarity FROM vectors
                WHERE vectors_bucket_key(tenant, space, bucket, embedder) = $7 AND vector_dims(embedding) = WIDTH
                    AND tenant = $1 AND space = $2 AND bucket = $3 AND embedder = $4
                ORDER BY embedding::halfvec(WIDTH) <#> $5::halfvec(WIDTH) LIMIT $6
            ) AS walked
        $walk$, 'WIDTH', vector_dims(query)::text)
        INTO ids, similarities USING of_tenant, of_space, of_bucket, of_embedder, query, k, bucket_key;
        IF cardinality(ids) = k THEN
            RETURN QUERY SELECT * FROM unnest(ids, similarities);
            RETURN;
        END IF;
    END IF;
    RETURN QUERY SELECT id, -(embedding <#> query) FROM (
        SELECT id, embedding FROM vectors
        WHERE tenant = of_tenant AND space = of_space AND bucket = of_bucket AND embedder = of_embedder
            AND embedding IS NOT NULL
        ORDER BY changed OFFSET 0
    ) AS in_bucket ORDER BY 2 DESC, id LIMIT k;
END
$$
"""


class Vector(sa.types.UserDefinedType[bytes]):
    cache_ok = True

    def get_col_spec(self, **_: object) -> str:
        return "vector"


def upgrade() -> None:
    on_postgres = op.get_bind().dialect.name == "postgresql"
    if on_postgres:
        _require_pgvector()
    op.create_table(
        "vectors",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("space", TEXT, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("bucket", TEXT, nullable=False),
        sa.Column("embedder", TEXT, nullable=False),
        sa.Column("changed", sa.BigInteger(), nullable=False),
        sa.Column("embedding", Vector() if on_postgres else sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("tenant", "space", "id"),
    )
    op.create_index("vectors_by_bucket", "vectors", ["tenant", "space", "bucket", "changed"])
    if on_postgres:
        op.execute("ALTER TABLE vectors ALTER embedding SET STORAGE MAIN")  # out of line, each costs a look-up
        for function in (BUCKET_KEY, INDEX_PREFIX, NEAREST):
            op.get_bind().exec_driver_sql(function)
    else:
        op.create_index("vectors_by_change", "vectors", ["tenant", "space", "changed", "bucket", "id"])


def _require_pgvector() -> None:
    try:
        op.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except (NotSupportedError, OperationalError, ProgrammingError) as error:
        cause = str(error.orig).partition("\n")[0]
        raise StorageError(
            f"hardwon needs PostgreSQL's pgvector extension, 0.8 or later: {cause}. Install pgvector on the server, "
            "and have a superuser run `CREATE EXTENSION vector` in this database."
        ) from error
    installed = """
        SELECT extversion, extnamespace::regnamespace::text, to_regtype('vector') IS NOT NULL
        FROM pg_extension WHERE extname = 'vector'
    """
    version, schema, visible = op.get_bind().exec_driver_sql(installed).one()
    if [int(part) for part in version.split(".")[:2]] < [0, 8]:
        raise StorageError(
            f"hardwon needs pgvector 0.8 or later, and this database has {version}. "
            "Upgrade it on the server, then run `ALTER EXTENSION vector UPDATE`."
        )
    if not visible:
        raise StorageError(f"pgvector is installed in the schema {schema}. Add that schema to the search_path.")
