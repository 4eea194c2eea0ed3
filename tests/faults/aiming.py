"""Chooses the moment of a `kill -9`. The child counts its SQL and calls for the kill, which its parent delivers."""

import multiprocessing
import signal
import threading
import time
from typing import NamedTuple

from sqlalchemy import Engine, event

from tests.faults.support import Child

PLACES = ("outside a transaction", "inside a transaction", "during a commit", "just after a commit")
OUTSIDE, INSIDE, COMMITTING, COMMITTED = range(4)

_WRITES = ("INSERT", "UPDATE", "DELETE", "CREATE", "ALTER", "DROP")


class Aim(NamedTuple):
    at: int
    """INSIDE stops the child after its nth write, and COMMITTED after its nth commit, before it can acknowledge.
    With COMMITTING it runs on into its nth commit, and with OUTSIDE for `delay` past its nth write."""
    nth: int
    delay: float = 0
    thread: str = "MainThread"


def aims(chance, count, *, writes, commits, threads=("MainThread",)):
    """Half stop in mid-transaction, spread evenly over the first `writes`. The rest take the other moments in turn."""
    turns = (INSIDE, COMMITTED, INSIDE, COMMITTING, INSIDE, OUTSIDE)
    for n in range(count):
        at = turns[n % len(turns)]
        span = commits if at in (COMMITTED, COMMITTING) else writes
        delay = chance.uniform(0, 0.02) if at == OUTSIDE else 0
        yield Aim(at, 1 + int(span * (n + chance.random()) / count), delay, threads[n // 2 % len(threads)])


def strike(target, aim, *arguments, hear=None):
    """Kills `target(pipe, *arguments)` as aimed, and returns where the aimed thread really was."""
    place = multiprocessing.RawValue("i", OUTSIDE)
    with Child(_aimed, aim, place, target, arguments) as child:
        while message := child.hear():
            if message == ("now",):
                time.sleep(aim.delay)
                child.kill()
            else:
                hear(message)
    assert child.process.exitcode == -signal.SIGKILL
    return PLACES[place.value]


def _aimed(pipe, aim, place, target, arguments):
    sights = _Sights(pipe, aim, place)
    event.listen(Engine, "before_cursor_execute", sights.before, named=True)
    event.listen(Engine, "after_cursor_execute", sights.after, named=True)
    target(pipe, *arguments)
    pipe.send(("now",))  # the work was shorter than the aim
    signal.pause()


class _Sights:
    def __init__(self, pipe, aim, place):
        self._pipe, self._aim, self._place = pipe, aim, place
        self._has_begun, self._seen = False, 0

    def before(self, statement, **_):
        if self._is_watched() and statement == "COMMIT":
            self._place.value = COMMITTING
            self._count(COMMITTING)

    def after(self, statement, **_):
        if not self._is_watched():
            return
        if statement.startswith("BEGIN"):
            self._has_begun = True
        elif statement == "COMMIT":
            self._has_begun, self._place.value = False, COMMITTED
            self._count(COMMITTED)
            self._place.value = OUTSIDE
        elif self._has_begun and statement.lstrip().startswith(_WRITES):
            self._place.value = INSIDE
            self._count(INSIDE, OUTSIDE)

    def _is_watched(self):
        return threading.current_thread().name == self._aim.thread

    def _count(self, *moments):
        if self._aim.at in moments:
            self._seen += 1
            if self._seen == self._aim.nth:
                self._pipe.send(("now",))
                if self._aim.at in (INSIDE, COMMITTED):
                    threading.Event().wait()
