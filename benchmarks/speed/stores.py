"""Builds the stores that are measured, once for each folder. None of this is timed."""

import json
import shutil
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import psycopg
from sqlalchemy import make_url

from benchmarks.speed import corpus, environment
from benchmarks.speed.vectors import Prepared
from benchmarks.speed.worker import Worker
from hardwon.ids import digest

Database = Literal["SQLite", "PostgreSQL"]
Version = Literal["checkout", "release"]
VERSIONS: tuple[Version, ...] = ("checkout", "release")


class Stores:
    """Several threads may ask at once. One that needs a store which another is building waits for it."""

    def __init__(self, folder: Path, real: int, postgres: str | None, mem0_python: Path | None) -> None:
        self.folder, self.mem0_python = folder, mem0_python
        self.databases: list[Database] = ["SQLite", "PostgreSQL"] if postgres else ["SQLite"]
        self._sources = {"checkout": environment.ROOT / "src", "release": environment.release_source(folder)}
        self._real, self._postgres = real, postgres
        self._made: set[str] = set()
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def variables(self, version: Version = "checkout") -> dict[str, str]:
        return environment.variables(self.folder) | {"PYTHONPATH": str(self._sources[version])}

    def hardwon(self, location: str, version: Version = "checkout") -> Worker:
        worker = Worker(sys.executable, "with_hardwon", self.variables(version))
        worker.call("open", location)
        return worker

    def mem0(self, location: str) -> Worker:
        assert self.mem0_python
        worker = Worker(self.mem0_python, "with_mem0", self.variables())  # it runs the checkout's embedder
        worker.call("open", location, ":memory:" if "://" in location else f"{location}-history.db")
        return worker

    def with_cards(
        self, database: Database, count: int, version: Version = "checkout", *, embedded_by: Version = "release"
    ) -> str:
        """The location of a store with so many cards, nearly all in one scope."""
        name = f"cards_{count}_{min(count, self._real)}_{embedded_by[0]}"
        return self._loaded(database, name, version, "fill_with_cards", self.vectors(embedded_by), count)

    def with_errors(self, database: Database, count: int, version: Version = "checkout") -> str:
        """The same store, having learned every kind of error in a second scope, from two tasks each."""
        location = self.with_cards(database, count, version)

        def learn() -> None:
            with self.hardwon(location, version) as worker:
                worker.call("learn", self.file_of_runs(2 * corpus.KINDS_OF_ERROR))
                worker.call("settle")

        self._once(f"errors_{count}_{version}.{database}", learn)
        return location

    def with_decisions(self, database: Database, count: int, version: Version = "checkout") -> str:
        return self._loaded(database, f"decisions_{count}", version, "fill_with_decisions", count)

    def of_mem0(self, count: int) -> str:
        """mem0 on pgvector, with the same cards and vectors."""
        name, vectors = f"mem0_{count}_{min(count, self._real)}", self.vectors("release")

        def fill() -> None:
            with self.mem0(location := self.empty("PostgreSQL", name)) as worker:
                worker.call("fill", vectors, count)
            _vacuum(location)

        self._once(name, fill)
        return self._location("PostgreSQL", name)

    def file_of_runs(self, count: int) -> Path:
        path, runs = self.folder / f"runs-{count}.jsonl", corpus.runs(count, corpus.ERROR_SCOPE)
        self._once(path.stem, lambda: path.write_text("".join(json.dumps(run) + "\n" for run in runs)))
        return path

    def vectors(self, version: Version) -> Path:
        path = self.folder / f"vectors-{self._real}-{version}.npy"

        def embed() -> None:
            with Worker(sys.executable, "with_hardwon", self.variables(version)) as worker:
                worker.call("embed_cards", path, self._real)

        self._once(path.stem, embed)
        return path

    def prepared(self, count: int) -> Prepared:
        return Prepared(self.vectors("release"), count)

    def empty(self, database: Database, name: str) -> str:
        return self._create(database, name, None)

    def bytes_on_disk(self, location: str) -> int:
        if "://" not in location:
            return Path(location).stat().st_size
        with psycopg.connect(location) as connection:
            return connection.execute("SELECT pg_database_size(current_database())").fetchall()[0][0]

    def drop_databases(self) -> None:
        for name in self._made:
            self._administer(f"DROP DATABASE {name} WITH (FORCE)")

    def _loaded(self, database: Database, name: str, version: Version, method: str, *arguments: object) -> str:
        """The release fills a store, and the checkout upgrades a copy of it."""

        def load() -> None:
            with Worker(sys.executable, "loading", self.variables("release")) as worker:
                worker.call(method, location := self.empty(database, f"{name}_release"), *arguments)
            _vacuum(location)
            with self.hardwon(location := self._create(database, f"{name}_checkout", f"{name}_release")) as worker:
                worker.call("settle")
            _vacuum(location)

        self._once(f"{name}.{database}", load)
        return self._location(database, f"{name}_{version}")

    def _once(self, name: str, build: Callable[[], object]) -> None:
        with self._locks[name]:
            if not (done := self.folder / f"{name}.done").exists():
                print(f"Building {name}", file=sys.stderr)
                build()
                done.touch()

    def _create(self, database: Database, name: str, original: str | None) -> str:
        if database == "PostgreSQL":
            full_name, template = self._database_name(name), self._database_name(original) if original else "template0"
            self._administer(f"DROP DATABASE IF EXISTS {full_name} WITH (FORCE)")
            self._administer(f"CREATE DATABASE {full_name} TEMPLATE {template}")
            self._made.add(full_name)
        else:
            shutil.rmtree(folder := self.folder / name, ignore_errors=True)
            shutil.copytree(self.folder / original, folder) if original else folder.mkdir()
        return self._location(database, name)

    def _location(self, database: Database, name: str) -> str:
        if database == "SQLite":
            return str(self.folder / name / "store")
        url = make_url(str(self._postgres)).set(database=self._database_name(name))
        return url.render_as_string(hide_password=False)

    def _database_name(self, name: str) -> str:
        return f"bench_{digest(str(self.folder), length=8)}_{name}"

    def _administer(self, statement: str) -> None:
        with psycopg.connect(str(self._postgres), autocommit=True) as connection:
            connection.execute(statement)


def _vacuum(location: str) -> None:
    """As PostgreSQL's autovacuum soon would, in the middle of someone's turn."""
    if "://" in location:
        with psycopg.connect(location, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")
