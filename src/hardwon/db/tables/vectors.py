"""Embeddings of cards and decisions."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import BigInteger, Column, ColumnElement, Dialect, Index, LargeBinary, Table, TypeDecorator, func
from sqlalchemy.types import TypeEngine, UserDefinedType

from hardwon.db.columns import Str
from hardwon.db.tables.core import metadata, tenant_column

HNSW_PREFIX = "vectors_hnsw_"
"""Begins the names of the indexes that PostgreSQL gains as buckets grow. They are no part of the schema."""

_HEADER = struct.Struct(">HH")  # pgvector's binary form: the width, two unused bytes, then big-endian floats


@dataclass(frozen=True)
class PgVectorBytes:
    """A vector in pgvector's binary form, which is exact and far cheaper to make and read than its text."""

    data: bytes


def _swap_byte_order(floats: bytes) -> bytes:
    import numpy as np  # commands that touch no vector start sooner without it

    return np.frombuffer(floats, np.uint32).byteswap().tobytes()


class _PgVector(UserDefinedType[bytes]):
    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return "vector"  # of no fixed width, so that two embedders' rows can stand side by side during a reindex

    def bind_processor(self, dialect: Dialect) -> Callable[[bytes | None], PgVectorBytes | None]:
        return lambda v: None if v is None else PgVectorBytes(_HEADER.pack(len(v) // 4, 0) + _swap_byte_order(v))

    def column_expression(self, colexpr: ColumnElement[bytes]) -> ColumnElement[bytes]:
        return func.vector_send(colexpr, type_=self)

    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[[bytes | None], bytes | None]:
        return lambda v: None if v is None else _swap_byte_order(v[_HEADER.size :])


class Embedding(TypeDecorator[bytes]):
    """Little-endian float32 bytes in Python: a blob in SQLite, a pgvector `vector` in PostgreSQL."""

    impl = LargeBinary
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[bytes]:
        return _PgVector() if dialect.name == "postgresql" else LargeBinary()


vectors = Table(
    "vectors",
    metadata,
    tenant_column(),
    Column("space", Str, primary_key=True),
    Column("id", Str, primary_key=True),
    Column("bucket", Str, nullable=False),
    Column("embedder", Str, nullable=False),
    Column("changed", BigInteger, nullable=False),  # the number of the event that last wrote the row
    Column("embedding", Embedding),  # null once removed: the row stays, so that other processes learn of it
    Index("vectors_by_bucket", "tenant", "space", "bucket", "changed"),
    Index("vectors_by_change", "tenant", "space", "changed", "bucket", "id").ddl_if(dialect="sqlite"),
)
