"""Builds the stores that are measured, once for each folder. None of this is timed."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import psycopg
from sqlalchemy import make_url

import hardwon
from benchmarks.speed import corpus, environment, orders, vectors
from benchmarks.speed.vectors import Prepared
from benchmarks.speed.with_hardwon import ERROR_SCOPE, SCOPE
from benchmarks.speed.worker import Worker
from hardwon.cards.lessons import LessonKey
from hardwon.cards.merge import SPACE
from hardwon.db.tables.cards import cards, revisions
from hardwon.ids import digest
from hardwon.search.service import Entry

Database = Literal["SQLite", "PostgreSQL"]

_BATCH = 5000


class Stores:
    def __init__(self, folder: Path, real: int, postgres: str | None, mem0_python: Path | None) -> None:
        self.folder, self.mem0_python = folder, mem0_python
        self.variables = environment.variables(folder)
        self.databases: list[Database] = ["SQLite", "PostgreSQL"] if postgres else ["SQLite"]
        self._real, self._postgres = real, postgres
        self._made: set[str] = set()

    def with_cards(self, database: Database, count: int) -> str:
        """The location of a store with so many cards in one scope."""
        return self._once(
            database, f"cards_{count}_{min(count, self._real)}", lambda location: _fill(location, self.prepared(count))
        )

    def with_errors(self, database: Database, count: int) -> str:
        """The same store, having learned every kind of error in a second scope."""
        with hardwon.Store(location := self.with_cards(database, count), background=False) as store:
            store.learn(list(corpus.runs(corpus.KINDS_OF_ERROR, ERROR_SCOPE)))
        return location

    def with_decisions(self, database: Database, count: int) -> str:
        def fill(location: str) -> None:
            with hardwon.Store(location, background=False) as store:
                orders.fill(store.decisions, count)

        return self._once(database, f"decisions_{count}", fill)

    def of_mem0(self, database: Database, count: int) -> str:
        """In place of SQLite, mem0 has its default store, an embedded Qdrant."""

        def fill(location: str) -> None:
            with self.mem0(location) as worker:
                worker.call("fill", self._vectors(), count)

        return self._once(database, f"mem0_{count}_{min(count, self._real)}", fill)

    def empty(self, database: Database, name: str) -> str:
        if database == "PostgreSQL":
            full_name = self._database_name(name)
            self._administer(f"DROP DATABASE IF EXISTS {full_name} WITH (FORCE)")
            self._administer(f"CREATE DATABASE {full_name}")
            self._made.add(full_name)
        else:
            shutil.rmtree(self.folder / name, ignore_errors=True)
            (self.folder / name).mkdir()
        return self._location(database, name)

    def prepared(self, count: int) -> Prepared:
        return Prepared(self._vectors(), count)

    def hardwon(self, location: str) -> Worker:
        worker = Worker(sys.executable, "with_hardwon", self.variables)
        worker.call("open", location)
        return worker

    def mem0(self, location: str) -> Worker:
        assert self.mem0_python
        worker = Worker(self.mem0_python, "with_mem0", self.variables)
        worker.call("open", location, self.folder / f"mem0-history-{digest(location, length=8)}.db")
        return worker

    def bytes_on_disk(self, location: str) -> int:
        if "://" not in location:
            return Path(location).stat().st_size
        with psycopg.connect(location) as connection:
            return connection.execute("SELECT pg_database_size(current_database())").fetchall()[0][0]

    def drop_databases(self) -> None:
        for name in self._made:
            self._administer(f"DROP DATABASE {name} WITH (FORCE)")

    def _vectors(self) -> Path:
        path = self.folder / f"vectors-{self._real}.npy"
        if not path.exists():
            print(f"Embedding {self._real:,} cards", file=sys.stderr)
            vectors.embed_cards(path, self._real)
        return path

    def _once(self, database: Database, name: str, fill: Callable[[str], None]) -> str:
        done = self.folder / f"{name}.{database}.done"
        if not done.exists():
            print(f"Building {name} ({database})", file=sys.stderr)
            fill(location := self.empty(database, name))
            if database == "PostgreSQL":  # as autovacuum soon would, in the middle of someone's turn
                with psycopg.connect(location, autocommit=True) as connection:
                    connection.execute("VACUUM ANALYZE")
            done.touch()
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


def _fill(location: str, prepared: Prepared) -> None:
    """Adds one card, and copies its rows for the others, which is many times quicker than adding each."""
    with hardwon.Store(location, embedder=prepared, background=False) as store:
        context, first = store._context, store.cards.add(prepared.texts[0], scope=SCOPE)
        with context.read() as session:
            card, revision = dict(session.get(cards, id=first.id)), dict(session.get(revisions, card=first.id))
        for start in range(1, len(prepared.texts), _BATCH):
            texts = prepared.texts[start : start + _BATCH]
            copies = {_key(text).card_id(store.tenant): _particulars(text) for text in texts}
            entries = [Entry(id, SCOPE, vector) for id, vector in zip(copies, context.search.embed(texts), strict=True)]
            with context.write() as tx:
                tx.insert(cards, *({**card, **own, "id": id} for id, own in copies.items()))
                tx.insert(revisions, *({**revision, **own, "card": id} for id, own in copies.items()))
                context.search.put(tx, SPACE, entries)
        context.search.optimise(context.db, context.tenant)


def _key(text: str) -> LessonKey:
    return LessonKey(SCOPE, "note", digest(text, "success"))


def _particulars(text: str) -> dict[str, str]:
    return {"text": text, "signature": (signature := _key(text).signature), "stance": signature}
