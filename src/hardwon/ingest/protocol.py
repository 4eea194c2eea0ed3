"""What a format's reader is. A module satisfies these protocols as well as an object does.

A record is one JSON object of a source: a line of JSON Lines, an item of a top-level array, or a whole document.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from hardwon.traces.model import Trace


@dataclass(frozen=True)
class Unread:
    """A part of the input that a reader left out, while it read the rest. The user is told."""

    reason: str
    whole_run: bool = False
    """A whole run is lost, which makes it a bad record. Otherwise the run was read without that part."""


@runtime_checkable
class RecordFormat(Protocol):
    """A format in which one record holds a whole run, or several."""

    def recognises(self, record: dict[str, Any]) -> bool:
        """Every record of every source is offered, so this must be cheap, and sure."""

    def read(self, record: dict[str, Any]) -> Iterable[Trace | Unread]:
        """Raises `InvalidInput` for a record that cannot be read."""


class Gatherer(Protocol):
    """Collects the records of one source, in their order."""

    def claims(self, record: dict[str, Any]) -> bool:
        """Whether a record that no format recognises is this format's too, such as its bookkeeping."""

    def add(self, record: dict[str, Any]) -> None:
        """Raises `InvalidInput` for a record that cannot be read."""

    def runs(self) -> Iterable[Trace | Unread]:
        """Called once, at the source's end. Raises `InvalidInput` if the source holds nothing of use."""


@runtime_checkable
class LogFormat(Protocol):
    """A format that spreads a run over many records."""

    def recognises(self, record: dict[str, Any]) -> bool: ...

    @property
    def Reader(self) -> Callable[[], Gatherer]:
        """Called once for each source that holds a record of this format."""


TraceFormat = RecordFormat | LogFormat
