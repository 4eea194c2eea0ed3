"""Unit vectors in memory, and the search for the nearest of them."""

from collections.abc import Sequence
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hardwon.search.embedder import Vector

EXACT_UP_TO_BYTES = 4 * 2**20
"""About 2,700 MiniLM vectors. Up to here, comparing with every row is as quick as choosing a shortlist."""

_FIXED_POINT = 32767
_BYTES_PER_ID = 180  # the string, its place in a list, and its entry in a dict
_FEW_VALUES = 1024
_SAMPLE_EVERY = 16
_CHUNK = 128  # rows converted at a time, to stay in the processor's cache


def shortlist_size(rows: int, k: int) -> int:
    return max(400, min(rows // 32, 1000), rows // 200, 10 * k)


class Matrix:
    """Exact while small. Once large it keeps 16-bit rows, and scores only those that their sign bits favour.

    Not thread-safe. Products use `np.vecdot`, since `@` wakes BLAS's thread pool, which spins on a busy machine.
    """

    def __init__(self, width: int) -> None:
        self._width = width
        self._ids: list[str] = []
        self._places: dict[str, int] = {}
        self._rows: NDArray[Any] = np.empty((0, width), np.float32)
        self._sketches: _Sketches | None = None

    def __len__(self) -> int:
        return len(self._ids)

    @property
    def nbytes(self) -> int:
        return self._rows.nbytes + len(self) * _BYTES_PER_ID + (self._sketches.nbytes if self._sketches else 0)

    def put(self, ids: Sequence[str], rows: Vector) -> None:
        """Adds or replaces rows. The ids are distinct."""
        new = [id for id in ids if id not in self._places]
        self._reserve(len(self) + len(new))
        self._places.update(zip(new, range(len(self), len(self) + len(new)), strict=True))
        self._ids += new
        places = [self._places[id] for id in ids]
        if self._sketches is None:
            self._rows[places] = rows
        else:
            self._rows[places] = fixed = _to_fixed_point(rows)
            # Once the centre is that of a minority of the rows, all sketches are to be made anew.
            self._sketches.is_outgrown |= len(self) > 2 * self._sketches.centred_on
            if not self._sketches.is_outgrown:
                self._sketches.put(places, fixed)

    def settle(self) -> None:
        """Does the work that many new rows leave for the next search."""
        if self._sketches and self._sketches.is_outgrown:
            self._sketches = _Sketches(self._rows, len(self))

    def discard(self, id: str) -> None:
        if (place := self._places.pop(id, None)) is None:
            return
        last_id = self._ids.pop()
        if last_id != id:
            self._ids[place], self._places[last_id] = last_id, place
            self._rows[place] = self._rows[len(self)]
            if self._sketches:
                self._sketches.move(len(self), place)

    def nearest(self, query: Vector, k: int) -> dict[str, float]:
        """The k most similar ids, in no order."""
        self.settle()
        if self._sketches is None:
            places = np.arange(len(self))
            scores = np.vecdot(self._rows[: len(self)], query)
        else:
            places = self._shortlist(self._sketches, query, k)
            scores = self._scores(places, query)
        best = _smallest(-scores, k)
        return dict(zip(map(self._ids.__getitem__, places[best].tolist()), scores[best].tolist(), strict=True))

    def similarities(self, ids: Sequence[str], query: Vector) -> dict[str, float]:
        """Of those ids that are here."""
        places = {id: self._places[id] for id in ids if id in self._places}
        scores = self._scores(np.fromiter(places.values(), np.intp), query).tolist() if places else []
        return dict(zip(places, scores, strict=True))

    def _scores(self, places: NDArray[np.intp], query: Vector) -> Vector:
        scores = np.empty(len(places), np.float32)
        for start in range(0, len(places), _CHUNK):
            rows = self._rows.take(places[start : start + _CHUNK], axis=0).astype(np.float32, copy=False)
            scores[start : start + _CHUNK] = np.vecdot(rows, query)
        if self._sketches is not None:
            scores /= _FIXED_POINT
        return scores

    def _shortlist(self, sketches: "_Sketches", query: Vector, k: int) -> NDArray[np.intp]:
        return _smallest(sketches.distances(query, len(self)), shortlist_size(len(self), k))

    def _reserve(self, count: int) -> None:
        if self._sketches is None and count * self._width * 4 > EXACT_UP_TO_BYTES:
            self._rows = _to_fixed_point(self._rows[: len(self)])
            self._sketches = _Sketches(self._rows, len(self))
        if count > len(self._rows):
            # In place: a copy would need the memory twice, and would stall the search that follows a write.
            self._rows.resize((count + count // 16, self._width), refcheck=False)
            if self._sketches:
                self._sketches.grow(len(self._rows))


class _Sketches:
    """A few bytes for each row, from which its similarity to a query can be estimated.

    A row is the rows' centre plus a residue. Kept are the row's reach along the centre, and the residue's length and
    signs. The signs of the rows themselves would not do: texts on one subject share most of them.
    """

    def __init__(self, rows: NDArray[np.int16], count: int) -> None:
        self.centred_on, self.is_outgrown = count, False
        sample = rows[: count : count // 4096 + 1]
        self._centre = (sample.sum(axis=0, dtype=np.int64) / max(len(sample), 1)).astype(np.float32)
        self._axis = self._centre / max(np.linalg.norm(self._centre), np.float32(1))
        self._roots = np.sqrt(np.arange(1, rows.shape[1] + 1, dtype=np.float32))
        # A row's sketch is a column, so that each step of `distances` runs along contiguous memory.
        self._signs = np.zeros((-(-rows.shape[1] // 64), len(rows)), np.uint64)
        self._sizes = np.zeros((2, len(rows)), np.float32)
        for start in range(0, len(rows), _CHUNK):
            self.put(slice(start, start + _CHUNK), rows[start : start + _CHUNK])

    @property
    def nbytes(self) -> int:
        return self._signs.nbytes + self._sizes.nbytes

    def put(self, places: slice | list[int], rows: NDArray[np.int16]) -> None:
        residues = rows - self._centre
        self._signs[:, places] = self._pack(residues)
        self._sizes[:, places] = np.vecdot(residues, self._axis), np.sqrt(np.vecdot(residues, residues))

    def move(self, source: int, target: int) -> None:
        self._signs[:, target], self._sizes[:, target] = self._signs[:, source], self._sizes[:, source]

    def grow(self, capacity: int) -> None:
        more = ((0, 0), (0, capacity - self._signs.shape[1]))
        self._signs, self._sizes = np.pad(self._signs, more), np.pad(self._sizes, more)

    def distances(self, query: Vector, count: int) -> Vector:
        """Estimates of minus the similarity, up to a constant.

        Signs count only where the query is strongest: in about half of the places, or in the few of a sparse one.
        """
        along = float(np.vecdot(query, self._axis))
        across = query - along * self._axis
        strengths = np.abs(across)
        ranked = np.sort(strengths)[::-1]
        # What n signs tell grows with their places' strengths, and their noise with the root of n.
        strengths[strengths < ranked[np.argmax(ranked.cumsum() / self._roots)]] = 0
        compared, strength = np.count_nonzero(strengths), float(strengths.sum())
        differing, bits = np.zeros(count, np.min_scalar_type(compared)), np.empty(count, np.uint64)
        for signs, (word, mask) in zip(self._signs, self._pack(np.array([across, strengths])), strict=True):
            np.bitwise_xor(signs[:count], word, out=bits)
            bits &= mask
            differing += np.bitwise_count(bits)
        # At a cosine c, agreeing signs outnumber differing ones by c * strength * sqrt(2 * width / pi) / |across|.
        scale = float(np.vecdot(across, across)) * sqrt(2 * np.pi / len(query)) / (strength or 1)
        reaches, lengths = self._sizes[:, :count]
        distances = differing.astype(np.float32)
        distances -= compared / 2
        distances *= lengths
        distances *= scale
        distances -= along * reaches
        return distances

    def _pack(self, rows: NDArray[Any]) -> NDArray[np.uint64]:
        bits = np.zeros((len(rows), 64 * len(self._signs)), np.bool_)
        bits[:, : rows.shape[1]] = rows > 0
        return np.packbits(bits, axis=1).view(np.uint64).T


def _to_fixed_point(rows: Vector) -> NDArray[np.int16]:
    """Half the memory. A similarity moves by about 0.00001."""
    scaled = rows.clip(-1, 1)
    scaled *= _FIXED_POINT
    return np.asarray(np.rint(scaled, out=scaled), np.int16)


def _smallest(values: NDArray[Any], count: int) -> NDArray[np.intp]:
    if count >= len(values):
        return np.arange(len(values))
    if len(values) < _FEW_VALUES:
        return values.argpartition(count - 1)[:count]
    # A sample tells where the smallest end, with some to spare. If it misleads, all are sorted out.
    sample = values[::_SAMPLE_EVERY]
    rank = min(2 * count // _SAMPLE_EVERY + 4, len(sample) - 1)
    places = np.flatnonzero(values <= np.partition(sample, rank)[rank])
    if len(places) < count:
        places = np.arange(len(values))
    return places[values[places].argpartition(count - 1)[:count]]
