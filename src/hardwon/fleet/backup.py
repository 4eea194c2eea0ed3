"""Copies a whole store, every tenant and table, from one database to another. A backup is itself a store."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection, Table, select
from sqlalchemy.exc import DBAPIError

from hardwon.db import events, meta, schema
from hardwon.db.backends import Sqlite, backend_for
from hardwon.db.database import Database
from hardwon.db.tables import access, fleet, metadata, model_calls, runs
from hardwon.errors import Conflict, InvalidInput, NotFound, StorageError
from hardwon.fleet import refill
from hardwon.ids import new_id
from hardwon.search import hnsw

_ROWS_AT_A_TIME = 500
_TRACES_AT_A_TIME = 20
# A second node that held these would learn the first one's runs again, and the fleet would count them twice.
_OF_ONE_NODE = (
    runs.traces,
    runs.recalls,
    runs.totals,
    runs.dialogues,
    model_calls.consultations,
    access.span_traces,
    access.spans,
    fleet.uplinks,
    fleet.peers,
)


@dataclass(frozen=True)
class CopyReport:
    source: str
    destination: str
    node: str
    tenants: int
    rows: dict[str, int]
    """By table."""


def copy_store(source: str | Path, destination: str | Path, *, new_node: bool = False) -> CopyReport:
    """The copy is of one moment, and appears whole or not at all. It keeps the node id unless told otherwise."""
    is_older = _require_store(source) != schema.LATEST
    name = backend_for(destination).name
    with _opened(source, is_older=is_older) as origin, _empty_store(destination) as copy:
        node = new_id() if new_node else origin.node
        with origin.snapshot(meta.WHOLE_STORE) as reading, copy.write(meta.WHOLE_STORE, datetime.now(UTC)) as tx:
            _make_room(tx.connection, name)
            left_out = {table.name for table in _OF_ONE_NODE if new_node}
            tables = [table for table in metadata.sorted_tables if table.name not in left_out]
            rows = {table.name: _copy_table(reading.connection, tx.connection, table, origin.name) for table in tables}
            meta.put(tx, "node", node)
            refill.note_copy(tx)
            tenants = events.tenant_names(tx)
        _index(copy, tenants)
    return CopyReport(backend_for(source).name, name, node, len(tenants), rows)


@contextmanager
def _opened(source: str | Path, *, is_older: bool) -> Iterator[Database]:
    """A backup that an earlier release made is migrated in a scratch copy, and itself stays as it is."""
    backend = backend_for(source)
    with ExitStack() as stack:
        if is_older and isinstance(backend, Sqlite):
            source = Path(stack.enter_context(tempfile.TemporaryDirectory()), "migrated.db")
            with closing(sqlite3.connect(backend.name)) as old, closing(sqlite3.connect(source)) as scratch:
                old.backup(scratch)
        yield stack.enter_context(closing(Database(source, migrate=is_older and isinstance(backend, Sqlite))))


def _require_store(location: str | Path) -> str:
    """Returns its format. Opening a place without a store would make one, and the backup of a typo would succeed."""
    backend = backend_for(location)
    if isinstance(backend, Sqlite) and not Path(backend.name).is_file():
        raise NotFound(f"There is no store at {backend.name}.")
    try:
        with backend.engine.connect() as connection:
            if not (version := schema.version(connection, backend.name)):
                raise InvalidInput(f"{backend.name} holds no hardwon store.")
            return version
    except DBAPIError as error:
        raise _failure(backend.name, error) from error
    finally:
        backend.disconnect()


def _failure(name: str, error: DBAPIError) -> StorageError:
    return StorageError(f"{name}: {str(error.orig).strip().splitlines()[0]}")


@contextmanager
def _empty_store(location: str | Path) -> Iterator[Database]:
    backend = backend_for(location)
    if not isinstance(backend, Sqlite):
        with closing(Database(location, migrate=False)) as database:
            yield database
        return
    path = Path(backend.name)
    _require_free(path)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        with closing(Database(draft)) as database:
            yield database
        _require_free(path)
        draft.rename(path)


def _require_free(path: Path) -> None:
    if not path.parent.is_dir():
        raise NotFound(f"There is no folder {path.parent}.")
    for taken in (path, Path(f"{path}-wal")):  # SQLite would play a stray log into the new file
        if os.path.lexists(taken):
            raise Conflict(f"{taken} exists, and is never overwritten. Name a new file, or move that one away.")


def _make_room(connection: Connection, name: str) -> None:
    """A store that has only been opened holds its node id and no more, and may be filled."""
    tables = metadata.sorted_tables
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"LOCK {', '.join(table.name for table in tables)} IN EXCLUSIVE MODE")
    for table in tables:
        if connection.execute(select(table.c.tenant).where(table.c.tenant != meta.WHOLE_STORE).limit(1)).first():
            raise Conflict(f"{name} already holds a store, and is never overwritten. Name an empty database.")
    for table in tables:
        connection.execute(table.delete())


def _copy_table(reading: Connection, writing: Connection, table: Table, source: str) -> int:
    count = 0
    for rows in _pages(reading, table, source):
        writing.execute(table.insert(), rows)
        count += len(rows)
    return count


def _pages(reading: Connection, table: Table, source: str) -> Iterator[list[dict[str, object]]]:
    size = _TRACES_AT_A_TIME if table is runs.traces else _ROWS_AT_A_TIME
    try:
        with reading.execute(select(table).execution_options(yield_per=size)) as result:
            for rows in result.mappings().partitions():
                yield [dict(row) for row in rows]
    except DBAPIError as error:
        raise _failure(source, error) from error


def _index(copy: Database, tenants: list[str]) -> None:
    for tenant in tenants:
        with copy.read(tenant) as session:
            if session.dialect == "postgresql":
                hnsw.optimise(session)
