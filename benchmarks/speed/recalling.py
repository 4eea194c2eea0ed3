"""Recall for a task: beside the release and mem0, in large scopes, and after another process's write."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from statistics import mean, median

from benchmarks.speed import corpus
from benchmarks.speed.plan import WARM_UP, Size, in_turns, require
from benchmarks.speed.report import Row, Target, percentiles, ratio
from benchmarks.speed.stores import VERSIONS, Database, Stores, Version
from benchmarks.speed.worker import Worker
from hardwon.search.embedder import OnnxEmbedder

_TOP = 10


def beside_the_release(stores: Stores, size: Size) -> Iterator[Row]:
    locations = {version: (stores.with_cards("SQLite", size.small, version), version) for version in VERSIONS}
    locations["new"] = (stores.with_cards("SQLite", size.small, embedded_by="checkout"), "checkout")
    with ExitStack() as stack:
        workers = {name: stack.enter_context(warm(stores, *where)) for name, where in locations.items()}
        timings = in_turns({name: partial(worker.call, "recall") for name, worker in workers.items()}, tasks(size))
    ours, theirs = timings["checkout"], timings["release"]
    require((any(timing.answers) for timing in timings.values()), "recall found nothing")
    yield ratio(f"Recall p50 at {size.small:,} cards, SQLite: release / now", theirs.p50, ours.p50, "ms", (">=", 2))
    yield ratio("The same without the embedding: now / release", ours.own_p50, theirs.own_p50, "ms", ("<=", 0.5))
    best = [set(texts[:_TOP]) for texts in theirs.answers]
    for name, store in (("checkout", "a store that the release embedded"), ("new", "a store embedded anew")):
        answers = timings[name].answers
        figures = f"{_share(best, (texts[:_TOP] for texts in answers)):.1%} within the first ten"
        yield Row(f"Share of the release's top 10 recalled, in {store}", figures, _share(best, answers), (">=", 0.95))
    yield ratio("Embedding a task: now / release", median(ours.embedding), median(theirs.embedding), "ms")


def beside_mem0(stores: Stores, size: Size) -> Iterator[Row]:
    if not (stores.mem0_python and "PostgreSQL" in stores.databases):
        yield Row("Recall p50 / mem0 on pgvector", "skipped: needs mem0 and PostgreSQL")
        return
    with ExitStack() as stack:
        workers = {
            name: stack.enter_context(warm(stores, stores.with_cards(name, size.small))) for name in stores.databases
        }
        workers["mem0"] = stack.enter_context(stores.mem0(stores.of_mem0(size.small)))
        timings = in_turns({name: partial(worker.call, "recall") for name, worker in workers.items()}, tasks(size))
    require((any(timing.answers) for timing in timings.values()), "recall found nothing")
    for database in stores.databases:
        measure = f"Recall p50 at {size.small:,} cards: {database} / mem0 on pgvector"
        yield ratio(measure, timings[database].p50, timings["mem0"].p50, "ms", ("<=", 1))


def at_scale(stores: Stores, size: Size) -> Iterator[Row]:
    for database in stores.databases:
        yield from _growth(stores, size, database, size.large, [("<=", 1.5), (">=", 0.98), ("<", 600)])


def at_a_million(stores: Stores, size: Size) -> Iterator[Row]:
    yield from _growth(stores, size, "SQLite", size.huge, [None] * 3)


def _growth(
    stores: Stores, size: Size, database: Database, count: int, targets: Sequence[Target | None]
) -> Iterator[Row]:
    asked, where = tasks(size), f"{count:,} cards, {database}"
    location = stores.with_cards(database, count)
    with warm(stores, stores.with_cards(database, size.small)) as small, stores.hardwon(location) as large:
        first = large.call("recall", "What is known about the billing API?")[0]
        large.call("settle")
        cpu = large.call("cpu_seconds")
        timings = in_turns({worker: partial(worker.call, "recall") for worker in (small, large)}, asked)
        cpu = (large.call("cpu_seconds") - cpu) * 1000 / len(asked)
        megabytes = large.peak_megabytes()
    yield ratio(f"Recall p50 at {where} / at {size.small:,}", timings[large].p50, timings[small].p50, "ms", targets[0])
    exact = stores.prepared(count).nearest(OnnxEmbedder().embed(asked[WARM_UP:]), _TOP)
    found = _share(exact, timings[large].answers)
    yield Row(f"Share of the exact top 10 recalled, {where}", f"{size.queries} tasks", found, targets[1])
    yield Row(f"Peak memory, {where}", "MB, with the model", megabytes, targets[2])
    yield Row(f"Recall, {where}", f"{percentiles(timings[large].milliseconds)}; a process's first, {first:,.0f} ms")
    yield Row(f"Disk for each card, {where}", "kB", stores.bytes_on_disk(location) / count / 1000)
    if database == "PostgreSQL":
        spent = mean(timings[large].milliseconds)
        yield Row(f"Waiting for the database, {where}", f"ms of a mean recall's {spent:.1f}", spent - cpu)


def after_a_write(stores: Stores, size: Size) -> Iterator[Row]:
    for database in stores.databases:
        location = stores.with_cards(database, size.large)
        with warm(stores, location) as reader, stores.hardwon(location) as writer:
            calls = {
                "usual": lambda pair, reader=reader: reader.call("recall", pair[0]),
                "after": lambda pair, reader=reader, writer=writer: _write_then_recall(writer, reader, pair[1]),
            }
            asked = list(islice(corpus.tasks("writes"), 2 * (WARM_UP + size.queries // 3)))
            timings = in_turns(calls, list(zip(asked[::2], asked[1::2], strict=True)))
        require(timings["after"].answers, "a recall missed the card that another process had just added")
        measure = f"Recall p50 just after another process's write / usual, {size.large:,} cards, {database}"
        yield ratio(measure, timings["after"].p50, timings["usual"].p50, "ms", ("<=", 2))


def _write_then_recall(writer: Worker, reader: Worker, task: str) -> tuple[float, bool]:
    text = f"{task} See note {secrets.randbelow(10**6)}."  # new even to a store that an earlier run has kept
    card = writer.call("add", text)
    spent, texts, _ = reader.call("recall", task)
    writer.call("archive", card)
    return spent, text in texts


def warm(stores: Stores, location: str, version: Version = "checkout") -> Worker:
    worker = stores.hardwon(location, version)
    worker.call("recall", "What is known about the billing API?")
    worker.call("settle")
    return worker


def tasks(size: Size) -> list[str]:
    return list(islice(corpus.tasks(), WARM_UP + size.queries))


def _share(wanted: list[set[str]], answers: Iterable[list[str]]) -> float:
    return sum(len(best.intersection(texts)) for best, texts in zip(wanted, answers, strict=True)) / sum(
        map(len, wanted)
    )
