"""The mode that is kept in the store itself, for every process that opens it without the setting."""

from hardwon.db import meta
from hardwon.db.database import Database
from hardwon.tuning import Tuning

_KEY = "mode"


def kept(database: Database) -> str | None:
    with database.read(meta.WHOLE_STORE) as session:
        mode: str | None = meta.get(session, _KEY)
    return mode


def keep(database: Database, mode: str) -> None:
    """For every tenant."""
    with database.append(meta.WHOLE_STORE, durable=True) as session:
        meta.put(session, _KEY, mode)


def applied(settings: Tuning, database: Database) -> Tuning:
    """A mode that the process was given outranks the store's."""
    mode = None if settings.was_given("mode") else kept(database)
    return settings.but(mode=mode) if mode else settings
