"""Hands a hook's event to a resident process that has the store open, and starts one if need be.

Every prompt waits for this module, so it imports next to nothing.
"""

import hashlib
import json
import os
import socket
import stat
import sys
from pathlib import Path

READY = b"+"
IDLE_VARIABLE, IDLE_SECONDS = "HARDWON_HOOK_IDLE_SECONDS", "1800"
SESSION_VARIABLES = ("CI", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ATTENDED")
REFUSED_INPUT = "<tool_use_error>"

_SETTINGS = ("HARDWON_", "PG", "HF_", "PYTHONPATH")
_SECONDS_TO_ANSWER, _SECONDS_TO_START = 3, 10


def is_hook(arguments: list[str]) -> bool:
    """Whether a command line is the one that `hook-settings` writes."""
    return [argument.partition("=")[0] for argument in arguments] == ["--db", "--tenant", "hook"]


def relay(arguments: list[str], event: bytes) -> bool:
    """False if the caller has to answer the event itself."""
    if b'"PostToolBatch"' in event and REFUSED_INPUT.encode() not in event and _is_named(event, "PostToolBatch"):
        return True
    db, tenant = (argument.partition("=")[2] for argument in arguments[:2])
    db = db if "://" in db else str(Path(db).expanduser().absolute())
    try:
        if os.name != "posix" or os.environ.get(IDLE_VARIABLE) == "0" or not ("://" in db or Path(db).exists()):
            return False
        with _connection(db, tenant) as connection:
            session = {name: os.environ[name] for name in SESSION_VARIABLES if name in os.environ}
            connection.sendall(json.dumps([str(Path.cwd()), session]).encode() + b"\n" + event)
            connection.shutdown(socket.SHUT_WR)
            answer, complaints = json.loads(connection.makefile("rb").read())
    except (OSError, ValueError):
        return False
    sys.stdout.write(answer)
    sys.stderr.write(complaints)
    return True


def _is_named(event: bytes, name: str) -> bool:
    try:
        return bool(json.loads(event)["hook_event_name"] == name)
    except (ValueError, LookupError, TypeError, RecursionError):
        return False


def _connection(db: str, tenant: str) -> socket.socket:
    address = _address(db, tenant)
    try:
        return _greeted(_connected(address), _SECONDS_TO_ANSWER)
    except OSError:  # there is none, or it is dead, stuck, or left over from before an upgrade
        return _greeted(_started(address, db, tenant), _SECONDS_TO_START)


def _address(db: str, tenant: str) -> str:
    """Each installation, store, tenant and set of settings has a process of its own."""
    settings = sorted(item for item in os.environ.items() if item[0].startswith(_SETTINGS) or "_API_KEY" in item[0])
    name = hashlib.sha256(ascii((sys.executable, __file__, db, tenant, settings)).encode()).hexdigest()[:20]
    return str(_private_folder() / name)


def _private_folder() -> Path:
    base = os.environ.get("XDG_RUNTIME_DIR") or os.environ.get("TMPDIR") or "/tmp"
    folder = Path(base, f"hardwon-{os.getuid()}").absolute()
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError(f"{folder} is not this user's alone")
    return folder


def _connected(address: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(_SECONDS_TO_ANSWER)
    if error := connection.connect_ex(address):
        connection.close()
        raise OSError(error, os.strerror(error))
    return connection


def _greeted(connection: socket.socket, seconds: int) -> socket.socket:
    connection.settimeout(seconds)
    if connection.recv(1) != READY:
        raise ConnectionResetError
    connection.settimeout(None)  # learning takes its time, and Claude Code has a limit of its own
    return connection


def _started(address: str, db: str, tenant: str) -> socket.socket:
    """The socket is made here, so nobody has to wait for it. Of two that start at once, the later keeps the address."""
    import subprocess

    own = f"{address}.{os.getpid()}"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(own)
        listener.listen()
        connection = _connected(own)
        identity = [str(listener.fileno()), str(Path(own).stat().st_ino)]
        Path(own).replace(address)
        line = [sys.executable, "-P", "-m", "hardwon.integrations.hook_resident", *identity, address, db, tenant]
        nowhere = subprocess.DEVNULL
        subprocess.Popen(
            line, stdin=nowhere, stdout=nowhere, stderr=nowhere, pass_fds=[listener.fileno()], start_new_session=True
        )
    return connection
