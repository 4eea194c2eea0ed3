"""Keeps the unknown words of an error so that they can be read only once two independent tasks have shown them.

This is Shamir's secret sharing. A word fixes a line that starts from it, and each task stores one point of the line.
Two points give the word back. So a card stays a function of its evidence: nodes that saw the word once each can read it
after a sync, and it is hidden again when one of the runs is erased.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from typing_extensions import TypedDict

_PRIMES = (2**127 - 1, 2**521 - 1, 2**1279 - 1)
_WORD = re.compile(r"\w[\w.+-]*")


class Seal(TypedDict):
    form: str
    """The quotation, with a mark in the place of each sealed word."""
    points: list[str]
    """For each mark: a short hash that equal words share, the size of the field, and this task's point."""
    ties: list[str]
    """Short hashes of who and what the task was for. Tasks that share one are not independent."""


def seal(form: str, words: Iterable[str], ties: Iterable[str], salt: str) -> Seal:
    """The first of the `ties` decides the point, so the runs of one customer all store the same one."""
    hashed = list(dict.fromkeys(_hash(salt, "tie", tie, size=3).hex() for tie in ties))
    return Seal(form=form, points=[_point(word, int(hashed[0], 16) + 1, salt) for word in words], ties=hashed)


def unseal(seals: Sequence[Seal], salt: str) -> list[list[str | None]]:
    """Each seal's words, with None for those that no two independent tasks have shown."""
    shown: dict[str, dict[str, tuple[Seal, str]]] = defaultdict(dict)
    for sealed in seals:
        for point in sealed["points"]:
            shown[point.partition(":")[0]].setdefault("".join(sealed["ties"][:1]), (sealed, point))
    words = {tag: next(_solutions(by.values(), salt), None) for tag, by in shown.items()}
    return [[words[point.partition(":")[0]] for point in sealed["points"]] for sealed in seals]


def _solutions(points: Iterable[tuple[Seal, str]], salt: str) -> Iterator[str]:
    for (ours, our_point), (theirs, their_point) in combinations(points, 2):
        if set(ours["ties"]).isdisjoint(theirs["ties"]):
            try:
                word = _solve(ours, our_point, theirs, their_point)
            except (ValueError, IndexError):  # a synced seal can hold anything
                continue
            if _WORD.fullmatch(word) and our_point.startswith(_tag(word, salt)):
                yield word


def _point(word: str, x: int, salt: str) -> str:
    start = int.from_bytes(word.encode())
    field = next((n for n, prime in enumerate(_PRIMES) if start < prime), None)
    if field is None:
        return ""
    slope = int.from_bytes(_hash(salt, "slope", word, size=192))
    return f"{_tag(word, salt)}:{field}:{(start + slope * x) % _PRIMES[field]:x}"


def _solve(ours: Seal, our_point: str, theirs: Seal, their_point: str) -> str:
    x1, x2 = (int(sealed["ties"][0], 16) + 1 for sealed in (ours, theirs))
    (field, y1), (_, y2) = ([int(part, 16) for part in point.split(":")[1:]] for point in (our_point, their_point))
    start = (y1 * x2 - y2 * x1) * pow(x2 - x1, -1, _PRIMES[field]) % _PRIMES[field]
    return start.to_bytes((start.bit_length() + 7) // 8).decode()


def _tag(word: str, salt: str) -> str:
    return _hash(salt, "tag", word, size=4).hex()


def _hash(*parts: str, size: int) -> bytes:
    return hashlib.shake_256("\0".join(parts).encode(errors="replace")).digest(size)
