"""Imports that are put off until they are needed."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from hardwon.db import exits, forks


@contextmanager
def importing() -> Iterator[None]:
    """For a slow import that any thread may be the first to need. Keep it off paths that run often.

    A fork waits, since its child would inherit the lock of a module that is half imported. The exit waits too.
    So does the garbage collector: an import makes tens of thousands of objects that stay, and it would go through them
    again and again.
    """
    with exits.held_off(), forks.held_off():
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_collecting:
                _count_as_old()
                gc.enable()


def _count_as_old() -> None:
    """Moves every object to the collector's oldest generation, without the two passes that would get it there."""
    if not gc.get_freeze_count():  # else it would undo the host's own freeze
        gc.freeze()
        gc.unfreeze()


class Module:
    """Stands for a module, which is imported when one of its names is first used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        with importing():
            found = getattr(import_module(self._name), attribute)
        setattr(self, attribute, found)
        return found
