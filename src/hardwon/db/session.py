"""A connection bound to one tenant, and the transaction that logs what it changes."""

from collections.abc import Hashable, Mapping, Sequence
from datetime import datetime
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from sqlalchemy import (
    BindParameter,
    Connection,
    CursorResult,
    Executable,
    Insert,
    RowMapping,
    Table,
    Text,
    bindparam,
    literal_column,
    select,
)

from hardwon.db import direct
from hardwon.db.memo import MEMOISED, Memo, Memos, Rows
from hardwon.db.tables.core import events, tenants

if TYPE_CHECKING:  # the engine has imported the one in use, and the other is slow to import
    from sqlalchemy.dialects import postgresql, sqlite

TENANT: BindParameter[str] = bindparam("of_tenant")
"""Stands for the session's tenant in a statement that is built once, at import."""


class Session:
    """Every call adds the tenant, so a repository cannot forget it. `key` is the rest of a row's primary key."""

    def __init__(self, connection: Connection, tenant: str) -> None:
        self.connection = connection
        self.tenant = tenant
        self.dialect = connection.dialect.name

    def run(self, statement: Executable, /, **parameters: Any) -> CursorResult[*tuple[Any, ...]]:
        """Runs a statement that filters by `TENANT`."""
        return self.connection.execute(statement, {"of_tenant": self.tenant, **parameters})

    def rows(self, statement: Executable, /, **parameters: Any) -> Sequence[RowMapping]:
        return self.run(statement, **parameters).mappings().all()

    def fetch(self, statement: direct.Statement, /, **parameters: Any) -> list[dict[str, Any]]:
        """Like `rows` and quicker, for a statement that is built once and has no expanding list."""
        return direct.execute(self.connection, statement, {"of_tenant": self.tenant, **parameters})

    def first(self, statement: direct.Statement, /, **parameters: Any) -> dict[str, Any] | None:
        """Like `fetch`, for a statement that finds one row at most."""
        return next(iter(self.fetch(statement, **parameters)), None)

    def recollect(self, statement: direct.Statement, /, **parameters: Hashable) -> Rows:
        """Like `fetch`, on tables whose every change logs an event. The rows are shared: never change them."""
        return self.fetch(statement, **parameters)

    def recollect_each(self, statement: direct.Query, ids: Sequence[str]) -> Rows:
        """The same for a query that picks rows by their `id` from the list `ids`."""
        return self.fetch(statement, ids=ids)

    def get(self, table: Table, /, **key: Any) -> Mapping[Any, Any] | None:
        return self.first(_select(table, tuple(key)), **_as_filter(key))

    def insert(self, table: Table, /, *rows: Mapping[str, Any]) -> None:
        self._writes(table)
        if len(rows) == 1:
            direct.execute(self.connection, _insert_one(table, tuple(rows[0])), {**rows[0], "tenant": self.tenant})
        elif rows:
            self.connection.execute(_insert(table), [{**row, "tenant": self.tenant} for row in rows])

    def jot(self, table: Table, row: Mapping[str, Any]) -> None:
        """Inserts without waiting for the disk, inside `Database.append`. A crash of the database may lose the row."""
        direct.execute(self.connection, _jot(table, self.dialect, tuple(row)), {**row, "tenant": self.tenant})

    def insert_if_new(self, table: Table, row: Mapping[str, Any]) -> bool:
        self._writes(table)
        statement = _insert_if_new(table, self.dialect)
        return self.connection.execute(statement, {**row, "tenant": self.tenant}).first() is not None

    def upsert(self, table: Table, /, *rows: Mapping[str, Any]) -> None:
        self._writes(table)
        if len(rows) == 1:
            statement = _upsert(table, self.dialect, tuple(rows[0]))
            direct.execute(self.connection, statement, {**rows[0], "tenant": self.tenant})
        elif rows:
            statement = _upsert(table, self.dialect, tuple(rows[0]))
            self.connection.execute(statement, [{**row, "tenant": self.tenant} for row in rows])

    def update(self, table: Table, values: Mapping[str, Any], /, **key: Any) -> int:
        self._writes(table)
        return self.run(_update(table, tuple(key)), **values, **_as_filter(key)).rowcount

    def delete(self, table: Table, /, **key: Any) -> int:
        self._writes(table)
        return self.run(_delete(table, tuple(key)), **_as_filter(key)).rowcount

    def _writes(self, table: Table) -> None:
        if MEMOISED in table.info:
            raise TypeError(f"Write {table.name} in a transaction, or other processes will not learn of it.")


class Reading(Session):
    """Recollects from what the process has read before, if the tenant had not changed when it was first asked to."""

    def __init__(self, connection: Connection, tenant: str, memos: Memos) -> None:
        super().__init__(connection, tenant)
        self._memos = memos
        self._memo: Memo | None = None

    def recollect(self, statement: direct.Statement, /, **parameters: Hashable) -> Rows:
        memo, key = self._memo or self._open_memo(), (statement, *parameters.items())
        if (rows := memo.answers.get(key)) is None:
            rows = self.fetch(statement, **parameters)
            self._memos.keep(self.tenant, memo, {key: rows})
        return rows

    def recollect_each(self, statement: direct.Query, ids: Sequence[str]) -> Rows:
        memo = self._memo or self._open_memo()
        known = {id: memo.answers.get((statement, id)) for id in ids}
        if unread := [id for id, rows in known.items() if rows is None]:
            read: dict[str, Rows] = dict.fromkeys(unread, ())
            read |= {row["id"]: (row,) for row in self.fetch(statement, ids=unread)}
            self._memos.keep(self.tenant, memo, {(statement, id): rows for id, rows in read.items()})
            known |= read
        return [rows[0] for rows in known.values() if rows]

    def _open_memo(self) -> Memo:
        self._memo = self._memos.of(self.tenant, self.fetch(_LATEST_EVENT))
        return self._memo


class Transaction(Session):
    """Holds the tenant's write lock. Its events are numbered without gaps, in the order they commit."""

    def __init__(self, connection: Connection, tenant: str, now: datetime) -> None:
        super().__init__(connection, tenant)
        self.now = now
        self._outdates_memos = False
        self.seq = self._began_at = self._lock_tenant()
        self._events: list[dict[str, Any]] = []

    def record(self, kind: str, ref: str, /, **data: Any) -> int:
        """Logs a change and returns its number. Pass ids, hashes and numbers, never users' text."""
        self.seq += 1
        self._events.append({"seq": self.seq, "kind": kind, "ref": ref, "data": data, "at": self.now})
        return self.seq

    def flush_events(self) -> None:
        if self._outdates_memos and self.seq == self._began_at:
            self.record("CARDS_REFRESHED", "")
        if self._events:
            self.insert(events, *self._events)
            self.update(tenants, {"seq": self.seq})
            self._events = []

    def _writes(self, table: Table) -> None:
        self._outdates_memos |= MEMOISED in table.info

    def _lock_tenant(self) -> int:
        # A row lock, not a sequence: PostgreSQL's sequence numbers commit out of order, and a cursor would skip some.
        while (row := self.first(_LOCK_TENANT)) is None:
            self.insert_if_new(tenants, {"seq": 0})
        return int(row["seq"])


_LOCK_TENANT = select(tenants.c.seq).where(tenants.c.tenant == TENANT).with_for_update()
# With its time, since a database that was restored or has failed over gives out its last numbers again.
_LATEST_EVENT = direct.limited(
    select(events.c.seq, events.c.at).where(events.c.tenant == TENANT).order_by(events.c.seq.desc()), 1
)


def _as_filter(key: Mapping[str, Any]) -> dict[str, Any]:
    return {f"of_{name}": value for name, value in key.items()}


def _matching(table: Table, names: tuple[str, ...]) -> list[Any]:
    return [table.c[name] == bindparam(f"of_{name}") for name in ("tenant", *names)]


@cache
def _select(table: Table, names: tuple[str, ...]) -> direct.Query:
    return table.select().where(*_matching(table, names))


@cache
def _update(table: Table, names: tuple[str, ...]) -> Executable:
    return table.update().where(*_matching(table, names))


@cache
def _delete(table: Table, names: tuple[str, ...]) -> Executable:
    return table.delete().where(*_matching(table, names))


@cache
def _insert(table: Table) -> Insert:
    return table.insert()


@cache
def _insert_one(table: Table, names: tuple[str, ...]) -> Insert:
    return table.insert().values({name: bindparam(name) for name in ("tenant", *names)})


@cache
def _jot(table: Table, dialect: str, names: tuple[str, ...]) -> Insert:
    # Set by the statement itself, for its own commit: that takes no round trip, and leaves nothing for a pooler.
    unhurried = literal_column("set_config('synchronous_commit', 'off', true)", Text)
    return _insert_one(table, names).returning(unhurried) if dialect == "postgresql" else _insert_one(table, names)


def _insert_for(table: Table, dialect: str) -> "sqlite.Insert | postgresql.Insert":
    statement: sqlite.Insert | postgresql.Insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    return statement


@cache
def _insert_if_new(table: Table, dialect: str) -> Executable:
    return _insert_for(table, dialect).on_conflict_do_nothing().returning(table.c.tenant)


@cache
def _upsert(table: Table, dialect: str, names: tuple[str, ...]) -> Insert:
    statement = _insert_for(table, dialect).values({name: bindparam(name) for name in ("tenant", *names)})
    changes = {name: statement.excluded[name] for name in names if not table.c[name].primary_key}
    return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)
