"""Makes the interpreter's exit wait for a model's native code.

At exit, Python ends a daemon thread where it stands. If that is inside C++ or Rust, the process aborts. So the exit
first lets such a call return, and holds back the next.
"""

import atexit
import os
from contextlib import AbstractContextManager

from hardwon.db.gate import Gate

PATIENCE_SECONDS = 5.0

_gate = Gate()


def held_off() -> AbstractContextManager[None]:
    """The interpreter does not exit during the block, unless it lasts longer than PATIENCE_SECONDS."""
    return _gate


class _Last:
    """Acts when `atexit` lets go of it, after every handler: one of the user's may still need the model."""

    is_exiting = False  # multiprocessing clears a child's handlers without running them

    def note_exit(self) -> None:
        self.is_exiting = True

    def __del__(self) -> None:
        if self.is_exiting:
            _gate.shut(PATIENCE_SECONDS)


def _in_child() -> None:
    global _gate
    _gate = Gate()


atexit.register(_Last().note_exit)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)
