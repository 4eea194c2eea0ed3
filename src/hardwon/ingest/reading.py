"""Reads runs from files, folders, streams and Python values, one run at a time."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, cast

from hardwon.errors import InvalidInput
from hardwon.ingest import sources
from hardwon.ingest.assembly import EMPTY, Assembly, Problem
from hardwon.ingest.conversation import quoted
from hardwon.ingest.failure import overruled
from hardwon.ingest.fields import FieldNames, with_id
from hardwon.ingest.json_stream import TOO_DEEP, Broken, EndOfArray, JsonStream, Parsed, Piece
from hardwon.ingest.registry import formats
from hardwon.privacy.redaction import redact
from hardwon.traces.model import Step, Trace
from hardwon.traces.values import clean, json_safe, too_deep

logger = logging.getLogger(__name__)

TraceSource = str | os.PathLike[str] | IO[bytes] | Mapping[str, Any] | Trace | Iterable[Any]


@dataclass(frozen=True)
class Skipped:
    """A record or a file that could not be read."""

    where: str
    reason: str

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}"


def read_traces(
    source: TraceSource,
    *,
    messages_field: str | None = None,
    outcome_field: str | None = None,
    task_field: str | None = None,
    id_field: str | None = None,
    format: str | None = None,
    on_skip: Callable[[Skipped], None] | None = None,
    on_progress: Callable[[int], None] | None = None,
    detect_failure: Callable[[Step], bool | None] | None = None,
) -> Iterator[Trace]:
    """The runs in a file, a folder, "-" (standard input), a binary stream, a record, or a list of records or messages.

    The format is recognised from the content. The `_field` options are dotted paths to the parts of a record that wraps
    its messages. A bad record raises `InvalidInput`, unless `on_skip` takes it, and then the rest is read.
    `on_progress` is given each further number of bytes read. `detect_failure` sees every step with the built-in
    verdict, and returns True or False to overrule it, or None. Nothing is redacted here; the store does that.
    """
    if format is not None and format not in formats():
        raise InvalidInput(f"{quoted(format)} is not a format. Choose one of {', '.join(formats())}.")
    reading = _Reading(FieldNames(messages_field, outcome_field, task_field, id_field), format, on_skip, on_progress)
    traces = map(with_id, reading.source(source))
    if detect_failure is None:
        return traces
    return (replace(trace, steps=tuple(overruled(step, detect_failure) for step in trace.steps)) for trace in traces)


@dataclass(frozen=True)
class _Reading:
    names: FieldNames
    format: str | None
    on_skip: Callable[[Skipped], None] | None
    on_progress: sources.Progress | None

    def source(self, source: TraceSource) -> Iterator[Trace]:
        if isinstance(source, str) and source == "-":
            yield from self._stream("standard input", sys.stdin.buffer)
        elif isinstance(source, str | os.PathLike):
            yield from self._path(os.fspath(source))
        elif hasattr(source, "read"):
            name = getattr(source, "name", None)
            yield from self._stream(name if isinstance(name, str) else "the stream", cast("IO[bytes]", source))
        elif isinstance(source, Mapping | Trace) or hasattr(source, "model_dump"):
            yield from self._values([source])
        elif isinstance(source, Iterable) and not isinstance(source, bytes | bytearray):
            yield from self._values(source)
        else:
            raise InvalidInput(
                f"Runs cannot be read from {type(source).__name__}. Pass a path, a binary file, a dict or a list."
            )

    def _path(self, name: str) -> Iterator[Trace]:
        if not name or "\0" in name or name.lstrip().startswith(('{"', "[{", "{\n", "[\n")):
            raise InvalidInput("A text source is a path, and this is none. Parse JSON text with json.loads first.")
        path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises on a file named like ~draft)
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
            yield from self._runs(name, "line", JsonStream(sources.text_of_file(path, self.on_progress)))
            return
        empty = True
        for file in sources.files_in(path, lambda error: self._skip(str(error.filename), str(error.strerror))):
            empty = False
            pieces = JsonStream(sources.text_of_file(file, self.on_progress))
            yield from self._runs(str(file), "line", pieces, one_of_many=True)
        if empty:
            raise InvalidInput(f"{name}: the folder holds no files")

    def _stream(self, name: str, stream: IO[bytes]) -> Iterator[Trace]:
        return self._runs(name, "line", JsonStream(sources.text_of_stream(stream, self.on_progress)))

    def _values(self, values: Iterable[Any]) -> Iterator[Trace]:
        return self._runs("", "record", _pieces(values))

    def _runs(self, name: str, unit: str, pieces: Iterable[Piece], *, one_of_many: bool = False) -> Iterator[Trace]:
        for item in Assembly(self.names, self.format).read(pieces):
            if isinstance(item, Trace):
                yield item
            elif name or item is not EMPTY:  # an empty list of runs is no mistake
                self._report(item, name, unit, one_of_many)

    def _report(self, problem: Problem, name: str, unit: str, one_of_many: bool) -> None:
        parts = [redact(clean(name)), f"{unit} {problem.position}" if problem.position else ""]
        where = ", ".join(filter(None, parts)) or "the records"
        if problem.half_written:
            logger.warning("%s: the last line is half written, and is left for the next reading", where)
        elif problem.partial and self.on_skip is None:
            logger.warning("%s", Skipped(where, problem.reason))
        elif problem.fatal and not one_of_many:
            raise InvalidInput(str(Skipped(where, problem.reason)) if any(parts) else problem.reason)
        else:
            self._skip(where, problem.reason)

    def _skip(self, where: str, reason: str) -> None:
        if self.on_skip is None:
            raise InvalidInput(str(Skipped(where, reason)))
        self.on_skip(Skipped(where, reason))


def _pieces(values: Iterable[Any]) -> Iterator[Piece]:
    for number, value in enumerate(values, 1):
        if too_deep(value):
            yield Broken(number, TOO_DEEP, in_array=True)
        else:
            yield Parsed(number, value if isinstance(value, Trace) else json_safe(value), in_array=True)
    yield EndOfArray()
