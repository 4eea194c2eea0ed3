"""Opens a store's database and hands out sessions. Driver errors end here."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from hardwon.db import exits, meta, schema, waits
from hardwon.db.backends import WAIT_SECONDS, Postgres, backend_for
from hardwon.db.memo import Memos
from hardwon.db.refusals import Garbled
from hardwon.db.session import Reading, Session, Transaction
from hardwon.db.turns import Turns
from hardwon.errors import StorageError
from hardwon.ids import new_id


class Database:
    def __init__(self, location: str | Path, *, migrate: bool = True) -> None:
        self.backend = backend_for(location)
        self.name = self.backend.name
        self._closed = False
        self._memos = Memos()
        self._turns = Turns(self.name, 2 * WAIT_SECONDS) if isinstance(self.backend, Postgres) else None
        try:
            self.migrated_from = self._ensure_schema(migrate)
            """The format that opening upgraded: "" for a new store, None when nothing was due."""
            self.node = self._node_id()
            """Names this database as the origin of evidence. Processes that share it share the name."""
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self, tenant: str) -> Iterator[Session]:
        """Each statement sees what has been committed by then, and `recollect` what had been at its first call."""
        with self._translating(), self.backend.reading() as connection:
            yield Reading(connection, tenant, self._memos)

    @contextmanager
    def snapshot(self, tenant: str) -> Iterator[Session]:
        """Every statement sees the same moment."""
        with self.read(tenant) as session:
            is_sqlite = session.dialect == "sqlite"
            begin = "BEGIN" if is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
            session.connection.exec_driver_sql(begin)
            try:
                yield session
            finally:
                _roll_back(session.connection)

    @contextmanager
    def write(self, tenant: str, now: datetime) -> Iterator[Transaction]:
        """All or nothing, one at a time for each tenant. Do not nest it, or call a model or the network inside."""
        turn = self._turns.of(tenant) if self._turns else nullcontext()
        with self._translating(), turn, self.backend.writing(durable=True) as connection:
            self.backend.begin(connection)
            with _committing(connection):
                tx = Transaction(connection, tenant, now)
                yield tx
                tx.flush_events()

    @contextmanager
    def append(self, tenant: str, *, durable: bool = False) -> Iterator[Session]:
        """For single statements that need no event and no tenant lock, such as a recall's record or a lease."""
        with self._translating(), self.backend.writing(durable=durable) as connection:
            yield Session(connection, tenant)

    def close(self) -> None:
        self._closed = True
        self.backend.disconnect()

    def _ensure_schema(self, migrate: bool) -> str | None:
        with self.read(meta.WHOLE_STORE) as session:
            found = schema.version(session.connection, self.name)
        if found == schema.LATEST:
            return None
        if found and not migrate:
            raise StorageError(f"{self.name} has format {found}, not {schema.LATEST}. Run `hardwon migrate`.")
        with self._translating(), self.backend.writing(durable=True) as connection:
            self.backend.lock_schema(connection)
            with _committing(connection):
                schema.version(connection, self.name)  # a newer hardwon may have had the lock first
                schema.upgrade(connection)
        return found

    def _node_id(self) -> str:
        with self.read(meta.WHOLE_STORE) as session:
            if node := meta.get(session, "node"):
                return str(node)
        with self.write(meta.WHOLE_STORE, datetime.now(UTC)) as tx:
            node = meta.get(tx, "node") or new_id()
            meta.put(tx, "node", node)
        return str(node)

    @contextmanager
    def _translating(self) -> Iterator[None]:
        if self._closed:
            raise StorageError(f"{self.name}: the store is closed. Open it again.")
        exits.give_way()
        try:
            with waits.waiting():
                yield
        except (DBAPIError, OSError, PoolTimeout) as error:
            raise StorageError(f"{self.name}: {self.backend.explain(error)}") from error
        except Garbled as error:
            raise StorageError(f"{self.name}: {error}") from error


@contextmanager
def _committing(connection: Connection) -> Iterator[None]:
    try:
        yield
        connection.exec_driver_sql("COMMIT")
    except BaseException:
        _roll_back(connection)
        raise


def _roll_back(connection: Connection) -> None:
    if not connection.invalidated:
        try:
            connection.connection.rollback()
        except connection.dialect.loaded_dbapi.Error:
            connection.invalidate()  # closing ends the transaction too, and the first error is the one to report
