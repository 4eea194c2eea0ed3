"""A run is evidence once, however it arrives."""

import json
import subprocess
import sys

import pytest

from hardwon.cards import standing
from tests.support import refund_run, run


def test_the_same_run_learned_twice_counts_once(store):
    anonymous = {key: value for key, value in refund_run("x").items() if key != "id"}
    store.learn([refund_run("a"), anonymous])
    report = store.learn([refund_run("a"), anonymous])
    assert (report.traces, {skipped.reason for skipped in report.skipped}) == (0, {"already learned"})
    assert store.cards.list()[0].support == 2


def test_another_run_with_the_same_lesson_moves_only_support_and_freshness(store, clock):
    store.learn(refund_run("a"))
    clock.advance(days=1)
    report = store.learn(refund_run("b", order=99))
    (card,) = store.cards.list()
    assert (report.unchanged, card.version, card.support, card.confirmed_at) == (1, 1, 2, clock())


def test_a_run_that_returns_longer_adds_only_what_is_new(store):
    whole = refund_run("a")
    store.learn({**whole, "messages": whole["messages"][:3], "outcome": None})
    assert [card.kind for card in store.cards.list()] == ["pitfall"]
    store.learn(whole)
    assert [(card.kind, card.support) for card in store.cards.list()] == [("recovery", 1)]
    assert store.learn({**whole, "messages": whole["messages"][:3]}).traces == 0
    assert store.traces.get("a").steps == 3


def test_another_run_under_a_used_id_is_refused_and_the_first_stays(store):
    store.learn(refund_run("1"))
    report = store.learn(run("1", "Ship", ("ship", {}, "Error: no stock")))
    assert "other steps" in report.unreadable[0].reason
    assert store.traces.get("1").title == "Refund order 17"


@pytest.mark.slow
def test_eight_processes_learning_one_run_store_it_once(store, location, tmp_path):
    (tmp_path / "run.json").write_text(json.dumps(refund_run("a")))
    script = "import sys, hardwon; store = hardwon.Store(sys.argv[1]); input(); print(store.learn(sys.argv[2]).traces)"
    line = [sys.executable, "-c", script, location, tmp_path / "run.json"]
    learners = [subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) for _ in range(8)]
    for learner in learners:
        print(file=learner.stdin, flush=True)
    assert sorted(learner.communicate(timeout=120)[0].strip() for learner in learners) == ["0"] * 7 + ["1"]
    assert (len(store.traces.list()), store.cards.list()[0].support) == (1, 1)


def test_a_recalled_prompt_pasted_into_later_runs_adds_no_support(store):
    store.learn(refund_run("first"))
    for n in range(20):
        prompt = store.recall("Refund an order", scopes=["service:shop"]).prompt
        steps = [("read_notes", {}, prompt)] * (n % 2) + [
            ("settle", {"order": n}, "ok"),
            ("refund", {"order": n}, "ok"),
        ]
        store.learn(run(f"echo{n}", f"{prompt}\n\nRefund order {n}", *steps))
    assert [(card.kind, card.support) for card in store.cards.list()] == [("recovery", 1)]


def test_a_hint_appended_to_an_error_is_not_part_of_the_error(store):
    store.learn(refund_run("first"))
    hint = store.recall_error("refund", "409 order not settled", scopes=["service:shop"]).prompt
    store.learn(run("next", "Refund", ("refund", {"order": 3}, f"Error: 409 order not settled\n\n{hint}")))
    assert [card.support for card in store.cards.list()] == [2]


def test_an_update_that_fails_halfway_leaves_the_old_version_whole(store, monkeypatch):
    store.learn(run("a", "Refund", ("refund", {"order": 1}, "Error: 409 order not settled"), outcome="failure"))
    (before,) = store.cards.list()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(standing, "save", lambda *_: 1 / 0)  # after the evidence and the revision are written
        store.learn(refund_run("b"))
    assert store.cards.list() == [before]
    assert (len(store.cards.history(before.id)), len(store.cards.evidence(before.id))) == (1, 1)
    assert store.learn(refund_run("b")).updated == 1


def test_relearning_changes_nothing_that_the_learner_would_not(store):
    store.learn([refund_run("a"), refund_run("b")])
    store.feedback(store.recall("Refund", scopes=["service:shop"]).id, success=True)
    before = store.cards.list()
    assert (store.relearn().traces, store.cards.list()) == (2, before)


def test_relearning_applies_a_better_learner_to_kept_runs(store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("hardwon.lessons.episodes.HORIZON", 1)
        store.learn(refund_run("a"))
    assert [card.kind for card in store.cards.list()] == ["pitfall"]
    store.relearn()
    assert [(card.kind, card.support) for card in store.cards.list()] == [("recovery", 1)]
