"""Which format a database has, and the way to the latest."""

import os
import threading
from pathlib import Path

from sqlalchemy import Connection, inspect

from hardwon.errors import StorageError

VERSION_TABLE = "hardwon_version"
MIGRATIONS = Path(__file__).parent / "migrations"
VERSIONS = sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
LATEST = VERSIONS[-1]

_alembic_lock = threading.Lock()  # Alembic keeps the running migration in module globals


def version(connection: Connection, name: str) -> str:
    """The database's format, or "" for an empty one."""
    tables = inspect(connection).get_table_names()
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

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with _alembic_lock:
        command.upgrade(config, to)


def _after_fork() -> None:
    global _alembic_lock
    _alembic_lock = threading.Lock()  # the thread that held it does not exist in the child


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
