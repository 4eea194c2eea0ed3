"""The answers that should need no embedding: a known error, an Exact decision, and the check before a call."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from benchmarks.speed import corpus, recalling
from benchmarks.speed.plan import WARM_UP, Size, Timings, in_turns, require
from benchmarks.speed.report import Row, ratio
from benchmarks.speed.stores import VERSIONS, Database, Stores, Version

_NO_SLOWER = ("<=", 1)


def known_errors(stores: Stores, size: Size) -> Iterator[Row]:
    refusals = _refusals(size)
    for database in stores.databases:
        ours, theirs = _both(stores, stores.with_errors, database, size, "recall_error", refusals)
        for timing in (ours, theirs):
            prompts = zip(refusals[WARM_UP:], timing.answers, strict=True)
            require((corpus.remedy(error) in prompt for (_, _, error), prompt in prompts), "a known error got no fix")
        measure = f"`recall_error` p50 on a known error, {size.large:,} cards, {database}: now / release"
        yield ratio(measure, ours.p50, theirs.p50, "ms", _NO_SLOWER)


def exact_decisions(stores: Stores, size: Size) -> Iterator[Row]:
    questions = [[corpus.question(n)] for n in random.Random(0).sample(range(size.large), WARM_UP + size.queries)]
    for database in stores.databases:
        ours, theirs = _both(stores, stores.with_decisions, database, size, "look_up", questions)
        require((hits == ["Exact"] for hits in ours.answers + theirs.answers), "a decided question had no Exact hit")
        measure = f"Exact lookup p50 among {size.large:,} decisions, {database}: now / release"
        yield ratio(measure, ours.p50, theirs.p50, "ms", _NO_SLOWER)


def checks(stores: Stores, size: Size) -> Iterator[Row]:
    """Each call is of a tool that has cards, so that the check has something to read."""
    pairs = list(zip(_refusals(size), recalling.tasks(size), strict=True))
    for database in stores.databases:
        with recalling.warm(stores, stores.with_errors(database, size.large)) as worker:
            calls = {
                "check": lambda pair, worker=worker: worker.call("check", *pair[0][:2]),
                "recall": lambda pair, worker=worker: worker.call("recall", pair[1]),
            }
            timings = in_turns(calls, pairs)
        measure = f"`check` p50 / recall p50, {size.large:,} cards, {database}"
        yield ratio(measure, timings["check"].p50, timings["recall"].p50, "ms", ("<", 0.33))


def _refusals(size: Size) -> list[tuple[str, dict[str, int], str]]:
    return [corpus.refusal(50_000 + n) for n in range(WARM_UP + size.queries)]


def _both(
    stores: Stores,
    locate: Callable[[Database, int, Version], str],
    database: Database,
    size: Size,
    method: str,
    questions: Sequence[Sequence[Any]],
) -> list[Timings]:
    """The checkout's timings, and the release's."""
    ours, theirs = (recalling.warm(stores, locate(database, size.large, version), version) for version in VERSIONS)
    with ours, theirs:
        calls = {worker: lambda question, worker=worker: worker.call(method, *question) for worker in (ours, theirs)}
        return list(in_turns(calls, questions).values())
