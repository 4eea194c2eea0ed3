"""When a sidecar with a write token may pass on other nodes' facts, as it must to refill a central that was lost."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache

from hardwon.context import Context
from hardwon.db import meta
from hardwon.db.session import Session, Transaction
from hardwon.db.tables.fleet import peers
from hardwon.ids import new_id

AFTER_A_RESTORE = timedelta(days=1)

_COPY, _WINDOW = "copy", "refill"


def note_copy(tx: Transaction) -> None:
    """In a backup, under the whole store."""
    meta.put(tx, _COPY, new_id())


def open_if_restored(context: Context) -> None:
    """The time runs from the tenant's first sync with a restored store."""
    with context.read() as session:
        copy = meta.get(Session(session.connection, meta.WHOLE_STORE), _COPY)
        if copy is None or (meta.get(session, _WINDOW) or {}).get("copy") == copy:
            return
    with context.write() as tx:
        meta.put(tx, _WINDOW, {"copy": copy, "until": (tx.now + AFTER_A_RESTORE).isoformat()})


def may_relay(context: Context, tx: Transaction) -> Callable[[str], bool]:
    """A node that has never synced here cannot speak for itself, and naming one gains no more than enrolling it."""

    @cache
    def allowed(node: str) -> bool:
        if node != context.db.node and tx.get(peers, node=node) is None:
            return True
        window = meta.get(tx, _WINDOW)
        return window is not None and tx.now <= datetime.fromisoformat(window["until"])

    return allowed
