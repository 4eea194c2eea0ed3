"""Puts a driver's error into a user's words: the cause, and the way out."""

import os
import shutil
import sqlite3
from pathlib import Path

from hardwon.errors import StorageError

_RESTORE = "Restore it from a backup, and keep the damaged one until you have."

_NEARLY_FULL_BYTES = 64 * 1024  # SQLite's shared-memory file grows by 32 KiB
_FREE_SPACE = "Free some space and try again; what was stored is safe."
_TRY_AGAIN = "Check that the server is running and reachable, then try again; the store reconnects by itself."

_BY_SQLSTATE = {
    "25006": "the database is read-only ({said}). Connect to the primary, as a role that may write.",
    "25P03": "the server ended a transaction that had stalled ({said}). Try again.",
    "42501": "the role lacks a privilege ({said}). Grant it, or connect as the owner of hardwon's tables.",
    "42P01": "a table of the store is missing ({said}). Check the search_path, or restore the store from a backup.",
    "42P07": "another program has a table that hardwon needs ({said}). Give hardwon a database or schema of its own.",
    "53100": f"the server's disk is full ({{said}}). {_FREE_SPACE}",
    "55P03": "another writer has held the lock for too long ({said}). Find it in pg_stat_activity, or try again.",
    "57P01": f"the server ended the connection ({{said}}). {_TRY_AGAIN}",
    "57P02": f"the server ended the connection ({{said}}). {_TRY_AGAIN}",
    "XX001": f"the database is damaged ({{said}}). {_RESTORE}",
    "XX002": "an index is damaged ({said}). Run REINDEX on the database.",
}


class Garbled(StorageError):
    """SQLite keeps no checksums, so damage inside a long value shows only when the value is parsed."""

    def __str__(self) -> str:
        return f"a stored value is damaged. {_RESTORE}"


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


def of_sqlite(path: Path, error: BaseException) -> str:
    # Never open the file to find out more: closing it would drop the locks that SQLite holds on it in this process.
    said, code = _first_line(error), getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_NOTADB:
        return "the file is not a database, or its start is damaged. Name another file, or restore it from a backup."
    if code == sqlite3.SQLITE_CORRUPT or said.startswith("Could not decode to UTF-8"):  # which quotes the user's text
        return f"the file is damaged or cut short. {_RESTORE}"
    if code == sqlite3.SQLITE_BUSY or isinstance(error, TimeoutError):
        return "another writer has held the lock for too long. Look for a stalled process that has the store open."
    if code == sqlite3.SQLITE_FULL:
        return f"the disk is full. {_FREE_SPACE}"
    if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR) or isinstance(error, OSError):
        return _obstacle(path) or (
            f"the system refused to read or write it ({said}). "
            "Check the disk, its quota and the limits on file size and open files, then try again."
        )
    return f"{said}."


def _obstacle(path: Path) -> str:
    path = Path(os.path.realpath(path))
    folder = path.parent
    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises where access is denied)
        return f"the folder {folder} does not exist, or is closed to this user. Create it, or name another path."
    if os.path.isdir(path):  # noqa: PTH112
        return f"it is a folder. Name a file, such as {path / 'hardwon.db'}."
    parts = [path, *(Path(f"{path}{suffix}") for suffix in ("-wal", "-shm", ".lock")), folder]
    if barred := [str(part) for part in parts if os.access(part, os.F_OK) and not os.access(part, os.R_OK | os.W_OK)]:
        return f"the store is read-only. Give this user write access to {', '.join(barred)}, or work on a copy."
    return f"the disk is full. {_FREE_SPACE}" if shutil.disk_usage(folder).free < _NEARLY_FULL_BYTES else ""


def of_postgres(error: BaseException, *, is_connection: bool) -> str:
    said, state = _first_line(error), getattr(error, "sqlstate", None)
    if state in _BY_SQLSTATE:
        return _BY_SQLSTATE[state].format(said=said)
    if state or not is_connection:
        return f"{said}."
    # libpq gives no code for a refused login. The server's own words follow its account of the attempt.
    _, refused, reason = said.partition("FATAL:")
    if refused and not reason.strip().startswith("the database system"):
        return f"the server refused the connection ({reason.strip()}). Check the URL's user, password and database."
    return f"there is no connection to the server ({reason.strip() or said}). {_TRY_AGAIN}"
