"""Small named facts about a tenant, or about the whole store."""

from typing import Any

from hardwon.db.session import Session
from hardwon.db.tables.core import meta

WHOLE_STORE = ""


def get(session: Session, key: str) -> Any:
    row = session.get(meta, key=key)
    return None if row is None else row["value"]


def put(session: Session, key: str, value: Any) -> None:
    session.upsert(meta, {"key": key, "value": value})


def drop(session: Session, key: str) -> None:
    session.delete(meta, key=key)
