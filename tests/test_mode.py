import pytest

from hardwon.upkeep.mode import keep
from tests.support import command, refund_run


def prompt(store):
    return store.recall("Refund order 5", scopes=["service:shop"]).prompt


def test_a_process_without_the_setting_works_in_the_mode_that_the_store_keeps(open_store, monkeypatch):
    first = open_store()
    first.learn(refund_run("a"))
    keep(first._context.db, "approve")
    assert prompt(open_store()) == ""
    assert open_store(tenant="other").settings.mode == "approve"
    assert "settle" in prompt(open_store(mode="serve"))
    monkeypatch.setenv("HARDWON_MODE", "shadow")
    assert open_store().settings.mode == "shadow"


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sqlite"])
def test_the_command_shows_and_keeps_the_mode(location, open_store):
    assert "keeps no mode" in command("--db", location, "mode").stdout
    assert "keeps approve mode" in command("--db", location, "mode", "approve").stdout
    assert open_store().settings.mode == "approve"
