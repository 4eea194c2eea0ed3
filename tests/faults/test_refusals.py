"""A place that cannot hold a store is refused with its cause and the way out, and is left as it was."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

import hardwon
from tests.faults.support import FULL, assert_one_clean_line, chance, python, quick_store, sized
from tests.faults.workloads import SHOP, WORKLOADS, Ledger, perform
from tests.support import command, refund_run, run

PAGE = 4096


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    path, ledger = tmp_path_factory.mktemp("used") / "store.db", Ledger()
    with quick_store(path) as store:
        ledger.prepare(store)
        for n, job in enumerate([*WORKLOADS] * 3):
            perform(ledger.note, store, job, n)
        store.learn(run("long", "Read the log", ("read", {}, "a line of the log\n" * 1000)))
    return path


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "folder").mkdir()
    yield tmp_path / "folder"
    (tmp_path / "folder").chmod(0o755)


@pytest.fixture
def runs(tmp_path):
    (tmp_path / "runs.json").write_text(json.dumps(refund_run("new")))
    return tmp_path / "runs.json"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def a_text_file(path, used):
    path.write_text("Things to do\n" * 50)


def cut_short(path, used):
    path.write_bytes(used.read_bytes()[: used.stat().st_size // 2])


def without_its_header(path, used):
    path.write_bytes(bytes(100) + used.read_bytes()[100:])


def another_programs(path, used):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE invoices (total)")


def a_folder(path, used):
    path.mkdir()


def in_a_missing_folder(path, used):
    return path.parent / "typo" / path.name


@pytest.mark.parametrize(
    ("make", "cause", "way_out"),
    [
        (a_text_file, "is not a database", "Name another file"),
        (cut_short, "damaged or cut short", "Restore it from a backup"),
        (without_its_header, "its start is damaged", "restore it from a backup"),
        (another_programs, "another program's database", "Name another file"),
        (a_folder, "it is a folder", "Name a file"),
        (in_a_missing_folder, "typo does not exist", "Create it"),
    ],
)
def test_what_is_not_a_store_is_refused_and_left_untouched(folder, used, runs, make, cause, way_out):
    path = make(folder / "store.db", used) or folder / "store.db"
    before = contents(folder)
    with pytest.raises(hardwon.StorageError, match=f"{cause}.*{way_out}"):
        quick_store(path)
    if FULL or make is cut_short:
        assert_one_clean_line(command("--db", path, "learn", runs), path, cause, way_out)
    assert contents(folder) == before


def use_everything(store):
    for card in store.cards.list():
        store.cards.history(card.id), store.cards.evidence(card.id)
    store.feedback(store.recall("Refund an order", scopes=[SHOP]).id, success=True)
    store.traces.list(), store.decisions.list(), store.status()
    store.relearn()
    store.sweep()


def test_a_damaged_page_is_named_or_does_no_harm(used, folder, tally):
    whole, dice, refused = used.read_bytes(), chance("pages"), 0
    pages = range(len(whole) // PAGE)
    of_long_text = [n for n in pages if whole[n * PAGE : (n + 1) * PAGE].count(b"a line of the log") > 200]
    chosen = [*dice.sample(pages, sized(12, len(pages))), *of_long_text[:2]]
    for n, page in enumerate(chosen):
        damage = dice.randbytes(PAGE) if n % 2 else bytes(PAGE)
        if page in of_long_text:  # keeps the link to the next page, so that SQLite notices nothing
            damage = whole[page * PAGE : page * PAGE + 4] + damage[4:]
        (path := folder / f"{n}.db").write_bytes(whole[: page * PAGE] + damage + whole[(page + 1) * PAGE :])
        try:
            with quick_store(path, background=False) as store:
                use_everything(store)
        except hardwon.StorageError as error:
            assert "damaged" in str(error) and "from a backup" in str(error) and "line of the log" not in str(error)
            refused += 1
        else:
            assert page not in of_long_text
    assert refused > 2
    tally(**{"damaged pages": len(chosen), "of them met and named": refused})


READ_THEN_WRITE = """
import sys, hardwon
try:
    with hardwon.Store(sys.argv[1], background=False) as store:
        print(len(store.cards.list(kind="note")))
        store.cards.add("Be brief.", scope="general")
except hardwon.StorageError as error:
    print(error)
"""


@pytest.mark.slow
def test_a_read_only_file_can_be_read_and_names_what_must_be_made_writable(folder, used):
    path = Path(shutil.copy(used, folder))
    path.chmod(0o444)
    count, refusal = python("-c", READ_THEN_WRITE, path, unprivileged=True).stdout.splitlines()
    assert (count, path.read_bytes()) == ("3", used.read_bytes())
    named = refusal.partition("the store is read-only. Give this user write access to ")[2].split(", ")[:-1]
    assert set(named) == {str(file) for file in folder.iterdir() if not file.stat().st_mode & 0o200}


def test_a_read_only_folder_is_named_by_the_command(folder, used, runs):
    path = Path(shutil.copy(used, folder))
    folder.chmod(0o555)
    before = contents(folder)
    finished = python("-m", "hardwon", "--db", path, "learn", runs, unprivileged=True)
    assert_one_clean_line(finished, path, "the store is read-only", f"write access to {folder},")
    assert contents(folder) == before


def test_a_read_only_server_can_be_read_and_refuses_writes(new_location, runs):
    location = new_location("postgresql")
    with quick_store(location) as store:
        card = store.cards.add("Settle an order before you refund it.", scope=SHOP)
    with psycopg.connect(location, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {admin.info.dbname} SET default_transaction_read_only = on")
    with quick_store(location) as store:
        assert card.text in store.recall("Refund", scopes=[SHOP], record=False).prompt
        with pytest.raises(hardwon.StorageError, match=r"read-only.*Connect to the primary"):
            store.recall("Refund", scopes=[SHOP])
    assert_one_clean_line(command("--db", location, "learn", runs), location, "read-only", "Connect to the primary")


def test_a_postgresql_database_is_shared_unless_a_name_is_taken(new_location):
    location = new_location("postgresql", migrated=False)
    with psycopg.connect(location, autocommit=True) as other:
        other.execute("CREATE TABLE invoices (total int); CREATE TABLE cards (number text)")
        with pytest.raises(hardwon.StorageError, match=r'another program has a table.*"cards".*schema of its own'):
            quick_store(location)
        tables = other.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1").fetchall()
        assert tables == [("cards",), ("invoices",)]
        other.execute("ALTER TABLE cards RENAME TO payment_cards")
    with quick_store(location) as store:
        assert store.cards.list() == []


def test_a_store_that_is_refused_for_its_tenant_lets_go_of_the_database(new_location):
    location = new_location()
    with pytest.raises(hardwon.InvalidInput, match="tenant") as raised:
        quick_store(location, tenant="")
    assert raised.traceback  # which keeps the half-made store alive, as a caller's log would
    assert not Path(f"{location}-wal").exists()
