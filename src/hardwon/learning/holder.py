"""Names the process that holds a lease, and tells whether it is gone."""

import os
import socket

from hardwon.ids import new_id

_abandoned: set[str] = set()


def new_lease() -> str:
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
