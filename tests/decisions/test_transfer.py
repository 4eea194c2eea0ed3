import json
import random

import pytest

from hardwon import InvalidInput, NotFound
from hardwon.decisions import ArtifactRef, Candidate, NoQuorum, Verdict
from hardwon.decisions.exchange import transfer
from hardwon.decisions.exchange.applying import Applier
from hardwon.decisions.memory import erasure
from hardwon.trust import CENTRAL
from tests.decisions.support import (
    BLUE,
    GREEN,
    SKY,
    SKY_REWORDED,
    TOKEN,
    approve,
    decide,
    everything_stored,
    hit_types,
    log,
    no,
    only,
    scores,
    wattswarm_document,
    yes,
)


def records(decisions):
    events = log(decisions)
    with decisions._context.read() as session:
        return json.loads(json.dumps(transfer.records_behind(session, events)))


def within(decisions, change, *arguments):
    with decisions._context.write() as tx:
        return change(decisions._context, tx, *arguments)


def apply(context, tx, given):
    applier = Applier(context, tx, CENTRAL)
    return sum(map(applier.apply, transfer.parse(context, given)))


def send(source, target):
    return within(target, apply, records(source))


def state(decisions):
    return sorted(json.dumps(record, sort_keys=True) for record in records(decisions)), scores(decisions)


def live(decisions, clock, key):
    """One of everything that can happen to a task. Yields after each change."""
    odd = Verdict(False, reason="odd", reason_codes=[4242])
    with_evidence = Candidate(BLUE, evidence_refs=[ArtifactRef(uri="s3://b/k", digest="sha256:ab")])
    yield decide(decisions, with_evidence, task_id="first", verifiers={"a": yes, "b": yes, "c": lambda *_: odd})
    yield decide(decisions, GREEN, task_id="second", verifiers={"a": only(GREEN)})
    yield decide(decisions, task_id="third")
    yield decide(decisions, inputs="bad", task_id="bad", subject="al", authority_pubkey=key.public_key)
    yield decisions.report_feedback(key.feedback("bad", "BAD", reason="wrong", at=clock()))
    yield decide(decisions, TOKEN, inputs={"token": TOKEN}, task_id="secret")
    yield decide(decisions, inputs="gone", task_id="gone")
    yield decisions.revoke("gone", blacklist=True)
    yield decisions.blacklist.clear(next(e.id for e in decisions.blacklist.list() if e.task_id == "gone"))
    with pytest.raises(NoQuorum):
        decide(decisions, inputs="hard", task_id="failed", verifiers={"a": no})
    decisions.advisories.add_admin(key.public_key)
    yield (advisory := decisions.advisories.create({"topk": 9}, reason="why not"))
    yield decisions.advisories.apply(approve(decisions, advisory, key).advisory_id)
    clock.advance(days=2)
    yield decisions.sweep()


def test_records_converge_in_any_order_and_any_number_of_times(decisions, local, clock, key):
    history = {json.dumps(record): record for _ in live(local, clock, key) for record in records(local)}
    shuffled = random.Random(1).sample([*history.values()] * 2, 2 * len(history))
    within(decisions, apply, shuffled)

    assert state(decisions) == state(local)
    before = log(decisions)
    assert within(decisions, apply, history.values()) == send(decisions, local) == 0
    assert log(decisions) == before
    assert decisions.lookup("colour", "bad", subject="al") is None
    assert decisions.lookup("colour", SKY) == local.lookup("colour", SKY)


def test_bad_feedback_outranks_a_window_that_ended_quietly_elsewhere(decisions, local, clock, key):
    decide(local, task_id="t", authority_pubkey=key.public_key)
    send(local, decisions)
    local.report_feedback(key.feedback("t", "BAD", at=clock()))
    clock.advance(days=2)
    decisions.sweep()
    assert hit_types(decisions, SKY_REWORDED) == ["Similar"]

    send(decisions, local), send(local, decisions)
    assert state(decisions) == state(local)
    assert (scores(decisions), hit_types(decisions, SKY_REWORDED)) == ({"a": (-29_000, -30_000)}, [])


def test_clearing_cannot_undo_a_rejection_that_it_never_saw(local, another):
    peer = another()
    decide(local, task_id="t")
    send(local, peer)
    for node in (local, peer):
        node.revoke("t", blacklist=True)
    local.blacklist.clear(local.blacklist.list()[0].id)
    send(local, peer), send(peer, local)
    assert len(local.blacklist.list()) == len(peer.blacklist.list()) == 1


def test_two_nodes_that_chose_one_task_id_keep_both_tasks(local, another):
    peer = another()
    decide(local, task_id="t")
    decide(peer, GREEN, "grass", task_id="t")
    send(peer, local)
    assert (local.get("t").output, hit_types(local, "grass")) == (BLUE, ["Exact"])


def test_a_task_that_is_open_here_stays_open_when_a_peer_adds_to_it(local, another):
    peer = another()
    decide(local)
    local.begin("colour", SKY, verifiers=["a"], task_id="t")
    local.record_verdict("t", BLUE, verifier="a", verdict=False)
    send(local, peer)
    peer.blacklist.clear(peer.blacklist.list()[0].id)
    send(peer, local)
    local.record_verdict("t", GREEN, verifier="a", verdict=True)
    assert local.finalize("t", GREEN).output == GREEN


def test_erasing_a_subject_leaves_nothing_of_theirs(store, decisions):
    decide(decisions, subject="bo")
    before = scores(decisions)
    decide(decisions, "als-answer", "als-question", subject="al", task_id="t")
    decisions.revoke(
        decide(decisions, "als-other", "als-second", subject="al").task_id, reason="als-why", blacklist=True
    )

    assert store.erase(subject="al").tasks == 2
    assert "als-" not in everything_stored(decisions)
    assert (len(decisions.lookups()), decisions.blacklist.list(), scores(decisions)) == (1, [], before)
    assert hit_types(decisions, SKY_REWORDED, subject="bo") == ["Similar"]
    context = decisions._context
    query = context.search.embed(["als-question"])[0]
    with context.read() as session:
        assert len(context.search.nearest(session, "decisions", None, query, 10)) == 1
    with pytest.raises(InvalidInput):
        store.erase(subject="")


def test_erasing_a_task_leaves_the_others(store, decisions):
    decide(decisions, task_id="t")
    decide(decisions, inputs="other", task_id="u")
    assert store.erase(task="t").tasks == 1
    assert ([d.task_id for d in decisions.list()], [o.task_id for o in decisions.lookups()]) == (["u"], ["u"])
    with pytest.raises(NotFound):
        decisions.task("t")


def test_retracting_a_node_undoes_its_tasks_and_what_it_did_to_ours(decisions, local, clock, key):
    decide(decisions, task_id="ours", authority_pubkey=key.public_key)
    before = state(decisions)
    send(decisions, local)
    local.report_feedback(key.feedback("ours", "BAD", at=clock()))
    local.revoke("ours", blacklist=True)
    decide(local, inputs="theirs")
    local.advisories.create({"topk": 1}, reason="why not")
    send(local, decisions)
    assert hit_types(decisions) == []

    within(decisions, erasure.retract_node, local._context.db.node)
    decisions.sweep()
    assert state(decisions) == before
    assert (hit_types(decisions), hit_types(decisions, SKY_REWORDED)) == (["Exact"], ["Similar"])


def test_an_export_loads_without_loss_any_number_of_times(decisions, another, clock, key):
    list(live(decisions, clock, key))
    exported, target = json.loads(json.dumps(decisions.export_knowledge(task_type="colour"))), another()
    target.advisories.add_admin(key.public_key)
    first, second = (target.import_knowledge(exported) for _ in range(2))

    assert (first.unchanged, first.skipped, second.changed) == (0, [], 0)
    assert target.export_knowledge(task_type="colour") == exported
    assert (target.list(), scores(target), target.metrics()) == (
        decisions.list(),
        scores(decisions),
        decisions.metrics(),
    )
    assert target.effective_options("colour").topk == 9
    assert hit_types(target, SKY_REWORDED) == hit_types(decisions, SKY_REWORDED) != []
    assert decisions.import_knowledge(exported).changed == 0
    assert TOKEN not in json.dumps(exported)
    assert json.loads(exported["decision_memory"][0]["result_summary"]) == BLUE
    assert [row["unknown_reason_code"] for row in exported["unknown_reason_observations"]] == [4242]
    assert {row["runtime_id"]: row["quality_reputation_decimal"] for row in exported["reputation_state"]}[
        "c"
    ] == "-0.1000"


def test_an_imported_advisory_tunes_nothing_without_a_local_admin(local, another, clock, key):
    list(live(local, clock, key))
    target = another()
    (skipped,) = target.import_knowledge(local.export_knowledge(task_type="colour")).skipped
    assert ("no admin" in skipped, target.effective_options("colour").topk) == (True, 3)

    target.advisories.add_admin(key.public_key)
    target.advisories.apply(target.advisories.list()[0].advisory_id)
    assert target.effective_options("colour").topk == 9


def test_an_export_by_id_holds_nothing_of_other_tasks(local):
    evidence = [ArtifactRef(uri="s3://theirs", digest="theirs")]
    decide(local, Candidate("theirs", evidence_refs=evidence), "theirs", task_id="theirs", verifiers={"theirs": yes})
    decide(local, task_id="theirs too")
    decide(local, task_id="mine")
    exported = local.export_knowledge(task_id="mine")

    assert "theirs" not in json.dumps(exported)
    assert [row["quality_reputation"] for row in exported["reputation_state"]] == [1000]
    assert [row["sample_count"] for row in exported["runtime_metrics"]] == [1]
    for selectors in ({}, {"task_id": "mine", "task_type": "colour"}):
        with pytest.raises(InvalidInput, match="exactly one"):
            local.export_knowledge(**selectors)


def test_a_damaged_export_is_refused_whole(local, another):
    decide(local, inputs=1), decide(local, inputs=2)
    exported, target = local.export_knowledge(task_type="colour"), another()
    exported["hardwon"]["records"][1]["decision"]["output"] = GREEN
    for document in (
        exported,
        [],
        {"cards": []},
        {"hardwon": {"format": 2}},
        {"hardwon": {"format": 1, "records": [5]}},
    ):
        with pytest.raises(InvalidInput):
            target.import_knowledge(document)
    assert target.list() == []


def test_a_wattswarm_export_is_read_as_far_as_it_goes(decisions, another):
    document = wattswarm_document()
    report = decisions.import_knowledge({"ok": True, "knowledge": document})

    assert (report.format, report.changed, len(report.skipped)) == ("wattswarm", 6, 2)
    assert decisions.import_knowledge(document).changed == 0
    assert scores(decisions) == {"f/m": (1000, 196)}
    assert hit_types(decisions, "sea") == hit_types(decisions, "key") == []
    assert TOKEN not in everything_stored(decisions)
    assert decide(decisions, GREEN).reused_from == "good"
    assert (decisions.sweep().settled, decisions.reindex()) == (2, 0)
    onward = another()
    onward.import_knowledge(decisions.export_knowledge(task_type="colour"))
    assert scores(onward) == scores(decisions)
