"""hardwon: a self-learning knowledge store for AI agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hardwon.errors import Conflict, HardwonError, InvalidInput, MissingExtra, NotFound, StorageError

if TYPE_CHECKING:
    from hardwon.store import Store
    from hardwon.traces.model import Message, Step, Trace
    from hardwon.traces.reading import read_traces

__version__ = "0.1.0"

__all__ = [
    "Conflict",
    "HardwonError",
    "InvalidInput",
    "Message",
    "MissingExtra",
    "NotFound",
    "Step",
    "StorageError",
    "Store",
    "Trace",
    "read_traces",
]

# Loaded on first use, so that importing hardwon costs a hook or a command next to nothing.
_HOMES = {
    "store": ["Store"],
    "traces.model": ["Message", "Step", "Trace"],
    "traces.reading": ["read_traces"],
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"hardwon.{module}"), name)
    raise AttributeError(f"module 'hardwon' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
