"""A migration happens whole or not at all, and a format that this version cannot read is left alone."""

from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import MetaData, inspect

import hardwon
from hardwon.db import schema
from hardwon.db.backends import backend_for
from hardwon.db.tables import metadata
from tests.faults.aiming import INSIDE, PLACES, aims, strike
from tests.faults.support import assert_one_clean_line, chance, quick_store, sized
from tests.faults.workloads import Ledger, perform
from tests.support import command

EARLIER = "0004"
pytestmark = pytest.mark.filterwarnings("ignore:Did not recognize type 'vector'")


@contextmanager
def connected(location):
    backend = backend_for(location)
    try:
        with backend.writing(durable=True) as connection:
            backend.lock_schema(connection)  # also waits for what a killed migration has left running
            yield connection
            connection.exec_driver_sql("COMMIT")
    finally:
        backend.disconnect()


def shape(location):
    with connected(location) as connection:
        return schema.version(connection, "the store"), sorted(inspect(connection).get_table_names())


def fill_earlier_format(location, source):
    with connected(location) as old, connected(source) as new:
        schema.upgrade(old, EARLIER)
        (known := MetaData()).reflect(old)
        for name in known.tables.keys() & metadata.tables.keys() - {"vectors"}:
            table, kept = metadata.tables[name], known.tables[name].c
            for row in new.execute(table.select().with_only_columns(*(table.c[c.name] for c in kept))).mappings():
                old.execute(table.insert(), dict(row))


def migrate(pipe, location):
    quick_store(location, background=False).close()


@pytest.mark.parametrize(("is_upgrade", "writes"), [(False, 75), (True, 35)], ids=["creation", "upgrade"])
def test_a_killed_migration_leaves_the_old_format_or_the_new(backend, new_location, is_upgrade, writes, tally):
    source, kills, landed = new_location(), sized(3, 10), Counter()
    ledger = Ledger(("learning", "feedback") if is_upgrade else ())
    with quick_store(source) as store:
        ledger.prepare(store)
        for n, job in enumerate(ledger.jobs * 3):
            perform(ledger.note, store, job, n)
    latest, location = shape(source), None

    for aim in aims(chance("migration", is_upgrade), kills, writes=writes, commits=1):
        if location is None:
            location = new_location(backend, migrated=False)
            if is_upgrade:
                fill_earlier_format(location, source)
            before = shape(location) if is_upgrade else ("", [])
        landed[strike(migrate, aim, location)] += 1
        after = shape(location)
        assert after in (before, latest)
        if after == latest:
            _assert_whole(location, ledger, latest)
            location = None
    if location:
        _assert_whole(location, ledger, latest)
    assert landed[PLACES[INSIDE]] >= kills / 2
    tally(kills=kills, **landed)


def _assert_whole(location, ledger, latest):
    with quick_store(location) as store:
        ledger.settle(store)
        assert store.cards.get(store.cards.add("It works.", scope="repo:other").id).version == 1
    assert shape(location) == latest


def test_an_earlier_format_waits_for_the_command_when_told_to(backend, new_location):
    location = new_location(backend, migrated=False)
    fill_earlier_format(location, new_location())
    with pytest.raises(hardwon.StorageError, match=f"format {EARLIER}.*hardwon migrate"):
        quick_store(location, auto_migrate=False)
    assert shape(location)[0] == EARLIER


def test_a_newer_format_is_refused_and_left_untouched(location, backend):
    with connected(location) as connection:
        connection.exec_driver_sql(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'")

    def contents():
        if backend == "sqlite":
            return {path.name: path.read_bytes() for path in Path(location).parent.iterdir()}
        with connected(location) as connection:
            names = inspect(connection).get_table_names()
            return {name: connection.exec_driver_sql(f"SELECT * FROM {name}").all() for name in names}

    before = contents()
    with pytest.raises(hardwon.StorageError, match=r"format 9999, written by a newer hardwon.*Upgrade hardwon"):
        quick_store(location)
    assert_one_clean_line(command("--db", location, "migrate"), location, "newer hardwon", "Upgrade")
    assert contents() == before
