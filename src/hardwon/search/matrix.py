"""Unit vectors in memory, and the search for the nearest of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hardwon.search.embedder import Vector

EXACT_UP_TO_BYTES = 16 * 2**20
"""About 11,000 MiniLM vectors. Up to here, comparing with every row takes a millisecond or two."""

_FIXED_POINT = 32767
_BYTES_PER_ID = 180  # the string, its place in a list, and its entry in a dict
_CHUNK = 256  # rows converted at a time, to stay in the processor's cache


def shortlist_size(rows: int, k: int) -> int:
    return max(2000, rows // 100, 20 * k)


class Matrix:
    """Exact while small. Once large it keeps 16-bit rows, and scores only those whose signs best match the query's.

    Not thread-safe. Products use `np.vecdot`, since `@` wakes BLAS's thread pool, which spins on a busy machine.
    """

    def __init__(self, width: int) -> None:
        self._width = width
        self._ids: list[str] = []
        self._places: dict[str, int] = {}
        self._rows: NDArray[Any] = np.empty((0, width), np.float32)
        self._signs: _Signs | None = None

    def __len__(self) -> int:
        return len(self._ids)

    @property
    def nbytes(self) -> int:
        return self._rows.nbytes + len(self) * _BYTES_PER_ID + (self._signs.words.nbytes if self._signs else 0)

    def put(self, ids: Sequence[str], rows: Vector) -> None:
        """Adds or replaces rows. The ids are distinct."""
        new = [id for id in ids if id not in self._places]
        self._reserve(len(self) + len(new))
        self._places.update(zip(new, range(len(self), len(self) + len(new)), strict=True))
        self._ids += new
        places = [self._places[id] for id in ids]
        if self._signs is None:
            self._rows[places] = rows
        else:
            self._rows[places] = fixed = _to_fixed_point(rows)
            self._signs.words[:, places] = self._signs.of(fixed)

    def discard(self, id: str) -> None:
        if (place := self._places.pop(id, None)) is None:
            return
        last_id = self._ids.pop()
        if last_id != id:
            self._ids[place], self._places[last_id] = last_id, place
            self._rows[place] = self._rows[len(self)]
            if self._signs:
                self._signs.words[:, place] = self._signs.words[:, len(self)]

    def nearest(self, query: Vector, k: int) -> dict[str, float]:
        """The k most similar ids, in no order."""
        if self._signs is None:
            places = np.arange(len(self))
            scores = np.vecdot(self._rows[: len(self)], query)
        else:
            places = self._shortlist(self._signs, query, k)
            scores = np.empty(len(places), np.float32)
            for start in range(0, len(places), _CHUNK):
                rows = self._rows.take(places[start : start + _CHUNK], axis=0).astype(np.float32)
                scores[start : start + _CHUNK] = np.vecdot(rows, query) / _FIXED_POINT
        best = _smallest(-scores, k)
        return dict(zip((self._ids[place] for place in places[best].tolist()), scores[best].tolist(), strict=True))

    def _shortlist(self, signs: "_Signs", query: Vector, k: int) -> NDArray[np.intp]:
        if len(self) > 2 * signs.centred_on:  # the centre was that of a minority of today's rows
            signs = self._signs = _Signs(self._rows, len(self))
        return _smallest(signs.distances(query * _FIXED_POINT, len(self)), shortlist_size(len(self), k))

    def _reserve(self, count: int) -> None:
        if self._signs is None and count * self._width * 4 > EXACT_UP_TO_BYTES:
            self._rows = _to_fixed_point(self._rows[: len(self)])
            self._signs = _Signs(self._rows, len(self))
        if count > len(self._rows):
            # In place: a copy would need the memory twice, and would stall the search that follows a write.
            self._rows.resize((count + count // 16, self._width), refcheck=False)
            if self._signs:
                self._signs.grow(len(self._rows))


class _Signs:
    """For each row and dimension, a bit: whether the row lies above the rows' centre.

    Around zero instead, texts on one subject would share most of their bits.
    """

    def __init__(self, rows: NDArray[np.int16], count: int) -> None:
        self.centred_on = count
        sample = rows[: count : count // 4096 + 1]
        self._centre = (sample.sum(axis=0, dtype=np.int64) // max(len(sample), 1)).astype(np.int16)
        # A row's bits are a column, so that each step of `distances` runs along contiguous memory.
        self.words = np.zeros((-(-rows.shape[1] // 64), len(rows)), np.uint64)
        for start in range(0, len(rows), 4096):
            self.words[:, start : start + 4096] = self.of(rows[start : start + 4096])

    def of(self, rows: NDArray[Any]) -> NDArray[np.uint64]:
        bits = np.zeros((len(rows), 64 * len(self.words)), np.bool_)
        bits[:, : rows.shape[1]] = rows > self._centre
        return np.packbits(bits, axis=1).view(np.uint64).T

    def grow(self, capacity: int) -> None:
        self.words = np.pad(self.words, ((0, 0), (0, capacity - self.words.shape[1])))

    def distances(self, query: Vector, count: int) -> NDArray[np.uint16]:
        total = np.zeros(count, np.uint16)
        for words, word in zip(self.words, self.of(query[np.newaxis]), strict=True):
            total += np.bitwise_count(words[:count] ^ word)
        return total


def _to_fixed_point(rows: Vector) -> NDArray[np.int16]:
    """Half the memory. A similarity moves by about 0.00001."""
    return np.rint(rows.clip(-1, 1) * _FIXED_POINT).astype(np.int16)


def _smallest(values: NDArray[Any], count: int) -> NDArray[np.intp]:
    if count >= len(values):
        return np.arange(len(values))
    bound = np.partition(values, count - 1)[count - 1]  # several times faster than argpartition
    below = np.flatnonzero(values < bound)
    return np.concatenate([below, np.flatnonzero(values == bound)[: count - len(below)]])
