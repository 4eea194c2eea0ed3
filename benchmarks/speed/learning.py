"""Learning: recorded runs beside mem0, and ten times as many runs."""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.speed.environment import ROOT
from benchmarks.speed.plan import Size, require
from benchmarks.speed.report import Row, ratio
from benchmarks.speed.stores import Database, Stores
from benchmarks.speed.worker import Worker

AIRLINE = ROOT.parent / "shared" / "data" / "replay" / "airline.traces.jsonl.gz"


class Learned(NamedTuple):
    seconds: float
    runs: int
    megabytes: float


def airline(stores: Stores, size: Size) -> Iterator[Row]:
    measure = "Learning the airline runs / mem0 storing them as text"
    if not (AIRLINE.exists() and stores.mem0_python):
        yield Row(measure, f"skipped: needs {'mem0' if AIRLINE.exists() else AIRLINE}")
        return
    ours, theirs = _in_turns(stores, size.rounds, (stores.hardwon, AIRLINE), (stores.mem0, AIRLINE))
    require([ours.runs == theirs.runs], f"hardwon learned {ours.runs} runs and mem0 stored {theirs.runs}")
    yield ratio(measure, ours.seconds, theirs.seconds, "s", ("<=", 1))


def ten_times(stores: Stores, size: Size) -> Iterator[Row]:
    counts = (size.traces, 10 * size.traces)
    few, many = _in_turns(stores, 1, *((stores.hardwon, stores.file_of_runs(count)) for count in counts))
    require([(few.runs, many.runs) == counts], "some runs were not learned")
    runs = f"{many.runs:,} / {few.runs:,} runs"
    yield ratio(f"Time to learn {runs}", many.seconds, few.seconds, "s", ("<=", 12))
    yield ratio(f"Peak memory to learn {runs}", many.megabytes, few.megabytes, "MB", ("<=", 1.2))
    if "PostgreSQL" in stores.databases:
        learned = _learn(stores, stores.hardwon, stores.file_of_runs(size.traces), "PostgreSQL")
        yield Row("Runs learned a second by one process, PostgreSQL", f"{few.runs:,} runs", few.runs / learned.seconds)


def _in_turns(stores: Stores, rounds: int, *jobs: tuple[Callable[[str], Worker], Path]) -> list[Learned]:
    """The median round of each job. Every round has a new process and an empty store."""
    learned = [[_learn(stores, start, path) for start, path in jobs] for _ in range(rounds)]
    return [Learned(*map(median, zip(*results, strict=True))) for results in zip(*learned, strict=True)]


def _learn(stores: Stores, start: Callable[[str], Worker], path: Path, database: Database = "SQLite") -> Learned:
    with start(stores.empty(database, "learning")) as worker:
        worker.forget_peak()  # that of loading the model, which would hide any growth below it
        milliseconds, runs = worker.call("learn", path)
        return Learned(milliseconds / 1000, runs, worker.peak_megabytes())
