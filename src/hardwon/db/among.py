"""`column IN (...)`, with the list as one parameter, so that the SQL is the same for lists of any length."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from sqlalchemy import ColumnElement, Dialect, bindparam
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import UserDefinedType

from hardwon.db.columns import storable


class Texts(UserDefinedType[Iterable[str]]):
    """A list as one text: JSON for SQLite, and for PostgreSQL an array's literal, to be cast to `text[]`."""

    cache_ok = True

    def bind_processor(self, dialect: Dialect) -> Callable[[Iterable[str] | None], str]:
        return _as_json if dialect.name == "sqlite" else _as_array


def _as_json(texts: Iterable[str] | None) -> str:
    return json.dumps(list(map(storable, texts or ())))


def _as_array(texts: Iterable[str] | None) -> str:
    """psycopg would do this too, but with several calls of Python for each item, and every recall sends a list."""
    escaped = [text.replace("\\", "\\\\").replace('"', '\\"') for text in texts or ()]
    return storable('{"' + '","'.join(escaped) + '"}') if escaped else "{}"


class _Among(FunctionElement[Any]):
    inherit_cache = True


def among(column: ColumnElement[str], name: str) -> ColumnElement[bool]:
    """Whether the column holds one of the texts that are passed as `name`."""
    return _Among(column, bindparam(name, type_=Texts))


@compiles(_Among, "postgresql")
def _on_postgres(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    return "{} = ANY({}::text[])".format(*(compiler.process(part, **options) for part in element.clauses))


@compiles(_Among)
def _on_sqlite(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, texts = (compiler.process(part, **options) for part in element.clauses)
    return f"{column} IN (SELECT value FROM json_each({texts}))"
