"""What differs between SQLite and PostgreSQL: how to connect, begin and lock."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Protocol, cast

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, OperationalError, SQLAlchemyError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from hardwon.db import forks, lock_file, refusals
from hardwon.db.spares import Spares
from hardwon.errors import InvalidInput, StorageError, needs_extra

WAIT_SECONDS = 60
_MIGRATION_LOCK = 0x68617264776F6E  # "hardwon"
_CLOSE_WAIT_SECONDS = 1

_forked_in_use: set[Path] = set()
"""Files that the parent was in the middle of. All of a process's connections share SQLite's notes on a file."""


class Backend(Protocol):
    name: str
    """The location, fit to print: it holds no password."""
    engine: Engine
    """In autocommit mode: transactions are begun by hand."""

    def begin(self, connection: Connection) -> None: ...

    def lock_schema(self, connection: Connection) -> None: ...

    def reading(self) -> AbstractContextManager[Connection]: ...

    def writing(self, *, durable: bool) -> AbstractContextManager[Connection]: ...

    def explain(self, error: SQLAlchemyError | OSError) -> str:
        """The cause and the way out, on one line."""

    def disconnect(self) -> None: ...


def backend_for(location: str | Path) -> Backend:
    text = str(location)
    if text.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
        return Postgres(text)
    if "://" in text or text in ("", ":memory:"):
        shown = text.partition("://")[0]
        raise InvalidInput(f"A store is a file's path or a postgresql:// URL, not {shown!r}.")
    return Sqlite(Path(text).expanduser().absolute())


class Sqlite:
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._file = path.resolve()
        # Records of reads survive a killed process, but do not make the reader wait for the disk.
        # A read and its record share a connection, since SQLite drops its cache when another connection writes.
        self.engine = self._create_engine("NORMAL")
        self._spares = Spares(self.engine)
        self._synced = self._create_engine("FULL")
        self._lock_file = f"{self._file}.lock"
        self._thread_lock = threading.Lock()
        forks.watch(self)

    def _create_engine(self, synchronous: str) -> Engine:
        engine = create_engine(
            URL.create("sqlite", database=self.name),
            isolation_level="AUTOCOMMIT",
            connect_args={"timeout": WAIT_SECONDS},
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
        )

        @event.listens_for(engine, "connect")
        def configure(connection: sqlite3.Connection, _: object) -> None:
            try:
                connection.execute(f"PRAGMA synchronous = {synchronous}")
                connection.execute("PRAGMA secure_delete = ON")
            except sqlite3.Error:
                connection.close()  # else its -wal and -shm files stay beside a damaged store
                raise

        return engine

    @contextmanager
    def _alone(self, seconds: float) -> Iterator[None]:
        # Before 3.51.3, a commit that races a checkpoint can corrupt a WAL database. Checkpoints run
        # inside commits and closes, so one lock around both keeps them apart.
        if not self._thread_lock.acquire(timeout=seconds):
            raise TimeoutError
        try:
            with lock_file.locked(self._lock_file, seconds):
                yield
        finally:
            self._thread_lock.release()

    def begin(self, connection: Connection) -> None:
        # A plain BEGIN fails at once, without waiting, when it comes to write after another writer.
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        self.begin(connection)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        self._check_fork()
        with forks.held_off(), self._spares.lend() as connection:
            yield connection

    @contextmanager
    def writing(self, *, durable: bool) -> Iterator[Connection]:
        self._check_fork()
        connect = self._synced.connect if durable else self._spares.lend
        with forks.held_off(), self._alone(WAIT_SECONDS), connect() as connection:
            yield connection

    def explain(self, error: SQLAlchemyError | OSError) -> str:
        return refusals.of_sqlite(self._file, getattr(error, "orig", error))

    def disconnect(self) -> None:
        if self._file in _forked_in_use or not any(pool.checkedin() or pool.checkedout() for pool in self._pools):
            return
        with forks.held_off(), ExitStack() as stack:
            # A close must not fail or hang. It can do without the lock: one who holds that has the file open, and
            # only the last connection to go makes a checkpoint. No lock file is left beside a file that was only read.
            with suppress(OSError):
                if Path(self._lock_file).exists():
                    stack.enter_context(self._alone(_CLOSE_WAIT_SECONDS))
            spares, self._spares = self._spares, Spares(self.engine)
            spares.give_back()
            self._synced.dispose()
            self.engine.dispose()

    def before_fork(self) -> None:
        """A child that inherits a connection takes no file locks, and loses its writes when the parent closes."""
        if not self._is_in_use():
            self.disconnect()

    def after_fork(self) -> None:
        if self._is_in_use():
            _forked_in_use.add(self._file)
        self._thread_lock = threading.Lock()

    @property
    def _pools(self) -> list[QueuePool]:
        return [cast(QueuePool, engine.pool) for engine in (self.engine, self._synced)]

    def _is_in_use(self) -> bool:
        return sum(pool.checkedout() for pool in self._pools) > len(self._spares.idle)

    def _check_fork(self) -> None:
        if self._file in _forked_in_use:
            raise StorageError(
                f"{self.name}: this process was forked in the middle of a long read or write, and cannot use the file "
                'safely. Fork again when that is over, or start the process with multiprocessing\'s "spawn".'
            )


class Postgres:
    def __init__(self, location: str) -> None:
        try:
            url = make_url(location).set(drivername="postgresql+psycopg")
        except (ArgumentError, ValueError):
            raise InvalidInput("The URL should read postgresql://user:password@host:port/database.") from None
        self.name = url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)
        with needs_extra("postgres"):
            from hardwon.db import psycopg_setup

            self.engine = create_engine(
                url,
                isolation_level="AUTOCOMMIT",
                connect_args={} if "connect_timeout" in url.query else {"connect_timeout": 10},
                pool_size=10,
                max_overflow=10,
                pool_timeout=WAIT_SECONDS,
                hide_parameters=True,
            )
        psycopg_setup.prepare(self.engine)
        self._new_spares = partial(Spares, self.engine, psycopg_setup.is_fresh)
        self._spares = self._new_spares()
        forks.watch(self)

    def begin(self, connection: Connection) -> None:
        # A writer that freezes, or whose host vanishes, would keep its tenant's lock for hours. The server ends its
        # transaction before those who wait for it give up.
        connection.exec_driver_sql(
            f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{WAIT_SECONDS}s';"
            f" SET LOCAL lock_timeout = '{2 * WAIT_SECONDS}s'"
        )

    def lock_schema(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")  # another's migration may take any time
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with forks.held_off(), self._spares.lend() as connection:
            yield connection

    def writing(self, *, durable: bool) -> AbstractContextManager[Connection]:
        return self.reading()

    def explain(self, error: SQLAlchemyError | OSError) -> str:
        if isinstance(error, PoolTimeout):
            return f"every connection has been busy for {WAIT_SECONDS} seconds. Check the server's load and locks."
        return refusals.of_postgres(getattr(error, "orig", error), is_connection=isinstance(error, OperationalError))

    def disconnect(self) -> None:
        spares, self._spares = self._spares, self._new_spares()
        spares.give_back()
        self.engine.dispose()

    def before_fork(self) -> None:
        """Nothing is closed: the child leaves the parent's pool alone."""
        self._spares.give_back()

    def after_fork(self) -> None:
        self._spares = self._new_spares()
        self.engine.dispose(close=False)
