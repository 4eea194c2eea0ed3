"""Splits text into JSON records, one at a time, and carries on after a broken one.

JSON Lines, pretty-printed documents and any mixture of them are the same thing here: values one after another. An array
at the top gives its items, so its size does not matter.
"""

import json
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ingest.sources import CHUNK
from hardwon.traces import limits

_DECODER = json.JSONDecoder()
_BETWEEN_RECORDS = re.compile("[\\s,\ufeff\x1a]*")
_UNDECODED = re.compile("[\udc80-\udcff]")
_UNFINISHED_WORD = re.compile(r"\s*|t|tr|tru|f|fa|fal|fals|n|nu|nul|-|\.|[eE][+-]?|\\?u[0-9a-fA-F]{0,4}\\?")
_LONGEST_WORD = 16
_LONGEST_INDENT = 64
_REREADS = 8  # how often, on average, broken records may make the same text be parsed again

_NOT_TEXT = "the text is not valid UTF-8; save the file as UTF-8"
TOO_DEEP = f"the record is nested more than {limits.MAX_DEPTH} levels deep, which is the limit"


@dataclass(frozen=True)
class Parsed:
    position: int
    """The line on which it starts, or its number in a Python list."""
    value: Any
    in_array: bool = False


@dataclass(frozen=True)
class Broken:
    position: int
    reason: str
    in_array: bool = False
    half_written: bool = False
    """The last line, which its writer has not finished."""


class EndOfArray:
    pass


Piece = Parsed | Broken | EndOfArray


class JsonStream:
    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks
        self._unread: deque[str] = deque()
        self._text = ""
        self._at = 0
        self._line = 1
        self._array_line: int | None = None
        self._allowance = 0

    def __iter__(self) -> Iterator[Piece]:
        while character := self._next_character():
            if character == "[" and self._array_line is None:
                self._array_line = self._line
                self._at += 1
            elif character == "]" and self._array_line is not None:
                self._array_line = None
                self._at += 1
                yield EndOfArray()
            else:
                yield from self._record()
        if self._array_line is not None:
            yield self._cut_off(self._array_line)
            yield EndOfArray()

    def _record(self) -> Iterator[Piece]:
        piece = self._decode()
        yield piece
        if isinstance(piece, Broken) and piece.reason != _NOT_TEXT:
            was_in_array = self._array_line is not None
            if self._array_line == self._line:
                self._array_line = None
            if not self._skip_broken_record():
                self._array_line = None
            if was_in_array and self._array_line is None:
                yield EndOfArray()

    def _decode(self) -> Parsed | Broken:
        line, in_array = self._line, self._array_line is not None
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                unterminated = error.msg.startswith("Unterminated")
                if (unterminated or error.pos > len(self._text) - _LONGEST_WORD) and self._read_more():
                    continue
                return self._syntax_error(error, unterminated)
            except RecursionError:
                return Broken(line, TOO_DEEP, in_array)
            except ValueError:
                return Broken(line, "a number has thousands of digits; write it as a string", in_array)
            undecoded = not self._text.isascii() and _UNDECODED.search(self._text, self._at, end)
            self._advance(end)
            if undecoded:
                return Broken(line, _NOT_TEXT, in_array)
            return Parsed(line, value, in_array)

    def _syntax_error(self, error: json.JSONDecodeError, unterminated: bool) -> Broken:
        ends_early = unterminated or _UNFINISHED_WORD.fullmatch(self._text, error.pos)
        if ends_early and self._text[self._at] in "{[":
            return self._cut_off(self._array_line or self._line)
        line = self._line + self._text.count("\n", self._at, error.pos)
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        if self._text[error.pos : error.pos + 1] in ("\r", "\n"):
            cause = "The line ends inside a string"
        where = f" on line {line}" if line != self._line else ""
        rest = "; the rest of the line is not read" if self._array_line == self._line else ""
        reason = f"not valid JSON ({cause[0].lower()}{cause[1:]}{where}){rest}"
        return Broken(self._line, reason, self._array_line is not None)

    def _cut_off(self, first_line: int) -> Broken:
        is_one_line = first_line == self._line and self._text.find("\n", self._at) < 0
        half_written = is_one_line and first_line > 1
        return Broken(self._line, "the JSON is cut off before its end", self._array_line is not None, half_written)

    def _skip_broken_record(self) -> bool:
        """Moves to the next line that is indented no further than the record was. False at the end of the text."""
        before = self._text[max(0, self._at - _LONGEST_INDENT) : self._at].rpartition("\n")[2]
        indent = len(before) if before.isspace() else 0
        closes_array = r"|\]" if self._array_line is not None and indent else ""
        next_record = re.compile(rf"""\n(?=[ \t]{{0,{indent}}}[^\s}}\]"]{closes_array})""")
        # Describing an error takes time in proportion to the text held, so a long look ahead is put back.
        keep = self._at + CHUNK
        self._allowance -= max(0, len(self._text) - keep - CHUNK)
        if self._allowance < 0:
            raise InvalidInput(f"the JSON from line {self._line} on is too damaged to read; mend or remove that part")
        self._unread.extendleft(reversed([self._text[n : n + CHUNK] for n in range(keep, len(self._text), CHUNK)]))
        self._text = self._text[:keep]
        while not (match := next_record.search(self._text, self._at)):
            self._advance(max(self._at, len(self._text) - _LONGEST_INDENT - 2))
            if not self._read_more():
                self._advance(len(self._text))
                return False
        self._advance(match.end())
        return True

    def _next_character(self) -> str:
        while True:
            gap = _BETWEEN_RECORDS.match(self._text, self._at)
            self._advance(gap.end() if gap else self._at)
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        """Doubles what is held of the current record, so that parsing it again and again stays linear."""
        held = len(self._text) - self._at
        if held > limits.MAX_RECORD_CHARACTERS:
            raise InvalidInput(
                f"the record on line {self._line} has more than {limits.MAX_RECORD_CHARACTERS:,} characters, "
                "which is the limit; write one run a line"
            )
        wanted = min(held if held > CHUNK else 1, limits.MAX_RECORD_CHARACTERS + 1 - held)
        pieces = []
        while wanted > 0 and (chunk := self._next_chunk()) is not None:
            pieces.append(chunk)
            wanted -= len(chunk)
        if not any(pieces):
            return False
        start = max(0, self._at - _LONGEST_INDENT)
        self._text, self._at = "".join([self._text[start:], *pieces]), self._at - start
        return True

    def _next_chunk(self) -> str | None:
        if self._unread:
            return self._unread.popleft()
        chunk = next(self._chunks, None)
        self._allowance += _REREADS * len(chunk or "")
        return chunk
