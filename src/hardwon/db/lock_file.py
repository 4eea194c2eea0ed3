"""A lock that processes share through a file. The system lets go of it when its holder dies."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.0001, 0.002

if sys.platform == "win32":
    from filelock import FileLock

    @contextmanager
    def locked(path: str, seconds: float) -> Iterator[None]:
        with FileLock(path).acquire(seconds, poll_interval=_LONGEST_PAUSE_SECONDS):
            yield

else:
    import fcntl

    _open: set[int] = set()

    @contextmanager
    def locked(path: str, seconds: float) -> Iterator[None]:
        """The `flock` that filelock takes, without its bookkeeping, which cost more than a recall's whole record."""
        file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            _open.add(file)
            _acquire(file, time.monotonic() + seconds)
            yield
        finally:
            _open.discard(file)
            fcntl.flock(file, fcntl.LOCK_UN)  # closing would not do, while a starting subprocess has a copy
            os.close(file)

    def _acquire(file: int, deadline: float) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise TimeoutError from None
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _after_fork() -> None:
        """While a child has the file open, the lock would outlive a parent that died."""
        with open(os.devnull, "rb") as nothing:  # noqa: PTH123
            for file in _open:
                os.dup2(nothing.fileno(), file, inheritable=False)
        _open.clear()

    os.register_at_fork(after_in_child=_after_fork)
