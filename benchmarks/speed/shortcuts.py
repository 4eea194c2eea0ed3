"""The two answers that should need no embedding: a known error, and an Exact decision."""

import random
from collections.abc import Iterator

from benchmarks.speed import corpus, orders
from benchmarks.speed.plan import WARM_UP, Size, in_turns, require
from benchmarks.speed.report import Row, ratio
from benchmarks.speed.stores import Stores

_UNDER_HALF = ("<", 0.5)


def known_errors(stores: Stores, size: Size) -> Iterator[Row]:
    refusals = [corpus.refusal(50_000 + n) for n in range(WARM_UP + size.queries)]
    for database in stores.databases:
        with stores.hardwon(stores.with_errors(database, size.large)) as worker:
            calls = {
                "recall": lambda refusal, worker=worker: worker.call("recall_error", *refusal),
                "embed": lambda refusal, worker=worker: worker.call(
                    "embed", f'{refusal[0]} failed with "{refusal[2]}"'
                ),
            }
            timings = in_turns(calls, refusals)
        prompts = zip(refusals[WARM_UP:], timings["recall"].answers, strict=True)
        require((corpus.remedy(error) in prompt for (_, _, error), prompt in prompts), "a known error got no fix")
        measure = f"recall_error p50 / embedding, {size.large:,} cards, {database}"
        yield ratio(measure, timings["recall"].p50, timings["embed"].p50, "ms", _UNDER_HALF)


def exact_decisions(stores: Stores, size: Size) -> Iterator[Row]:
    questions = [orders.question(n) for n in random.Random(0).sample(range(size.large), WARM_UP + size.queries)]
    for database in stores.databases:
        with stores.hardwon(stores.with_decisions(database, size.large)) as worker:
            calls = {name: lambda text, w=worker, name=name: w.call(name, text) for name in ("look_up", "embed")}
            timings = in_turns(calls, questions)
        require((hits == ["Exact"] for hits in timings["look_up"].answers), "a decided question had no Exact hit")
        measure = f"Exact lookup p50 / embedding, {size.large:,} decisions, {database}"
        yield ratio(measure, timings["look_up"].p50, timings["embed"].p50, "ms", _UNDER_HALF)
