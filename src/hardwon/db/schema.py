"""Which format a database has, and the way to the latest."""

import logging
import os
import threading
from pathlib import Path

from sqlalchemy import Connection, inspect

from hardwon.errors import StorageError

log = logging.getLogger("hardwon")

VERSION_TABLE = "hardwon_version"
MIGRATIONS = Path(__file__).parent / "migrations"
VERSIONS = sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
LATEST = VERSIONS[-1]

_alembic_lock = threading.Lock()  # Alembic keeps the running migration in module globals


def home(connection: Connection) -> str | None:
    """On PostgreSQL, the first schema of the search_path. A later one may hold pgvector, and someone else's store."""
    return connection.dialect.default_schema_name if connection.dialect.name == "postgresql" else None


def version(connection: Connection, name: str) -> str:
    """The database's format, or "" for an empty one."""
    tables = inspect(connection).get_table_names(home(connection))
    if VERSION_TABLE not in tables:
        if tables and connection.dialect.name == "sqlite":  # a PostgreSQL database is often shared on purpose
            raise StorageError(
                f"{name} is another program's database: it has tables, such as {tables[0]!r}, and no hardwon store. "
                "Name another file."
            )
        return ""
    found = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar() or ""
    if found and found not in VERSIONS:
        raise StorageError(
            f"{name} has format {found}, written by a newer hardwon; this one reads up to {LATEST}. Upgrade hardwon."
        )
    return found


def upgrade(connection: Connection, to: str = "head") -> None:
    """Runs the migrations that are due, inside the caller's transaction."""
    from alembic import command  # slow to import, and seldom needed
    from alembic.config import Config

    inspector = inspect(connection)
    if inspector.has_table(VERSION_TABLE) and not inspector.has_table(VERSION_TABLE, home(connection)):
        log.warning(
            "Making a new store in the schema %s. To open the one further along the search_path, put its schema first.",
            home(connection),
        )
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with _alembic_lock:
        command.upgrade(config, to)


def _after_fork() -> None:
    global _alembic_lock
    _alembic_lock = threading.Lock()  # the thread that held it does not exist in the child


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
