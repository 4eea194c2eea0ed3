"""Runs the statements that every recall and every learned run needs on the driver's own cursor.

SQLAlchemy still writes the SQL and converts the values. Left out is its work for each execution, which costs more than
these statements do: an embedding has just pushed all that code out of the processor's cache.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Dialect, Insert, Select, TextualSelect, literal_column
from sqlalchemy.exc import DBAPIError

Query = Select[*tuple[Any, ...]]
Statement = Query | TextualSelect | Insert
Converter = Callable[[Any], Any]

_MAX_LIMIT = 2**63 - 1


class _Compiled:
    def __init__(self, statement: Statement, dialect: Dialect) -> None:
        compiled: Any = statement.compile(dialect=dialect)
        if compiled.post_compile_params or compiled.literal_execute_params:
            raise TypeError("A statement whose SQL changes with its values cannot be run directly. See `among`.")
        self.sql: str = compiled.string
        self._order: list[str] | None = compiled.positiontup if compiled.positional else None
        self._constants = {name: bind.value for bind, name in compiled.bind_names.items() if not bind.required}
        self._encoders: dict[str, Converter | None] = {
            name: bind.type.dialect_impl(dialect).bind_processor(dialect) for bind, name in compiled.bind_names.items()
        }
        columns = {} if isinstance(statement, Insert) else dict(statement.selected_columns.items())
        self._dialect = dialect
        self._types = {name: column.type.dialect_impl(dialect) for name, column in columns.items()}
        self._decoders: list[tuple[str, Converter]] | None = None

    def encode(self, parameters: Mapping[str, Any]) -> Any:
        given = {**self._constants, **parameters}
        values = {name: encode(given[name]) if encode else given[name] for name, encode in self._encoders.items()}
        return values if self._order is None else [values[name] for name in self._order]

    def decode(self, cursor: Any) -> list[dict[str, Any]]:
        if not self._types:
            return []
        if self._decoders is None:
            self._decoders = self._decoders_for(cursor.description)
        rows = [dict(zip(self._types, row, strict=True)) for row in cursor.fetchall()]
        for name, decode in self._decoders:
            for row in rows:
                row[name] = decode(row[name])
        return rows

    def _decoders_for(self, description: Sequence[Any]) -> list[tuple[str, Converter]]:
        """How a number is converted depends on the type that the driver reports for its column."""
        columns = zip(self._types.items(), description, strict=True)
        found = (
            (name, declared.result_processor(self._dialect, reported[1])) for (name, declared), reported in columns
        )
        return [(name, decode) for name, decode in found if decode]


_compiled: WeakKeyDictionary[Statement, dict[str, _Compiled]] = WeakKeyDictionary()


@lru_cache(256)
def limited(query: Query, limit: int) -> Query:
    """With the limit in the SQL. Were it a parameter, PostgreSQL would plan the query anew for each call."""
    return query.limit(literal_column(str(min(int(limit), _MAX_LIMIT))))


def execute(connection: Connection, statement: Statement, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For a statement that is built once, at import."""
    if connection.dispatch.before_cursor_execute:  # whoever traces SQLAlchemy's statements is to see these too
        result = connection.execute(statement, parameters)
        return [dict(row) for row in result.mappings()] if result.returns_rows else []
    dialect, known = connection.dialect, _compiled.get(statement) or _compiled.setdefault(statement, {})
    compiled = known.get(dialect.name) or known.setdefault(dialect.name, _Compiled(statement, dialect))
    driver: Any = connection.connection.driver_connection
    try:
        cursor = _cursor_for(connection, compiled) if dialect.name == "postgresql" else driver
        return compiled.decode(cursor.execute(compiled.sql, compiled.encode(parameters)))
    except dialect.loaded_dbapi.Error as error:
        if dialect.is_disconnect(error, driver, None):
            connection.invalidate(error)
        raise DBAPIError.instance(compiled.sql, None, error, dialect.loaded_dbapi.Error, dialect=dialect) from error


def _cursor_for(connection: Connection, compiled: _Compiled) -> Any:
    """A psycopg cursor that runs the same statement again keeps the converters that it has looked up."""
    info = connection.info  # emptied when the pool replaces the connection
    cursors = info.get("cursors") or info.setdefault("cursors", WeakKeyDictionary())
    return cursors.get(compiled) or cursors.setdefault(compiled, connection.connection.cursor())
