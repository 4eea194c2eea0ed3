"""What a short-lived process pays for."""

import gc
import subprocess
import sys

import pytest

import hardwon
from hardwon import lazy, parts
from hardwon.settings import Settings
from tests.support import refund_run

RECALL_ONCE = """
import sys, hardwon
with hardwon.Store(sys.argv[1]) as store:
    assert "settle" in store.recall("Refund order 5", scopes=["service:shop"]).prompt
print(*sys.modules)
"""
UNNEEDED = {
    *("alembic", "cryptography", "httpx2", "sqlglot"),
    *("hardwon.decisions", "hardwon.fleet", "hardwon.holdout", "hardwon.ingest.reading", "hardwon.learning.learner"),
}


@pytest.mark.slow
def test_a_process_that_only_recalls_imports_neither_the_learner_nor_decisions(new_location):
    with hardwon.Store(location := new_location()) as store:
        store.learn(refund_run("r1"))
    imported = subprocess.check_output([sys.executable, "-c", RECALL_ONCE, location], text=True).split()
    assert UNNEEDED.intersection(imported) == set()


@pytest.mark.slow
def test_notes_are_recalled_without_pydantic_or_the_kinds_of_lesson(tmp_path):
    with hardwon.Store(location := tmp_path / "store") as store:
        store.cards.add("To refund an order, settle it first.", scope="service:shop")
        store.sweep()
    imported = subprocess.check_output([sys.executable, "-c", RECALL_ONCE, location], text=True).split()
    slow = {"pydantic", "hardwon.calls", "hardwon.lessons.model", "sqlalchemy.dialects.postgresql"}
    assert slow.intersection(imported) == set()


@pytest.mark.parametrize("was_collecting", [True, False])
def test_a_delayed_import_leaves_the_collector_as_it_found_it(was_collecting):
    gc.enable() if was_collecting else gc.disable()
    try:
        with pytest.raises(ImportError):
            lazy.Module("hardwon.nothing").name  # noqa: B018
        assert gc.isenabled() == was_collecting
    finally:
        gc.enable()


def test_a_delayed_import_does_not_thaw_what_the_host_has_frozen():
    gc.freeze()
    try:
        assert lazy.Module("json").loads("1") == 1
        assert gc.get_freeze_count() > 0
    finally:
        gc.unfreeze()


def test_default_settings_are_those_that_pydantic_would_make(tmp_path, monkeypatch):
    with hardwon.Store(tmp_path / "store") as store:
        assert isinstance(store.settings, Settings)
        assert store.settings.model_dump_json() == Settings().model_dump_json()
    monkeypatch.setenv("hardwon_holdout", "0.25")
    with hardwon.Store(tmp_path / "store") as store:
        assert (store.settings.holdout, store.settings.model_fields_set) == (0.25, {"holdout"})


def test_every_part_is_where_its_line_says():
    assert all(getattr(parts, name) for name in parts._HOMES)
    assert not hasattr(parts, "nothing")
