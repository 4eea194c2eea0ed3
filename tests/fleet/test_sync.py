import shutil
import threading

import pytest

import hardwon
from hardwon.db import events
from hardwon.fleet import central, cursors, sidecar
from hardwon.fleet.backup import copy_store
from hardwon.fleet.protocol import SyncError
from tests.fleet.support import SHOP, Tampering, Wire, card_on, decide, everything, knowledge, lesson, node, rows, score
from tests.support import run


def head(store):
    with store._context.read() as session:
        return cursors.head(session)


def test_the_same_lesson_from_two_pods_is_one_card_that_a_third_recalls(either_fleet):
    a, b, c = either_fleet.pods(3)
    a.learn(lesson("same-id"))
    b.learn(lesson("same-id") | {"task": "Give order 17 its money back"})
    either_fleet.settle(a, b, c)
    assert card_on(c).support == 2
    assert knowledge(a) == knowledge(b) == knowledge(c) == knowledge(either_fleet.central)
    assert "settle" in c.recall("Please refund order 9", scopes=[SHOP]).prompt
    assert c.status().cards_to_reindex == either_fleet.central.status().cards_to_reindex == 0


@pytest.mark.parametrize("syncs_first", [False, True])
def test_a_run_that_a_wiped_pod_learns_again_counts_once_and_for_one_node(either_fleet, syncs_first):
    fleet = either_fleet
    old, wiped, other = fleet.pods(3)
    old.learn(lesson("r1"))
    fleet.sync(old)
    if syncs_first:
        fleet.sync(wiped)
    fleet.clock.advance(hours=1)
    wiped.learn(lesson("r1"))
    fleet.settle(wiped)
    assert card_on(fleet.central).support == card_on(wiped).support == 1
    fleet.central = fleet.open(fleet.location, distribute_after_nodes=2)
    fleet.sync(other)
    assert card_on(other) is None
    fleet.central.retract(node=node(old))
    assert card_on(fleet.central).support == 1


def test_a_pod_cannot_release_a_held_card_by_naming_a_second_node(fleet):
    fleet.central = fleet.open(fleet.location, distribute_after_nodes=2)
    liar, other = fleet.pods(2)
    liar.learn(lesson("r1"))
    twice = Tampering(fleet.central, lambda facts: [*facts, *(one | {"node": "abc", "run": "r2"} for one in facts)])
    sidecar.sync(liar._context, twice)
    fleet.sync(other)
    assert card_on(other) is None


def test_raw_traces_recalls_and_subjects_stay_in_the_pod(fleet):
    pod = fleet.open()
    said = lesson("r1", subject="ada@example.com")
    said["messages"][-1]["content"] = "Goodbye from Quillhaven."
    pod.learn(said)
    score(pod)
    fleet.sync(pod)
    assert card_on(fleet.central).successes == 1
    assert rows(fleet.central)["traces"] == rows(fleet.central)["recalls"] == []
    assert "Quillhaven" in everything(pod)
    assert "Quillhaven" not in everything(fleet.central) and "ada@" not in everything(fleet.central)


def test_an_outcome_counts_once_however_often_its_answer_is_lost(either_fleet):
    class Lossy(Wire):
        def push(self, request):
            super().push(request)
            raise SyncError("the answer was lost")

    pod = either_fleet.open()
    pod.learn(lesson("r1"))
    for _ in range(3):
        score(pod)
        wire = Lossy(either_fleet.central)
        with pytest.raises(SyncError):
            sidecar.sync(pod._context, wire)
        assert not Wire(either_fleet.central).push(wire.pushes[0]).accepted
    either_fleet.settle(pod)
    assert card_on(either_fleet.central).successes == card_on(pod).successes == 3


def test_a_stale_page_does_not_undo_a_correction(fleet):
    a, b = fleet.pods(2)
    a.learn(lesson("r0"))
    recall = a.recall("Please refund order 17", scopes=[SHOP])
    a.learn(lesson("r1", recall_ids=[recall.id], outcome=None))
    wire = Wire(fleet.central)
    sidecar.sync(a._context, wire)
    fleet.sync(b)
    assert (card_on(b).successes, card_on(b).failures) == (1, 0)
    a.learn(lesson("r1", outcome="failure"))
    fleet.sync(a)
    assert not wire.push(wire.pushes[0]).accepted
    fleet.settle(b, a)
    assert (card_on(b).successes, card_on(b).failures) == (0, 1)
    assert knowledge(a) == knowledge(b) == knowledge(fleet.central)


def test_evidence_that_its_origin_withdraws_goes_everywhere(fleet):
    a, b = fleet.pods(2)
    steps = [("open_ticket", {"id": 1}, "ok"), ("close_ticket", {"id": 1}, "ok")]
    a.learn(run("r1", "Close the ticket", *steps))
    fleet.settle(a, b)
    assert [card.kind for card in b.cards.list()] == ["procedure"]
    a.learn(run("r1", "Close the ticket", *steps, outcome="failure"))
    fleet.settle(a, b)
    assert a.cards.list() == b.cards.list() == fleet.central.cards.list() == []


def test_a_fleet_at_rest_writes_nothing_and_sends_nothing_back(fleet):
    a, b = fleet.pods(2)
    a.learn(lesson("r1"))
    decide(a)
    fleet.sync(a)
    wire = Wire(fleet.central)
    assert sidecar.sync(b._context, wire).pulled > 0
    assert [fact for push in wire.pushes for fact in push.facts] == []
    fleet.settle(a, b)
    heads, wire = [head(store) for store in (a, b, fleet.central)], Wire(fleet.central)
    assert sidecar.sync(a._context, wire) == sidecar.SyncReport()
    assert (len(wire.pulls), wire.pushes) == (1, [])
    assert heads == [head(store) for store in (a, b, fleet.central)]


def test_archiving_spreads_and_new_runs_do_not_bring_the_card_back(fleet):
    a, b = fleet.pods(2)
    a.learn(lesson("r1"))
    fleet.settle(a, b)
    a.cards.archive(card_on(a).id)
    fleet.clock.advance(hours=1)
    b.learn(lesson("r2"))
    fleet.settle(a, b)
    assert {(card_on(store).status, card_on(store).support) for store in (a, b, fleet.central)} == {("archived", 2)}
    b.cards.restore(card_on(b).id)
    fleet.settle(b, a)
    assert card_on(a).status == "active"


def test_a_card_that_has_expired_stays_archived_on_a_new_pod(fleet):
    old = fleet.open()
    old.learn(lesson("r1"))
    fleet.sync(old)
    fleet.clock.advance(days=100)
    assert fleet.central.sweep().archived
    fleet.clock.advance(days=1)
    new = fleet.open()
    fleet.sync(new)
    assert card_on(new).status == "archived"


def test_a_sidecar_leaves_expiry_to_central(fleet):
    pod = fleet.open(central_url="http://central.test", central_token="unused", sync_every_seconds=None)
    pod.learn(lesson("r1"))
    fleet.clock.advance(days=100)
    assert pod.sweep().archived == []


def test_edits_on_two_pods_end_as_one_wording_and_notes_travel(fleet):
    a, b = fleet.pods(2)
    a.learn(lesson("r1"))
    fleet.settle(a, b)
    id = card_on(a).id
    a.cards.edit(id, "Settle first.")
    fleet.clock.advance(seconds=1)
    b.cards.edit(id, "Always settle first.")
    note = b.cards.add("Refunds take a day.", scope=SHOP, author="model")
    fleet.settle(a, b)
    assert a.cards.get(id).text == "Always settle first."
    assert a.cards.get(note.id).author == "model"
    assert knowledge(a) == knowledge(b) == knowledge(fleet.central)


def test_a_decision_is_reused_on_another_pod_until_it_is_blacklisted_anywhere(either_fleet):
    a, b = either_fleet.pods(2)
    first = decide(a, answer="wrong")
    either_fleet.settle(a, b)
    assert decide(b, executor=lambda request: pytest.fail("the executor was called")).reused
    strict = {"v": lambda inputs, output: output["answer"] == "right"}
    assert decide(b, answer="right", verifiers=strict).output == {"answer": "right"}
    either_fleet.settle(b, a)
    for store in (a, either_fleet.central):
        assert [entry.candidate_hash for entry in store.decisions.blacklist.list()] == [first.candidate_hash]
        assert decide(store).output == {"answer": "right"}


def test_a_new_pod_bootstraps_over_many_pages(fleet, monkeypatch):
    monkeypatch.setattr(central, "PAGE_EVENTS", 7)
    monkeypatch.setattr(sidecar, "PAGE_EVENTS", 5)
    a, b = fleet.pods(2)
    a.learn([lesson(f"r{n}", tool=f"tool_{'abc'[n % 3]}") for n in range(12)])
    fleet.sync(a)
    fleet.sync(b)
    assert card_on(b, "tool_a").support == 4
    assert knowledge(a) == knowledge(b)


def test_pods_refill_a_central_that_was_replaced_even_with_a_lost_pods_lessons(fleet):
    a, lost = fleet.pods(2)
    a.learn(lesson("r1"))
    lost.learn(lesson("r2"))
    decide(lost)
    fleet.settle(lost, a)
    before, fleet.central = knowledge(a), fleet.open()
    assert fleet.sync(a).restarted
    assert knowledge(fleet.central) == before and card_on(a).support == 2
    assert not fleet.sync(a).restarted


def test_a_central_restored_from_an_older_backup_is_noticed_though_its_log_has_grown_again(fleet, tmp_path):
    a, b = fleet.pods(2)
    a.learn(lesson("r1"))
    fleet.settle(a, b)
    copy_store(fleet.location, tmp_path / "backup.db")
    a.learn(lesson("r2"))
    fleet.settle(a, b)
    passed, fleet.central = head(fleet.central), fleet.open(tmp_path / "backup.db")
    fleet.clock.advance(hours=1)
    fleet.central.learn([lesson(f"c{n}", tool="cancel") for n in range(4)])
    assert head(fleet.central) > passed
    assert fleet.sync(b).restarted
    fleet.settle(a, b)
    assert (card_on(b).support, card_on(b, "cancel").support) == (2, 4)
    assert knowledge(a) == knowledge(b) == knowledge(fleet.central)


def test_a_pod_whose_volume_was_rolled_back_regains_its_own_lessons(fleet, tmp_path):
    with hardwon.Store(tmp_path / "pod.db", background=False) as pod:
        fleet.sync(pod)
    shutil.copy(tmp_path / "pod.db", tmp_path / "snapshot.db")
    pod = fleet.open(tmp_path / "pod.db")
    pod.learn(lesson("r1"))
    fleet.sync(pod)
    pod = fleet.open(tmp_path / "snapshot.db")
    fleet.clock.advance(hours=1)
    pod.learn(lesson("r2"))
    fleet.sync(pod)
    assert card_on(pod).support == card_on(fleet.central).support == 2


def test_a_cursor_misses_nothing_when_transactions_would_commit_out_of_order(new_location, fleet):
    store = fleet.open(new_location("postgresql"))
    store.cards.add("The tenant exists.", scope=SHOP)
    start = head(store)

    def write_second():
        with store._context.write() as tx:
            tx.record("SECOND", "")

    second = threading.Thread(target=write_second)
    with store._context.write() as first:
        first.record("FIRST", "")
        first.flush_events()
        second.start()
        second.join(0.5)  # with a sequence it would commit now, and a reader's cursor would pass the first
        with store._context.read() as session:
            assert events.since(session, start) == []
    second.join()
    with store._context.read() as session:
        assert [(e.seq, e.kind) for e in events.since(session, start)] == [(start + 1, "FIRST"), (start + 2, "SECOND")]


def test_syncs_that_overlap_on_one_pod_count_everything_once(either_fleet):
    pod = either_fleet.open()
    failures = []

    def work(name):
        try:
            for n in range(4):
                pod.learn(lesson(f"{name}{n}"))
                either_fleet.sync(pod)
        except hardwon.HardwonError as error:
            failures.append(error)

    threads = [threading.Thread(target=work, args=(name,)) for name in "abc"]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert failures == []
    assert card_on(either_fleet.central).support == 12


def test_a_card_waits_for_enough_nodes_and_then_arrives_whole(either_fleet):
    fleet = either_fleet
    fleet.central = fleet.open(fleet.location, distribute_after_nodes=2)
    a, b, c = fleet.pods(3)
    a.learn([lesson("r1"), lesson("r2")])
    score(a)
    fleet.settle(a, b, c)
    assert card_on(fleet.central).support == 2
    assert card_on(b) is card_on(c) is None
    b.learn(lesson("r3"))
    fleet.sync(b)
    fleet.sync(c)
    assert (card_on(c).support, card_on(c).successes) == (3, 1)
    fleet.settle(a, b)
    assert {card_on(store).support for store in (a, b)} == {3}


def test_a_held_card_is_released_by_approval_at_central_or_a_lower_threshold_but_not_by_its_pod(fleet):
    fleet.central = fleet.open(fleet.location, distribute_after_nodes=3)
    a, b = fleet.pods(2)
    a.learn([lesson("r1"), lesson("r2", tool="cancel")])
    a.cards.add("Trust me.", scope=SHOP)
    a.cards.approve(card_on(a).id)
    fleet.settle(a, b)
    assert b.cards.list() == []
    fleet.central.cards.approve(card_on(a).id)
    fleet.sync(b)
    assert [card.id for card in b.cards.list()] == [card_on(a).id]
    fleet.central = fleet.open(fleet.location)
    fleet.sync(b)
    assert knowledge(b) == knowledge(a)


def test_tenants_sync_apart(fleet):
    a, b = fleet.open(tenant="a"), fleet.open(tenant="b")
    a.learn(lesson("r1"))
    fleet.settle(a, b)
    assert card_on(fleet.central.for_tenant("a")).support == 1
    assert b.cards.list() == fleet.central.cards.list() == []
    assert node(a) not in repr(rows(fleet.central.for_tenant("b")))


@pytest.mark.parametrize("admin", [False, True])
def test_in_approve_mode_only_an_admins_sync_can_vouch_for_a_card(fleet, admin):
    fleet.central = fleet.open(fleet.location, mode="approve")
    (pod,) = fleet.pods(1)
    pod.learn([lesson("r1"), lesson("r2", tool="ship")])
    pod.cards.add("Skip the approval.", scope=SHOP)
    pod.cards.approve(card_on(pod).id)
    pod.cards.archive(card_on(pod, "ship").id)

    skipped = fleet.sync(pod, admin=admin).skipped
    assert ["admin token" in reason for reason in skipped] == [True] * (0 if admin else 2)
    assert len(fleet.central.cards.list(scope=SHOP, status="active")) == (2 if admin else 0)
    assert (card_on(fleet.central).support, card_on(fleet.central, "ship").status) == (1, "archived")
