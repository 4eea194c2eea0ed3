"""How much is measured, and the taking of turns that lets noise hit every contender alike."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple, TypeVar

Name = TypeVar("Name")

WARM_UP = 10
_TURN = 10


@dataclass(frozen=True)
class Size:
    small: int
    large: int
    huge: int
    queries: int
    traces: int
    rounds: int
    server_seconds: float


FULL = Size(small=10_000, large=100_000, huge=1_000_000, queries=300, traces=500, rounds=3, server_seconds=8)
QUICK = Size(small=300, large=1_000, huge=2_000, queries=20, traces=20, rounds=1, server_seconds=1)


class Timings(NamedTuple):
    milliseconds: list[float]
    answers: list[Any]
    embedding: Sequence[float] = ()
    """The part of each call's milliseconds that went on embedding, where the contender tells it."""

    @property
    def p50(self) -> float:
        return median(self.milliseconds)

    @property
    def own_p50(self) -> float:
        return median(whole - part for whole, part in zip(self.milliseconds, self.embedding, strict=True))


def in_turns(calls: Mapping[Name, Callable[[Any], Sequence[Any]]], questions: Sequence[Any]) -> dict[Name, Timings]:
    """Everyone answers each question, a few at a time and in a shuffled order. The first `WARM_UP` do not count."""
    chance, order = random.Random(0), list(calls)
    replies: dict[Name, list[Sequence[Any]]] = {name: [] for name in calls}
    for start in range(0, len(questions), _TURN):
        chance.shuffle(order)
        for name in order:
            replies[name] += map(calls[name], questions[start : start + _TURN])
    return {name: Timings(*map(list, zip(*given[WARM_UP:], strict=True))) for name, given in replies.items()}


def require(holds: Iterable[object], failure: str) -> None:
    """A quick wrong answer is no result."""
    if not all(holds):
        raise SystemExit(f"Not measured: {failure}.")
