"""Prepares PostgreSQL connections. Importing this needs the `postgres` extra."""

import os
import selectors
import time
import weakref
from typing import Any

import psycopg
from psycopg.adapt import Dumper
from psycopg.pq import Format
from sqlalchemy import Connection, Engine, event
from sqlalchemy.exc import InvalidatePoolError
from sqlalchemy.pool import ConnectionPoolEntry

from hardwon.db.tables.vectors import PgVectorBytes

TRUSTED_SECONDS = 5

# For one look at one socket: the default, epoll, has to be made and closed each time.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)

_connections: "weakref.WeakSet[psycopg.Connection[Any]]" = weakref.WeakSet()


class _VectorDumper(Dumper):
    """Names no type, because pgvector's has another id in each database: the server infers it."""

    format = Format.BINARY

    def dump(self, obj: PgVectorBytes) -> bytes:
        return obj.data


def prepare(engine: Engine) -> None:
    event.listen(engine, "connect", _on_connect)
    event.listen(engine, "checkout", _on_checkout)


def is_fresh(connection: Connection) -> bool:
    """Whether a connection that has stayed out of the pool may be used again without a test."""
    pooled: Any = connection.connection
    return _seems_alive(pooled.driver_connection, pooled.info)


def _on_connect(connection: psycopg.Connection[Any], entry: ConnectionPoolEntry) -> None:
    connection.adapters.register_dumper(PgVectorBytes, _VectorDumper)
    entry.info["used"] = time.monotonic()
    entry.info["behind_pooler"] = _is_behind_pooler(connection)
    if entry.info["behind_pooler"]:
        connection.prepare_threshold = None  # the next statement may reach a server process that never prepared it
    _connections.add(connection)


def _is_behind_pooler(connection: psycopg.Connection[Any]) -> bool:
    """A pooler such as PgBouncer greets a client with a made-up process id, since it has no one process to name."""
    (pid,) = connection.execute("SELECT pg_backend_pid()").fetchall()[0]
    connection.commit()
    return bool(pid != connection.info.backend_pid)


def _on_checkout(connection: psycopg.Connection[Any], entry: ConnectionPoolEntry, _: object) -> None:
    """Replaces a dead connection, without the round trip that `pool_pre_ping` spends on every use."""
    try:
        if not _seems_alive(connection, entry.info):
            connection.execute("")
            entry.info["used"] = time.monotonic()
    except psycopg.Error as error:
        raise InvalidatePoolError(str(error)) from error


def _seems_alive(connection: psycopg.Connection[Any], info: dict[Any, Any]) -> bool:
    """A server that stops closes its sockets, which shows here. A host that vanishes does not, hence the time limit."""
    now = time.monotonic()
    if connection.closed or now - info["used"] > TRUSTED_SECONDS or _has_news(connection):
        return False
    info["used"] = now
    return True


def _has_news(connection: psycopg.Connection[Any]) -> bool:
    with _Selector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return bool(selector.select(0))


def _after_fork() -> None:
    """Lets go of the parent's sockets. While a child has one open, the server keeps the locks of a parent that died."""
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        for connection in _connections:
            if not connection.closed:
                os.dup2(nothing.fileno(), connection.fileno(), inheritable=False)  # libpq still owns the number
    _connections.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
