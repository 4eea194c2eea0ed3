"""Embeddings of cards and decisions."""

from sqlalchemy import BigInteger, Column, Index, LargeBinary, Table

from hardwon.db.columns import Str
from hardwon.db.tables.core import metadata, tenant_column

vectors = Table(
    "vectors",
    metadata,
    tenant_column(),
    Column("space", Str, primary_key=True),
    Column("id", Str, primary_key=True),
    Column("bucket", Str, nullable=False),
    Column("embedder", Str, nullable=False),
    Column("changed", BigInteger, nullable=False),
    Column("embedding", LargeBinary),
    Index("vectors_by_bucket", "tenant", "space", "bucket", "changed"),
)
