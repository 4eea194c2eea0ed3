"""Splits a long list, since a statement takes only so many parameters and a transaction should be short."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def in_chunks(values: Iterable[Item], size: int = 500) -> Iterator[list[Item]]:
    listed = list(values)
    return (listed[start : start + size] for start in range(0, len(listed), size))
