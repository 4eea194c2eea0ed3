"""Long lists, a page at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Query

SIZE = 25

Item = TypeVar("Item")
PageNumber = Annotated[int, Query(ge=1, le=10**7)]


@dataclass(frozen=True)
class Page(Generic[Item]):
    rows: Sequence[Item]
    number: int
    has_more: bool


def fetch(listing: Callable[..., Sequence[Item]], number: int, **filters: object) -> Page[Item]:
    """Asks for one row more than it shows, which spares counting them all."""
    rows = listing(limit=SIZE + 1, offset=(number - 1) * SIZE, **filters)
    return Page(rows[:SIZE], number, len(rows) > SIZE)


def cut(rows: Sequence[Item], number: int, size: int = SIZE) -> Page[Item]:
    return Page(rows[(number - 1) * size : number * size], number, len(rows) > number * size)
