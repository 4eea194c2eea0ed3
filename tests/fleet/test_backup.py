import sqlite3
from pathlib import Path

import pytest

import hardwon
from hardwon.fleet import backup
from hardwon.fleet.backup import copy_store
from hardwon.server.tokens import authenticate, create_token
from tests.fleet.support import SHOP, card_on, decide, lesson, node, rows, score


def fill(store):
    for view in (store, store.for_tenant("other")):
        view.learn([lesson("r1", subject="ada"), lesson("r2", tool="cancel")])
        view.submit(lesson("queued"))
        view.cards.add("Naïve café 東京.", scope=SHOP)
        view.retract(run="r2")
        score(view)
        decide(view, question="nul \x00 and 1e400")


def content(store):
    tables = [rows(store.for_tenant(tenant)) for tenant in ("default", "other")]
    return [{name: sorted(map(repr, found)) for name, found in of_tenant.items()} for of_tenant in tables]


@pytest.mark.parametrize("target", ["sqlite", "postgresql"])
def test_a_copy_holds_every_row_of_every_tenant_and_works(either_fleet, new_location, target):
    original, place = either_fleet.central, new_location(target, migrated=False)
    fill(original)
    _, secret = create_token(original, "write")
    report = copy_store(either_fleet.location, place)
    copy = either_fleet.open(place)
    assert content(copy) == content(original)
    assert (report.tenants, report.rows["traces"], report.node, node(copy)) == (2, 6, node(original), node(original))
    assert authenticate(copy, secret).role == "write"
    assert "settle" in copy.recall("Please refund order 9", scopes=[SHOP]).prompt
    copy.flush()
    copy.relearn()
    assert card_on(copy).support == 2 and card_on(copy, "cancel") is None


def test_a_copy_is_of_one_moment_while_the_store_is_written_to(either_fleet, tmp_path, monkeypatch):
    original, copy_table = either_fleet.central, backup._copy_table
    original.learn(lesson("r1"))
    before = content(original)

    def interrupted(reading, writing, table, source):
        count = copy_table(reading, writing, table, source)
        if table.name == "cards":
            original.learn(lesson("r2"))
        return count

    monkeypatch.setattr(backup, "_copy_table", interrupted)
    copy_store(either_fleet.location, tmp_path / "copy.db")
    assert content(either_fleet.open(tmp_path / "copy.db")) == before != content(original)


def test_nothing_is_overwritten(either_fleet, new_location):
    either_fleet.central.learn(lesson("r1"))
    before = content(either_fleet.central)
    with pytest.raises(hardwon.Conflict, match="never overwritten"):
        copy_store(new_location(), either_fleet.location)
    with pytest.raises(hardwon.Conflict, match="never overwritten"):
        copy_store(either_fleet.location, either_fleet.location)
    assert content(either_fleet.central) == before


def test_a_copy_that_fails_halfway_leaves_nothing_and_can_be_repeated(fleet, new_location, backend, monkeypatch):
    fleet.central.learn(lesson("r1"))
    place, pages = new_location(backend, migrated=False), backup._pages

    def failing(reading, table, source):
        if table.name == "traces":
            raise hardwon.StorageError("the disk failed")
        return pages(reading, table, source)

    with monkeypatch.context() as patch, pytest.raises(hardwon.StorageError):
        patch.setattr(backup, "_pages", failing)
        copy_store(fleet.location, place)
    assert not list(Path(fleet.location).parent.glob(f"*{Path(place).name}*"))
    assert copy_store(fleet.location, place).rows["traces"] == 1


def test_what_is_no_store_is_named_and_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database, whatever its length may be. " * 10)
    sqlite3.connect(tmp_path / "other.db").execute("CREATE TABLE t (a)").connection.close()
    for name, cause in {"typo.db": "no store at", "notes.txt": "not a database", "other.db": "no hardwon"}.items():
        with pytest.raises(hardwon.HardwonError, match=cause):
            copy_store(tmp_path / name, tmp_path / "copy.db")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes.txt", "other.db"]


def test_a_copy_as_a_new_node_syncs_beside_its_original_without_counting_twice(fleet, tmp_path):
    original = fleet.open(tmp_path / "pod.db")
    original.learn(lesson("r1"))
    fleet.sync(original)
    copy_store(tmp_path / "pod.db", tmp_path / "twin.db", new_node=True)
    twin = fleet.open(tmp_path / "twin.db")
    twin.relearn()
    twin.learn(lesson("r2"))
    fleet.settle(twin, original)
    assert node(twin) != node(original)
    assert card_on(twin).support == card_on(original).support == 2
