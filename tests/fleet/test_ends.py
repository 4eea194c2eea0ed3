"""Revocation, BAD feedback and erasure reach what arrives later and what was derived, whatever any pod's clock says."""

from datetime import timedelta

import pytest

from hardwon.db.tables.decisions import decisions
from hardwon.decisions import SigningKey
from hardwon.decisions.rows import task_key
from tests.decisions.support import scores
from tests.fleet.support import card_on, decide, knowledge, lesson, node, rows

KEY = SigningKey("5e" * 32)
SIDECAR = {"central_url": "http://central.test", "central_token": "unused", "sync_every_seconds": None}

skews = pytest.mark.parametrize("days", [-3, 0, 3])


def skewed(fleet, days, **settings):
    return fleet.open(clock=lambda: fleet.clock() + timedelta(days=days), **settings)


def statuses(*stores):
    return {decision.status for store in stores for decision in store.decisions.list()}


@skews
@pytest.mark.parametrize("ending", ["revoked", "withdrawn"])
def test_an_ended_answer_is_ended_in_a_twin_and_its_reuses_that_arrive_later(either_fleet, ending, days):
    fleet, central = either_fleet, either_fleet.central
    a, late, newcomer = fleet.open(), skewed(fleet, days), fleet.open()
    first = decide(a, authority_pubkey=KEY.public_key)
    fleet.sync(a)
    if ending == "revoked":
        central.decisions.revoke(first.task_id)
    else:
        central.decisions.report_feedback(KEY.feedback(first, "BAD", at=fleet.clock()))
    fleet.clock.advance(hours=1)
    assert [decide(late).reused, decide(late).reused] == [False, True]
    fleet.settle(late, a, newcomer)
    assert statuses(central, a, late, newcomer) == {ending}
    assert not decide(newcomer).reused


def test_a_revocation_from_a_pod_ends_the_twins_that_it_never_saw(fleet):
    a, b = fleet.pods(2)
    mine = decide(a)
    decide(b), decide(b)
    fleet.sync(b)
    a.decisions.revoke(mine.task_id)
    fleet.sync(a)
    assert statuses(a, fleet.central) == {"revoked"}


@skews
def test_an_answer_that_is_verified_anew_after_its_revocation_stands(fleet, days):
    a, b = skewed(fleet, days), fleet.open()
    fleet.central.decisions.revoke(decide(fleet.central).task_id)
    fleet.sync(a)
    again = decide(a)
    fleet.settle(a, b)
    assert decide(b).reused_from == again.task_id


def test_an_end_reaches_a_later_reuse_for_another_input_but_not_that_inputs_own_answer(fleet):
    a, b = fleet.pods(2)
    source = decide(a)
    fleet.settle(a)
    reuse, own = decide(b, "worded otherwise"), decide(fleet.central, "worded otherwise")
    with b._context.write() as tx:
        tx.update(decisions, {"source": task_key(node(a), source.task_id), "reusable": False}, task_id=reuse.task_id)
    fleet.central.decisions.revoke(source.task_id)
    fleet.settle(b, a)
    for store in (a, b, fleet.central):
        assert [store.decisions.get(one.task_id).status for one in (reuse, own)] == ["revoked", "active"]


def test_an_import_is_ended_by_what_the_store_has_revoked_and_the_other_way_round(fleet):
    a, b = fleet.pods(2)
    a.decisions.revoke(decide(a).task_id)
    decide(b)
    exports = [store.decisions.export_knowledge(task_type="ask") for store in (b, a)]
    for store, document in zip((a, b), exports, strict=True):
        store.decisions.import_knowledge(document)
    assert statuses(a, b) == {"revoked"}


@pytest.mark.parametrize("named", [{"subject": "ada"}, {"task": "t"}])
def test_an_earlier_export_does_not_bring_back_what_has_been_erased(fleet, named):
    pod, central = skewed(fleet, 3), fleet.central
    decide(pod, subject="ada", task_id="t")
    decide(pod, subject="bob")
    fleet.sync(pod)
    document = central.decisions.export_knowledge(task_type="ask")
    central.erase(**named)
    (reason,) = central.decisions.import_knowledge(document).skipped
    assert "erased" in reason and len(central.decisions.list()) == 1


@skews
@pytest.mark.parametrize("named", [{"subject": "ada"}, {"tenant": "default"}])
def test_a_pod_that_has_never_synced_obeys_an_erasure(either_fleet, named, days):
    pod = skewed(either_fleet, days)
    pod.learn(lesson("r1", subject="ada"))
    either_fleet.clock.advance(hours=1)
    either_fleet.central.erase(**named)
    either_fleet.clock.advance(hours=1)
    either_fleet.sync(pod)
    assert rows(pod)["traces"] == rows(either_fleet.central)["evidence"] == []


@skews
def test_a_pod_that_was_born_after_an_erasure_keeps_the_subjects_later_visit(fleet, days):
    fleet.central.erase(subject="ada")
    fleet.clock.advance(hours=1)
    pod = skewed(fleet, days)
    pod.learn(lesson("r1", subject="ada"))
    fleet.sync(pod)
    assert card_on(fleet.central).support == 1


def test_a_pods_own_erasure_keeps_out_what_another_pod_dates_later(fleet):
    a, ahead = fleet.open(), skewed(fleet, 3)
    ahead.learn(lesson("r1", subject="ada"))
    fleet.sync(ahead)
    a.erase(subject="ada")
    fleet.settle(a)
    assert rows(a)["evidence"] == []


@pytest.mark.parametrize("settings", [SIDECAR, {}], ids=["a sidecar", "one that sweeps as the first release did"])
def test_a_pod_whose_clock_is_ahead_neither_closes_windows_nor_expires_decisions(either_fleet, settings):
    fleet = either_fleet
    a, ahead = fleet.open(), skewed(fleet, 3, **settings)
    decision = decide(a, authority_pubkey=KEY.public_key, ttl_ms=2 * 86_400_000)
    fleet.settle(a, ahead)
    ahead.decisions.sweep()
    fleet.settle(ahead, a)
    assert statuses(a, fleet.central) == {"active"}
    (ahead if settings else a).decisions.report_feedback(KEY.feedback(decision, "BAD", at=fleet.clock()))
    fleet.settle(a, ahead, a)
    assert [scores(store.decisions) for store in (a, ahead, fleet.central)] == [{"v": (-29_000, -30_000)}] * 3


@skews
def test_a_decision_has_its_whole_window_and_no_more_whatever_clock_dated_it(fleet, days):
    pod, central = skewed(fleet, days, **SIDECAR), fleet.central
    first, second = (decide(pod, question, authority_pubkey=KEY.public_key) for question in "ab")
    fleet.sync(pod)
    fleet.clock.advance(hours=23)
    assert central.decisions.sweep().settled == 0
    fleet.sync(pod)
    pod.decisions.report_feedback(KEY.feedback(first, "GOOD", at=fleet.clock()))
    fleet.settle(pod)
    fleet.clock.advance(hours=2)
    assert central.decisions.sweep().settled == 1
    fleet.settle(pod)
    assert [pod.decisions.task(one.task_id).settlement.outcome for one in (first, second)] == ["GOOD", "QUIET"]
    assert knowledge(pod) == knowledge(central)
