"""Where runs come from: files, folders and streams as pieces of text."""

import codecs
import gzip
import io
import json
import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from hardwon.errors import InvalidInput
from hardwon.ingest.side_files import is_side_file
from hardwon.traces import limits

CHUNK = 2**16
_GZIP_MAGIC = b"\x1f\x8b"

Progress = Callable[[int], None]


def files_in(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Every file below a folder, in a fixed order, except hidden ones and what an agent keeps beside its runs."""
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from (path for path in paths if path.is_file() and not is_side_file(path))


def text_of_file(path: Path, on_progress: Progress | None) -> Iterator[str]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InvalidInput(f"cannot be opened ({error.strerror}); check the path") from error
    with file:
        yield from text_of_stream(file, on_progress)


def text_of_stream(stream: IO[bytes], on_progress: Progress | None) -> Iterator[str]:
    """Bytes that are not valid text come through as lone surrogates, so that only their record is refused."""
    decoder = None
    try:
        for chunk in _unpacked(_Counted(stream, on_progress)):
            # A log that was emptied under its writer begins with NULs.
            if decoder is None and (chunk := chunk.lstrip(b"\0")):
                decoder = codecs.getincrementaldecoder(json.detect_encoding(chunk))("surrogateescape")
            if decoder:
                yield decoder.decode(chunk).replace("\0", "")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InvalidInput("the gzip data is cut off or damaged; copy or compress the file again") from error
    except UnicodeError as error:
        raise InvalidInput("is not text; save it as JSON in UTF-8") from error
    except OSError as error:
        raise InvalidInput(f"cannot be read ({error.strerror or error})") from error


def _unpacked(source: "_Counted") -> Iterator[bytes]:
    buffered = io.BufferedReader(source, CHUNK)
    stream = gzip.GzipFile(fileobj=buffered) if buffered.peek(2).startswith(_GZIP_MAGIC) else buffered
    size = 0
    while chunk := stream.read1(CHUNK):
        size += len(chunk)
        if size > max(limits.GZIP_RATIO_APPLIES_FROM, source.size * limits.MAX_GZIP_RATIO):
            raise InvalidInput(
                f"the gzip data grows more than {limits.MAX_GZIP_RATIO} times, which is the limit; "
                "if it really holds runs, unpack it first"
            )
        yield chunk


class _Counted(io.RawIOBase):
    """Reports the bytes read, and leaves the caller's stream open."""

    def __init__(self, stream: IO[bytes], on_progress: Progress | None) -> None:
        self._read = getattr(stream, "read1", stream.read)  # a pipe's records are read as they arrive
        self._on_progress = on_progress
        self.size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        if isinstance(data, str):
            raise InvalidInput("is open as text; open it with mode 'rb', or pass its path")
        buffer[: len(data)] = data
        self.size += len(data)
        if data and self._on_progress:
            self._on_progress(len(data))
        return len(data)
