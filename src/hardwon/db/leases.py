"""A lease gives one worker a row for a while. It runs out unless it is renewed, so a crash keeps nothing for ever.

Each operation is a single statement, and needs no tenant lock.
"""

import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from sqlalchemy import Column, ColumnElement, Select, Update, bindparam, select

from hardwon.db.session import TENANT, Session
from hardwon.errors import StorageError
from hardwon.ids import new_id

log = logging.getLogger("hardwon")

RENEWALS = 3
"""In the life of one lease, so that it outlasts a renewal that fails."""

_abandoned: set[str] = set()


def new_lease() -> str:
    """Names the process that holds it."""
    return f"{socket.gethostname()} {os.getpid()} {new_id()}"


def abandon(lease: str) -> None:
    """For a lease of this process that the database was not there to take back."""
    _abandoned.add(lease)


def is_dead(lease: str) -> bool:
    """Only a process of this machine can be known to be. A wrong yes costs repeated work, never a double count."""
    if lease in _abandoned:
        return True
    host, pid, _ = lease.rsplit(" ", 2)
    if host != socket.gethostname() or os.name != "posix":  # on Windows, signal 0 is not a question
        return False
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return False


def lasts(until: datetime | None, now: datetime) -> bool:
    return until is not None and until >= now


class Leases:
    """Those on one table's rows. The columns hold a row's key, its lease ("" when it is free) and the lease's end."""

    def __init__(self, key: Column[Any], lease: Column[Any], until: Column[Any]) -> None:
        self._table, self._key, self._lease, self._until = key.table, key, lease, until
        self._ours = self._table.c.tenant == TENANT

    def claiming(self, first: Select[Any]) -> Update:
        """A statement that takes the row whose key `first` selects, given `lease` and `until`, and counts an attempt.

        It is counted before it is made, so a row that kills its worker runs out of attempts all the same.
        """
        free = first.with_for_update(skip_locked=True).correlate(None).scalar_subquery()
        attempts = self._table.c.attempts
        taken = {self._lease: bindparam("lease"), self._until: bindparam("until"), attempts: attempts + 1}
        return self._table.update().where(self._ours, self._key == free).values(taken)

    def take(self, session: Session, key: str, until: datetime, **values: Any) -> str:
        """For a caller that holds the tenant's lock, and has seen that the row is free."""
        lease = new_lease()
        taken = {self._lease.name: lease, self._until.name: until, **values}
        session.update(self._table, taken, **{self._key.name: key})
        return lease

    def renew(self, session: Session, key: str, lease: str, until: datetime | None) -> bool:
        """False when the lease is no longer this one."""
        return self._change(session, key, lease, {self._until.name: until})

    def release(self, session: Session, key: str, lease: str, until: datetime, /, **values: Any) -> bool:
        """Frees the row from `until` on, with these values. False when the lease is no longer this one."""
        return self._change(session, key, lease, {self._lease.name: "", self._until.name: until, **values})

    def orphans(self, session: Session, *where: ColumnElement[bool]) -> list[tuple[str, str]]:
        """The keys and leases that this machine's dead processes hold."""
        held = select(self._key, self._lease).where(self._ours, self._lease != "", *where)
        return [(key, lease) for key, lease in session.run(held) if is_dead(lease)]

    def _change(self, session: Session, key: str, lease: str, values: dict[str, Any]) -> bool:
        return bool(session.update(self._table, values, **{self._key.name: key, self._lease.name: lease}))


@contextmanager
def renewing(renew: Callable[[], object], seconds: float, what: str) -> Iterator[None]:
    """Keeps a lease of so many seconds for as long as the block runs and this process lives."""
    done = threading.Event()

    def keep() -> None:
        while not done.wait(seconds / RENEWALS):
            try:
                renew()
            except StorageError as error:
                log.warning("Could not renew the hold on %s: %s", what, error)

    thread = threading.Thread(target=keep, name="hardwon-hold", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
