"""What differs between SQLite and PostgreSQL: how to connect, begin and lock."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from hardwon.errors import InvalidInput, needs_extra

WAIT_SECONDS = 60
_MIGRATION_LOCK = 0x68617264776F6E  # "hardwon"


class Backend(Protocol):
    name: str
    """The location, fit to print: it holds no password."""
    engine: Engine
    """In autocommit mode: transactions are begun by hand."""

    def begin(self, connection: Connection) -> None: ...

    def lock_schema(self, connection: Connection) -> None: ...

    def writing(self, *, durable: bool) -> AbstractContextManager[Connection]: ...

    def disconnect(self) -> None: ...

    def after_fork(self) -> None: ...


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
        self.engine = self._create_engine("FULL")
        # Records of reads survive a killed process, but do not make the reader wait for the disk.
        self._unsynced = self._create_engine("NORMAL")
        self._create_locks()

    def _create_engine(self, synchronous: str) -> Engine:
        engine = create_engine(
            URL.create("sqlite", database=self.name),
            isolation_level="AUTOCOMMIT",
            connect_args={"timeout": WAIT_SECONDS},
            max_overflow=-1,
            hide_parameters=True,
        )

        @event.listens_for(engine, "connect")
        def configure(connection: sqlite3.Connection, _: object) -> None:
            connection.execute(f"PRAGMA synchronous = {synchronous}")
            connection.execute("PRAGMA secure_delete = ON")

        return engine

    def _create_locks(self) -> None:
        self._thread_lock = threading.Lock()
        self._file_lock = FileLock(f"{Path(self.name).resolve()}.lock", timeout=WAIT_SECONDS, thread_local=False)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        # Before 3.51.3, a commit that races a checkpoint can corrupt a WAL database. Checkpoints run
        # inside commits and closes, so one lock around both keeps them apart.
        if not self._thread_lock.acquire(timeout=WAIT_SECONDS):
            raise TimeoutError(f"another thread has been writing for {WAIT_SECONDS} seconds")
        try:
            with self._file_lock.acquire(poll_interval=0.002):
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
    def writing(self, *, durable: bool) -> Iterator[Connection]:
        with self._alone(), (self.engine if durable else self._unsynced).connect() as connection:
            yield connection

    def disconnect(self) -> None:
        self._unsynced.dispose()
        self.engine.dispose()

    def after_fork(self) -> None:
        self._unsynced.dispose(close=False)
        self.engine.dispose(close=False)
        self._create_locks()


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

    def begin(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def lock_schema(self, connection: Connection) -> None:
        self.begin(connection)
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")

    @contextmanager
    def writing(self, *, durable: bool) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            yield connection

    def disconnect(self) -> None:
        self.engine.dispose()

    def after_fork(self) -> None:
        self.engine.dispose(close=False)
