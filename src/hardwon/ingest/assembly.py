"""Recognises each record's format, and gathers the records of one source into runs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ingest.conversation import Conversation, TooLarge
from hardwon.ingest.fields import FieldNames, at_path, with_named_fields
from hardwon.ingest.formats import plain
from hardwon.ingest.json_stream import TOO_DEEP, Broken, EndOfArray, Event, Record
from hardwon.ingest.protocol import Gatherer, LogFormat, TraceFormat, Unread
from hardwon.ingest.registry import formats
from hardwon.traces.model import Trace
from hardwon.traces.values import too_deep

_GIVE_UP_AFTER = 1000


@dataclass(frozen=True)
class Problem:
    position: int | None
    reason: str
    half_written: bool = False
    fatal: bool = False
    """Nothing in the source could be read."""
    partial: bool = False
    """Only a part of a run, or one run of many in the same records, was left out."""


EMPTY = Problem(None, "is empty: it holds no run", fatal=True)


class Assembly:
    def __init__(self, names: FieldNames, format: str | None) -> None:
        self._names = names
        self._format = format
        self._formats = (
            [formats()[format]] if format else list({id(each): each for each in formats().values()}.values())
        )
        self._gatherers: dict[TraceFormat, Gatherer] = {}
        self._bare: Conversation | None = None
        self._array_is_broken = False
        self._recognised = False

    def read(self, events: Iterable[Event]) -> Iterator[Trace | Problem]:
        """Problems wait for the first record in a known format: without one, they are all the same problem."""
        held: list[Problem] = []
        for item in self._items(events):
            if self._recognised:
                yield from held
                held.clear()
                yield item
            elif isinstance(item, Problem):
                held.append(item)
                if len(held) >= _GIVE_UP_AFTER:
                    break
        yield from held if self._recognised else [_nothing_known(held)]

    def _items(self, events: Iterable[Event]) -> Iterator[Trace | Problem]:
        try:
            for event in events:
                yield from self._take(event)
        except TooLarge as error:
            yield Problem(None, str(error))
            return
        except InvalidInput as error:  # the rest cannot be read, but a transcript's beginning is still of use
            self._bare = None
            yield Problem(None, str(error))
        yield from self._end_conversation()
        for gatherer in self._gatherers.values():
            yield from _gathered(gatherer)

    def _take(self, event: Event) -> Iterator[Trace | Problem]:
        if isinstance(event, EndOfArray):
            yield from self._end_conversation()
            return
        if isinstance(event, Record):
            try:
                yield from [_reported(item, event.position) for item in self._read(event.value)]
            except InvalidInput as error:
                if isinstance(error, TooLarge) and (self._gatherers or self._bare):
                    raise
                event = Broken(event.position, str(error), event.in_array)
        if isinstance(event, Broken):
            # An array of messages is one run, and a run with a hole in it teaches the wrong lesson.
            self._array_is_broken |= event.in_array
            yield Problem(event.position, event.reason, event.half_written)

    def _read(self, value: Any) -> list[Trace | Unread]:
        if isinstance(value, Trace):
            self._recognised = True
            return [value]
        if too_deep(value):
            raise InvalidInput(TOO_DEEP)
        if isinstance(value, list) and value and plain.is_message(value[0]):
            self._recognised = True
            return plain.read({"messages": value})
        if not isinstance(value, dict):
            raise InvalidInput("unknown format: the record is not an object")
        format = self._format_of(value)
        self._recognised = True
        if format is None:
            self._bare = self._bare or Conversation()
            plain.read_message(value, self._bare)
        elif format is plain:
            return plain.read(value, self._names)
        elif isinstance(format, LogFormat):
            if format not in self._gatherers:
                self._gatherers[format] = format.Reader()
            self._gatherers[format].add(value)
        else:
            items = list(format.read(value))
            if items and isinstance(items[0], Trace):  # the others are its subagents
                items[0] = with_named_fields(items[0], value, self._names)
            return items
        return []

    def _format_of(self, record: dict[str, Any]) -> TraceFormat | None:
        """None for a message with nothing around it."""
        if self._names.messages:
            at_path(record, self._names.messages)
            return plain
        known = next((format for format in self._formats if format.recognises(record)), None)
        known = known or next((format for format, reader in self._gatherers.items() if reader.claims(record)), None)
        if known or (plain in self._formats and plain.is_message(record)):
            return known
        if self._format:
            raise InvalidInput(f"the record is not in the {self._format} format; leave the format out to detect it")
        raise InvalidInput(f"unknown format: {plain.advice(record)}")

    def _end_conversation(self) -> Iterator[Trace]:
        if self._bare and not self._array_is_broken:
            yield self._bare.trace()
        self._bare, self._array_is_broken = None, False


def _gathered(gatherer: Gatherer) -> Iterator[Trace | Problem]:
    try:
        yield from (_reported(item, None) for item in gatherer.runs())
    except InvalidInput as error:
        yield Problem(None, str(error), fatal=True)


def _reported(item: Trace | Unread, position: int | None) -> Trace | Problem:
    return Problem(position, item.reason, partial=True) if isinstance(item, Unread) else item


def _nothing_known(problems: list[Problem]) -> Problem:
    if not problems:
        return EMPTY
    first = problems[0]
    is_syntax = first.reason.startswith("not valid JSON")
    reason = f"unknown format: {first.reason}; runs are read from JSON or JSON Lines" if is_syntax else first.reason
    return Problem(first.position, reason, fatal=True)
