"""Makes the interpreter's exit wait until the store's threads are out of native code.

At exit, Python ends a daemon thread where it stands. If that is inside C++ or Rust, the process aborts: in the model,
but also in pydantic, which nearly all of our work uses. So such work holds the exit off, and stops for good where it
next turns to the database or the network.
"""

import atexit
import os
from contextlib import AbstractContextManager

from hardwon.db import waits
from hardwon.db.gate import Gate

PATIENCE_SECONDS = 5.0
_STUCK_SECONDS = 1.0

_gate = Gate()


def held_off() -> AbstractContextManager[None]:
    """The interpreter does not exit during the block, unless it lasts longer than PATIENCE_SECONDS."""
    return _gate


def allowed() -> AbstractContextManager[None]:
    """For a wait within `held_off`, which the exit need not sit out."""
    return _gate.outside()


def give_way() -> None:
    """Within `held_off`, this never returns once the exit waits."""
    _gate.give_way()


class _Last:
    """Acts when `atexit` lets go of it, after every handler: one of the user's may still need the model."""

    is_exiting = False  # multiprocessing clears a child's handlers without running them

    def note_exit(self) -> None:
        self.is_exiting = True

    def __del__(self) -> None:
        if self.is_exiting:
            _gate.shut(PATIENCE_SECONDS, but_for=lambda: waits.longer_than(_STUCK_SECONDS))
            waits.give_up()


def _in_child() -> None:
    global _gate
    _gate = Gate()


atexit.register(_Last().note_exit)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)
