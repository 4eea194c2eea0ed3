"""Recall for a task: beside mem0, in large scopes, and after another process's write."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from statistics import mean
from typing import Any

from benchmarks.speed import corpus
from benchmarks.speed.plan import WARM_UP, Size, Timings, in_turns, require
from benchmarks.speed.report import Row, percentiles, ratio
from benchmarks.speed.stores import Database, Stores
from benchmarks.speed.worker import Worker
from hardwon.search.embedder import OnnxEmbedder

_TOP = 10


def beside_mem0(stores: Stores, size: Size) -> Iterator[Row]:
    names = {"SQLite": "mem0's default", "PostgreSQL": "mem0 on pgvector"}
    tasks = _tasks(size)
    with ExitStack() as stack:
        workers = {}
        for database in stores.databases:
            workers[database] = stack.enter_context(_warm(stores, database, size.small))
            if stores.mem0_python:
                workers[names[database]] = stack.enter_context(stores.mem0(stores.of_mem0(database, size.small)))
        calls = {name: partial(worker.call, "recall") for name, worker in workers.items()}
        calls["embedding"] = partial(stack.enter_context(_warm(stores, "SQLite", size.small)).call, "embed")
        timings = in_turns(calls, tasks)
    yield Row("embedding one task", percentiles(timings.pop("embedding").milliseconds))
    exact = _exact(stores, size.small, tasks)
    for name, timing in timings.items():
        require([any(timing.answers)], f"{name} found nothing")
        figures = f"{percentiles(timing.milliseconds)}, {_found(timing, exact):.1%}"
        yield Row(f"recall, {size.small:,} cards, {name}; exact top 10 found", figures)
    for over, under, target in (
        (names["SQLite"], "SQLite", (">=", 15)),
        ("SQLite", names["PostgreSQL"], ("<=", 1)),
        ("PostgreSQL", names["PostgreSQL"], ("<=", 1.25)),
    ):
        if over in timings and under in timings:
            yield ratio(f"recall p50: {over} / {under}", timings[over].p50, timings[under].p50, "ms", target)


def at_scale(stores: Stores, size: Size) -> Iterator[Row]:
    for database in stores.databases:
        yield from _growth(stores, size, database, size.large, [("<=", 1.5), (">=", 0.98), ("<", 600)])


def at_a_million(stores: Stores, size: Size) -> Iterator[Row]:
    yield from _growth(stores, size, "SQLite", size.huge, [None] * 3)


def _growth(stores: Stores, size: Size, database: Database, count: int, targets: Sequence[Any]) -> Iterator[Row]:
    tasks, where = _tasks(size), f"{count:,} cards, {database}"
    location = stores.with_cards(database, count)
    with _warm(stores, database, size.small) as small, stores.hardwon(location) as large:
        first = large.call("recall", "What is known about the billing API?")[0]
        large.call("settle")
        cpu = large.call("cpu_seconds")
        timings = in_turns({worker: partial(worker.call, "recall") for worker in (small, large)}, tasks)
        cpu = (large.call("cpu_seconds") - cpu) * 1000 / len(tasks)
        megabytes = large.peak_megabytes()
    yield Row(f"recall, {where}", f"{percentiles(timings[large].milliseconds)}, first {first:,.0f}")
    yield ratio(f"recall p50, {where} / {size.small:,}", timings[large].p50, timings[small].p50, "ms", targets[0])
    found = _found(timings[large], _exact(stores, count, tasks))
    yield Row(f"exact top 10 found, {where}", f"{size.queries} tasks", found, targets[1])
    yield Row(f"peak memory, {where}", "MB, with the model", megabytes, targets[2])
    yield Row(f"disk for each card, {where}", "kB", stores.bytes_on_disk(location) / count / 1000)
    if database == "PostgreSQL":
        spent = mean(timings[large].milliseconds)
        yield Row(f"waiting for the database, {where}", f"ms of a mean recall's {spent:.1f}", spent - cpu)


def after_a_write(stores: Stores, size: Size) -> Iterator[Row]:
    for database in stores.databases:
        with _warm(stores, database, size.large) as reader, _warm(stores, database, size.large) as writer:
            calls = {
                "usual": lambda pair, reader=reader: reader.call("recall", pair[0]),
                "after": lambda pair, reader=reader, writer=writer: _write_then_recall(writer, reader, pair[1]),
            }
            tasks = list(islice(corpus.tasks("writes"), 2 * (WARM_UP + size.queries // 3)))
            timings = in_turns(calls, list(zip(tasks[::2], tasks[1::2], strict=True)))
        require(timings["after"].answers, "a recall missed the card that another process had just added")
        measure = f"recall p50 after a write / usual, {size.large:,} cards, {database}"
        yield ratio(measure, timings["after"].p50, timings["usual"].p50, "ms", ("<=", 2))


def _write_then_recall(writer: Worker, reader: Worker, task: str) -> tuple[float, bool]:
    text = f"{task} See note {secrets.randbelow(10**6)}."  # new even to a store that an earlier run has kept
    card = writer.call("add", text)
    spent, texts = reader.call("recall", task)
    writer.call("archive", card)
    return spent, text in texts


def _warm(stores: Stores, database: Database, count: int) -> Worker:
    worker = stores.hardwon(stores.with_cards(database, count))
    worker.call("recall", "What is known about the billing API?")
    worker.call("settle")
    return worker


def _tasks(size: Size) -> list[str]:
    return list(islice(corpus.tasks(), WARM_UP + size.queries))


def _exact(stores: Stores, count: int, tasks: list[str]) -> list[set[str]]:
    return stores.prepared(count).nearest(OnnxEmbedder().embed(tasks[WARM_UP:]), _TOP)


def _found(timing: Timings, exact: list[set[str]]) -> float:
    return mean(len(best.intersection(texts)) / _TOP for best, texts in zip(exact, timing.answers, strict=True))
