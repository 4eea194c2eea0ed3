"""The SQL of what conversations carry from one turn to the next."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from hardwon.db.session import TENANT, Session, Transaction
from hardwon.db.tables.runs import dialogues


def first_of(session: Session, keys: Iterable[str], now: datetime) -> Mapping[Any, Any] | None:
    rows = (session.get(dialogues, key=key) for key in keys)
    return next((row for row in rows if row and row["expires_at"] > now), None)


def put(session: Session, *rows: Mapping[str, Any]) -> None:
    session.upsert(dialogues, *rows)


def claim(session: Session, key: str, run: str, until: datetime) -> bool:
    """True for the first caller with this key."""
    return session.insert_if_new(dialogues, {"key": key, "run": run, "expires_at": until, "objected": [], "shown": {}})


def forget_prompts(tx: Transaction) -> None:
    """They are copies of cards' words, which must not outlive what the cards were learned from."""
    tx.update(dialogues, {"shown": {}})


def delete_expired(tx: Transaction) -> None:
    tx.run(dialogues.delete().where(dialogues.c.tenant == TENANT, dialogues.c.expires_at <= tx.now))
