"""`column IN (...)`, with the list as one parameter, so that the SQL is the same for lists of any length."""

import json
from collections.abc import Iterable
from typing import Any

from sqlalchemy import ARRAY, ColumnElement, Dialect, Text, TypeDecorator, bindparam
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from hardwon.db.columns import storable


class _Texts(TypeDecorator[Any]):
    impl = Text().with_variant(ARRAY(Text), "postgresql")
    cache_ok = True

    def process_bind_param(self, value: Iterable[str] | None, dialect: Dialect) -> Any:
        texts = list(map(storable, value or ()))
        return json.dumps(texts) if dialect.name == "sqlite" else texts


class _Among(FunctionElement[Any]):
    inherit_cache = True


def among(column: ColumnElement[str], name: str) -> ColumnElement[bool]:
    """Whether the column holds one of the texts that are passed as `name`."""
    return _Among(column, bindparam(name, type_=_Texts))


@compiles(_Among, "postgresql")
def _on_postgres(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    return "{} = ANY({})".format(*(compiler.process(part, **options) for part in element.clauses))


@compiles(_Among)
def _on_sqlite(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, texts = (compiler.process(part, **options) for part in element.clauses)
    return f"{column} IN (SELECT value FROM json_each({texts}))"
