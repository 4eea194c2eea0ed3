"""What people said of a card follows its lesson to the card that a better learner makes of it."""

import gzip

import pytest

import hardwon
from hardwon.fleet.backup import copy_store
from hardwon.learning.learner import Learner
from tests.fleet.support import Fleet, card_on, lesson, score
from tests.release.released_lessons import EDITED, LESSONS, SCOPE, STORE, card_of
from tests.support import command, refund_run


@pytest.fixture
def old_location(backend, new_location, tmp_path):
    location = tmp_path / "first.db"
    location.write_bytes(gzip.decompress(STORE.read_bytes()))
    if backend == "postgresql":
        source, location = location, new_location(backend, migrated=False)
        copy_store(source, location)
    return location


@pytest.fixture
def old(old_location, clock):
    with hardwon.Store(old_location, clock=clock, background=False) as store:
        yield store


def assert_everything_followed(store):
    pinned, scored, edited = (card_of(store, name) for name in ("pinned", "scored", "edited"))
    assert (pinned.pinned, pinned.text) == (True, "There is no `.tool.yml`. Use `.tool.yaml`.")
    assert (edited.text, edited.author, edited.support) == (EDITED, "person", 3)
    assert card_of(store, "archived").status == "archived"
    assert "Leave out `--brief`" in scored.text
    assert [(card.successes, card.failures) for card in (pinned, scored, edited)] == [(2, 1)] * 3
    assert [card.text for card in store.cards.list()].count(EDITED) == 1
    assert not any("task lint` " in card.text for card in store.cards.list(include_archived=True))


def test_edits_marks_and_outcomes_follow_and_false_advice_goes(old, old_location, clock):
    before = {name: card_of(old, name).id for name in LESSONS}
    assert old.status().relearn_due
    for _ in range(2):
        old.relearn()
        assert_everything_followed(old)
    assert not old.status().relearn_due
    assert old.cards.get(before["pinned"]).id == card_of(old, "pinned").id != before["pinned"]
    with hardwon.Store(old_location, clock=clock, background=False, mode="approve") as strict:
        assert (card_of(strict, "approved").status, card_of(strict, "scored").status) == ("active", "pending")


def test_what_was_inherited_can_be_taken_back(old):
    old.relearn()
    assert not old.cards.unpin(card_of(old, "pinned").id).pinned
    assert old.cards.restore(card_of(old, "archived").id).status == "active"
    assert old.cards.edit(card_of(old, "edited").id, "Use bin/test.").text == "Use bin/test."
    old.relearn()
    assert (card_of(old, "pinned").pinned, card_of(old, "archived").status) == (False, "active")
    assert [version.text for version in old.cards.history(card_of(old, "edited").id)][-2:] == [EDITED, "Use bin/test."]


def test_a_relearn_that_is_cut_short_loses_nothing(old, monkeypatch):
    learn, calls = Learner.learn_stored, iter(range(100))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):

        def cut_short(*arguments):
            if next(calls) == 7:
                raise KeyboardInterrupt
            learn(*arguments)

        patch.setattr(Learner, "learn_stored", cut_short)
        old.relearn()
    assert old.status().relearn_due
    old.relearn()
    assert_everything_followed(old)


def test_false_advice_goes_even_when_its_runs_are_past_their_retention(old_location, clock):
    clock.advance(days=100)
    with hardwon.Store(old_location, clock=clock, background=False, card_ttl_days=None) as store:
        store.sweep()
        store.relearn()
        served = store.recall("Fix it", scopes=[SCOPE]).prompt
    assert "task lint" not in served and EDITED in served and "--brief" in served


def test_a_rule_that_changes_an_errors_signature_changes_nothing_else(store, monkeypatch):
    store.learn([refund_run("a"), refund_run("b", 18)])
    (card,) = store.cards.list()
    store.cards.pin(card.id)
    open_recall = store.recall("Refund", scopes=["service:shop"]).id
    monkeypatch.setattr("hardwon.calls.plain.Plain.place", lambda *_: "somewhere else")
    store.relearn()
    store.feedback(open_recall, success=True)
    (heir,) = store.cards.list()
    assert heir.id != card.id and (heir.text, heir.pinned, heir.successes, heir.support) == (card.text, True, 1, 2)
    monkeypatch.undo()
    store.relearn()
    assert [(back.id, back.pinned, back.successes) for back in store.cards.list()] == [(card.id, True, 1)]


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sqlite"])
def test_the_status_command_says_when_it_is_due(old_location):
    assert "hardwon relearn" in command("--db", old_location, "status").stdout
    command("--db", old_location, "relearn")
    assert "relearn" not in command("--db", old_location, "status").stdout


def test_a_fleet_follows_when_one_pod_relearns(new_location, clock, monkeypatch):
    with Fleet(new_location, clock) as fleet:
        relearning, behind = fleet.pods(2)
        relearning.learn([lesson("a"), lesson("b")])
        fleet.settle(relearning, behind)
        old_id = card_on(behind).id
        fleet.central.cards.pin(old_id)
        fleet.settle(relearning, behind)
        with monkeypatch.context() as patch:
            patch.setattr("hardwon.calls.plain.Plain.place", lambda *_: "somewhere else")
            relearning.relearn()
        score(behind)  # said of the old card, before this pod has heard of the new one
        fleet.central.cards.edit(old_id, "Settle first, please.")
        fleet.settle(relearning, behind)
        for store in (relearning, behind, fleet.central):
            (card,) = store.cards.list()
            assert card.id != old_id and (card.pinned, card.text, card.support) == (True, "Settle first, please.", 2)
            store.cards.hand_back(card.id)
            assert store.cards.get(card.id).successes == 1
