"""Writes are refused by name while there is no room, nothing is half written, and the store needs no reopening."""

import json
import resource
import shutil
from contextlib import suppress
from itertools import count, cycle

import psycopg
import pytest

import hardwon
from tests.conftest import postgres_database
from tests.faults.support import Child, assert_one_clean_line, quick_store, small_disk
from tests.faults.workloads import WORKLOADS, Ledger, perform
from tests.support import Clock, command, refund_run

MOST_OPERATIONS = 3000


def work_until_refused(tell, store):
    """Every job goes on until it has been refused. Returns what they were told."""
    refusals = {}
    for n, job in zip(range(MOST_OPERATIONS), cycle(WORKLOADS)):
        if job not in refusals:
            try:
                perform(tell, store, job, n)
            except hardwon.StorageError as error:
                refusals[job] = str(error)
    assert refusals.keys() == WORKLOADS.keys()
    return list(refusals.values())


def fill(folder):
    with suppress(OSError), (folder / "ballast").open("wb", buffering=0) as ballast:
        for _ in count():
            ballast.write(bytes(4096))


def recover(store, ledger, clock):
    clock.advance(seconds=store.settings.lease_seconds + 1)  # a hold that could not be given back
    for job in WORKLOADS:
        perform(ledger.note, store, job, "with-room")
    ledger.settle(store)


def outgrow_a_limit(pipe, location):
    clock, ledger = Clock(), Ledger()
    with quick_store(location, clock=clock, background=False) as store:
        ledger.prepare(store)
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, usual[1]))
        refusals = work_until_refused(ledger.note, store)
        ledger.check(store)
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        recover(store, ledger, clock)
    pipe.send(("refusals", refusals))


def test_a_limit_on_file_size_is_named_and_outlived(new_location):
    with Child(outgrow_a_limit, new_location()) as child:
        _, refusals = child.hear()
    assert [text for text in refusals if "limits on file size" not in text] == []


def test_a_full_disk_is_named_and_outlived_on_sqlite(new_location, tmp_path, clock, tally):
    ledger, disk = Ledger(), tmp_path / "disk"
    with small_disk(disk, 2) as resize:
        location = shutil.copy(new_location(), disk / "store.db")
        with quick_store(location, clock=clock, background=False) as store:
            ledger.prepare(store)
            refusals = work_until_refused(ledger.note, store)
            ledger.check(store)
            resize(64)
            recover(store, ledger, clock)
        with quick_store(location) as store:
            ledger.check(store)
    assert [text for text in refusals if "the disk is full. Free some space" not in text] == []
    tally(operations=len(ledger.done), refusals=len(refusals))


@pytest.mark.slow
def test_a_store_can_be_made_after_a_full_disk_refused_it(tmp_path):
    disk, runs = tmp_path / "disk", tmp_path / "runs.json"
    runs.write_text(json.dumps(refund_run("first")))
    with small_disk(disk, 8):
        fill(disk)
        finished = command("--db", disk / "store.db", "learn", runs)
        assert_one_clean_line(finished, disk / "store.db", "the disk is full", "Free some space")
        (disk / "ballast").unlink()
        with quick_store(disk / "store.db") as store:
            assert store.learn(runs).traces == 1


@pytest.mark.slow
def test_a_full_disk_is_named_and_outlived_on_postgresql(own_server, clock, tally):
    ledger, disk = Ledger(), own_server.home / "disk"
    with small_disk(disk, 32), psycopg.connect(own_server.url, autocommit=True) as admin:
        (disk / "tables").mkdir()
        shutil.chown(disk / "tables", own_server.pid_file.stat().st_uid)
        admin.execute(f"CREATE TABLESPACE small LOCATION '{disk / 'tables'}'")
        with (
            postgres_database(own_server.url, "template0 TABLESPACE small") as location,
            quick_store(location, clock=clock, background=False) as store,
        ):
            ledger.prepare(store)
            for job in WORKLOADS:
                perform(ledger.note, store, job, "early")
            fill(disk)
            refusals = work_until_refused(ledger.note, store)
            ledger.check(store)
            (disk / "ballast").unlink()
            recover(store, ledger, clock)
        admin.execute("DROP TABLESPACE small")
    assert [text for text in refusals if "the server's disk is full" not in text] == []
    tally(operations=len(ledger.done), refusals=len(refusals))
