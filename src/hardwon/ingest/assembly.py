"""Recognises each record's format, and gathers the records of one source into runs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ingest import dialects
from hardwon.ingest.conversation import Conversation, TooLarge, quoted
from hardwon.ingest.failure import judged
from hardwon.ingest.fields import FieldNames, at_path, field_list, with_named_fields
from hardwon.ingest.formats import plain
from hardwon.ingest.json_stream import TOO_DEEP, Broken, EndOfArray, Parsed, Piece
from hardwon.ingest.protocol import Gatherer, LogFormat, TraceFormat, Unread
from hardwon.ingest.registry import formats
from hardwon.ingest.scores import outcome_of_score
from hardwon.ingest.unknown import UnknownFormat, field_with_calls
from hardwon.traces.model import Trace
from hardwon.traces.values import dicts_in, too_deep

_GIVE_UP_AFTER = 1000
_PAGES = ("data", "spans", "traces", "runs", "observations")  # where an API's answer keeps its records


@dataclass(frozen=True)
class Problem:
    position: int | None
    reason: str
    half_written: bool = False
    fatal: bool = False
    """Nothing in the source could be read."""
    partial: bool = False
    """A run was read without some part."""


EMPTY = Problem(None, "it is empty, and so holds no run", fatal=True)


class Assembly:
    def __init__(self, names: FieldNames, format: str | None) -> None:
        self._names = names
        self._format = format
        offered = [formats()[format]] if format else formats().values()
        self._formats = {id(one): one for one in offered}  # a format may have several names
        self._gatherers: dict[int, Gatherer] = {}
        self._with_calls: set[int] = set()
        self._bare: Conversation | None = None
        self._bare_position: int | None = None
        self._array_is_broken = False
        self._recognised = False

    def read(self, pieces: Iterable[Piece]) -> Iterator[Trace | Problem]:
        """Problems wait for the first record in a known format: without one, they are all the same problem."""
        held: list[Problem] = []
        for item in self._items(pieces):
            if self._recognised:
                yield from held
                held.clear()
                yield replace(item, steps=tuple(map(judged, item.steps))) if isinstance(item, Trace) else item
            elif isinstance(item, Problem):
                held.append(item)
                if len(held) >= _GIVE_UP_AFTER:
                    break
        yield from held if self._recognised else [_nothing_known(held)]

    def _items(self, pieces: Iterable[Piece]) -> Iterator[Trace | Problem]:
        try:
            for piece in pieces:
                yield from self._take(piece)
        except TooLarge as error:
            yield Problem(None, str(error))
            return
        except InvalidInput as error:  # the rest cannot be read, but a transcript's beginning is still of use
            self._bare = None
            yield Problem(None, str(error))
        yield from self._end_conversation()
        for key, gatherer in self._gatherers.items():
            try:
                items = list(gatherer.runs())
                if not items and key in self._with_calls:  # a log that looks like one that we know, and is another
                    raise UnknownFormat("its records hold tool calls, but make no run")
                yield from (_reported(item, None) for item in _by_named_score(items, self._names.outcome))
            except InvalidInput as error:
                yield Problem(None, str(error), fatal=True)

    def _take(self, piece: Piece) -> Iterator[Trace | Problem]:
        if isinstance(piece, EndOfArray):
            yield from self._end_conversation()
            return
        if isinstance(piece, Parsed):
            try:
                if too_deep(piece.value):
                    raise InvalidInput(TOO_DEEP)
                self._bare_position = self._bare_position if self._bare else piece.position
                for item in self._read(piece.value):
                    yield _reported(item, piece.position)
            except InvalidInput as error:
                if isinstance(error, TooLarge) and (self._gatherers or self._bare):
                    raise
                self._array_is_broken |= isinstance(error, UnknownFormat)
                piece = Broken(piece.position, str(error), piece.in_array)
        if isinstance(piece, Broken):
            # An array of messages is one run, and a run with a hole in it teaches the wrong lesson.
            self._array_is_broken |= piece.in_array
            yield Problem(piece.position, piece.reason, piece.half_written)

    def _read(self, value: Any) -> Iterator[Trace | Unread]:
        if isinstance(value, Trace):
            self._recognised = True
            yield value
        elif isinstance(value, list) and value and dialects.is_message(value[0]):
            self._recognised = True
            yield from plain.read({"messages": value}, chosen=bool(self._format))
        elif isinstance(value, dict) and (format := self._format_of(value)):
            self._recognised = True
            yield from self._read_record(format, value)
        elif id(plain) in self._formats and dialects.is_message(value):
            self._recognised = True
            self._bare = self._bare or Conversation()
            dialects.read_message(value, self._bare)
        else:
            for record in self._page_in(value):
                yield from self._read(record)

    def _read_record(self, format: TraceFormat, record: dict[str, Any]) -> Iterator[Trace | Unread]:
        if format is plain:
            yield from plain.read(record, self._names, chosen=bool(self._format))
        elif isinstance(format, LogFormat):
            if id(format) not in self._gatherers:
                self._gatherers[id(format)] = format.Reader()
            self._gatherers[id(format)].add(record)
            if id(format) not in self._with_calls and field_with_calls(record):
                self._with_calls.add(id(format))
        else:
            items = list(format.read(record))
            if items and isinstance(items[0], Trace):  # the others are its subagents
                items[0] = with_named_fields(items[0], record, self._names)
            yield from items

    def _format_of(self, record: dict[str, Any]) -> TraceFormat | None:
        if self._names.messages:
            at_path(record, self._names.messages)
            return plain
        known = next((format for format in self._formats.values() if format.recognises(record)), None)
        claimants = (self._formats[key] for key, gatherer in self._gatherers.items() if gatherer.claims(record))
        return known or next(claimants, None)

    def _page_in(self, value: Any) -> list[Any]:
        """The records that a list, or one page of an API's answer, holds. Anything else is in no known format."""
        for page in [value.get(name) for name in _PAGES] if isinstance(value, dict) else [value]:
            if isinstance(page, list) and any(map(self._format_of, dicts_in(page[:1]))):
                return page
        if not isinstance(value, dict):
            raise InvalidInput("unknown format: the record is not an object")
        if self._format:
            raise InvalidInput(f"the record is not in the {self._format} format; leave the format out to detect it")
        raise InvalidInput(f"unknown format: {plain.advice(value)}")

    def _end_conversation(self) -> Iterator[Trace | Problem]:
        if self._bare and not self._array_is_broken:
            try:
                yield plain.finished(self._bare, chosen=bool(self._format))
                yield from (_reported(item, self._bare_position) for item in self._bare.unread())
            except InvalidInput as error:
                yield Problem(self._bare_position, str(error))
        self._bare, self._array_is_broken = None, False


def _by_named_score(items: list[Trace | Unread], field: str | None) -> Iterator[Trace | Unread]:
    """The user's choice among the scores of an export. Most runs lack any one score, but not all of them."""
    if field is None:
        yield from items
        return
    name = field.removeprefix("scores.")
    known = {key: None for item in items if isinstance(item, Trace) for key in item.metadata.get("scores", ())}
    if known and name not in known:
        raise InvalidInput(f"no run has a score named {quoted(name)}; the scores are {field_list(known)}")
    for item in items:
        if known and isinstance(item, Trace):
            item = replace(item, outcome=outcome_of_score(item.metadata.get("scores", {}).get(name)))
        yield item


def _reported(item: Trace | Unread, position: int | None) -> Trace | Problem:
    return Problem(position, item.reason, partial=not item.whole_run) if isinstance(item, Unread) else item


def _nothing_known(problems: list[Problem]) -> Problem:
    if not problems:
        return EMPTY
    first = problems[0]
    is_syntax = first.reason.startswith("not valid JSON")
    reason = f"unknown format: {first.reason}; runs are read from JSON or JSON Lines" if is_syntax else first.reason
    return Problem(first.position, reason, fatal=True)
