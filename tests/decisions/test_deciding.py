import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from unittest.mock import MagicMock

import numpy as np
import pytest
from pydantic import TypeAdapter

from hardwon import Conflict, InvalidInput, NotFound
from hardwon.decisions import (
    ArtifactRef,
    Candidate,
    CandidateRefused,
    ExecutorFailed,
    InlineEvidence,
    NoQuorum,
    PolicyVerifier,
    Verdict,
)
from hardwon.decisions.hashing import hash_of
from hardwon.decisions.repository import tasks
from hardwon.decisions.results import TaskDetail
from tests.decisions.support import (
    BLUE,
    GREEN,
    SKY,
    TOKEN,
    Executor,
    decide,
    everything_stored,
    hit_types,
    log,
    no,
    only,
    scores,
    yes,
)
from tests.support import ROOT


def broken(*_):
    raise RuntimeError("out of order")


def test_a_majority_finalises_and_the_decision_keeps_how(decisions):
    against = Verdict(False, reason="too plain", reason_codes=[999])
    decision = decide(decisions, verifiers={"a": yes, "b": yes, "c": lambda *_: against}, task_id="t")

    assert decision == decisions.get("t")
    assert (decision.output, decision.candidate_hash, decision.reused) == (BLUE, hash_of(BLUE), False)
    assert decision.quorum_result.items() >= {"approvals": 2, "rejects": 1, "quorum_threshold": 2}.items()
    assert decision.reason_details["verdicts"]["c"]["reason"] == "too plain"
    assert [(e.ref, e.data["winning_candidate_hash"]) for e in log(decisions, "DECISION_FINALIZED")] == [
        ("t", hash_of(BLUE))
    ]
    assert TypeAdapter(TaskDetail).dump_python(decisions.task("t"), mode="json")["decision"]["output"] == BLUE


def test_without_a_quorum_topk_candidates_are_tried_and_nothing_is_reusable(decisions):
    executor = Executor(1, 2, 3, 4, 5)
    with pytest.raises(NoQuorum, match="1 of the 2 approvals needed; b failed"):
        decide(decisions, executor=executor, verifiers={"a": yes, "b": no}, topk=4, task_id="t")

    assert [len(request.rejections) for request in executor.requests] == [0, 1, 2, 3]
    assert decisions.lookup("colour", SKY) is None
    assert decisions.task("t").state == "failed"
    with pytest.raises(NotFound, match="it is failed"):
        decisions.get("t")


def test_a_failed_task_can_be_tried_again_in_a_new_epoch(decisions):
    with pytest.raises(NoQuorum):
        decide(decisions, verifiers={"a": no}, task_id="t")
    assert decide(decisions, task_id="t").epoch == 2


def test_an_answer_that_comes_again_is_not_judged_or_credited_again(local):
    asked = []
    with pytest.raises(NoQuorum):
        decide(local, verifiers={"a": lambda *_: bool(asked.append(1))})
    assert (len(asked), scores(local)) == (1, {"a": (1000, 0)})


@pytest.mark.parametrize("verifier", [broken, lambda *_: "yes", lambda *_: 1, lambda *_: None])
def test_a_verifier_that_raises_or_talks_nonsense_is_inconclusive(local, verifier):
    with pytest.raises(NoQuorum, match="a inconclusive"):
        decide(local, verifiers={"a": verifier})
    assert scores(local) == {"a": (0, 0)}


def test_a_verifier_that_hangs_is_inconclusive_and_loses_stability(local):
    release = threading.Event()
    panel = {"a": yes, "b": yes, "slow": lambda *_: release.wait()}
    decision = decide(local, verifiers=panel, verifier_timeout_ms=500)
    release.set()

    assert decision.reason_details["verdicts"]["slow"]["reason_codes"] == [201]
    assert scores(local)["slow"] == (0, -1000)


def test_without_a_timeout_verifiers_run_in_the_callers_thread(local):
    here = threading.current_thread()
    assert decide(local, verifiers={"a": lambda *_: threading.current_thread() is here}, verifier_timeout_ms=None)


def test_coroutines_are_awaited_rather_than_taken_for_a_pass(local):
    async def answer(request):
        return [BLUE, GREEN][request.attempt - 1]

    async def check(inputs, output):
        return output == GREEN

    assert decide(local, executor=answer, verifiers={"a": check}).output == GREEN


def test_numpy_verdicts_and_mocks_are_taken_as_they_come(local):
    panel = {"a": lambda *_: Verdict(np.True_, score=np.float32(0.5)), "b": MagicMock(return_value=np.True_)}
    assert decide(local, executor=MagicMock(return_value=BLUE), verifiers=panel).quorum_result["approvals"] == 2


def test_a_verifier_cannot_change_the_answer(local):
    def meddle(inputs, output):
        output["answer"] = "red"
        return True

    assert decide(local, verifiers={"a": meddle}).output == {"answer": "blue"}


@pytest.mark.parametrize("executor", [broken, lambda _: object(), lambda _: float("nan")])
def test_a_failing_executor_is_named_and_frees_the_task_id(local, executor):
    with pytest.raises(ExecutorFailed, match="task 't'"):
        decide(local, executor=executor, task_id="t")
    assert decide(local, task_id="t", wait_ms=0).output == BLUE


@pytest.mark.parametrize("answer", [None, False, "", [], 1.0, "a\x00b", "é", 10**30])
def test_any_json_answer_is_reused_as_it_was(decisions, answer):
    decide(decisions, answer)
    again = decide(decisions, "other")
    assert (again.reused, repr(again.output)) == (True, repr(answer))


def test_dataclasses_are_taken_as_json(local):
    @dataclass
    class Due:
        on: datetime

    due = Due(datetime(2026, 1, 1, tzinfo=UTC))
    assert decide(local, due, inputs=due).output == {"on": "2026-01-01T00:00:00Z"}


def test_evidence_is_kept_as_digests_and_references(decisions):
    ref = ArtifactRef(uri="s3://bucket/sky.png", digest="sha256:" + "ab" * 32)
    decide(decisions, Candidate(BLUE, evidence_refs=[ref], evidence_inline=[InlineEvidence(content="abc")]))

    abc = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    assert [e.digest for e in decisions.lookup("colour", SKY).hits[0].evidence_digests] == [ref.digest, abc]
    assert decide(decisions).evidence[0] == ref


def test_concurrent_calls_with_one_task_id_give_one_decision(decisions):
    calls = []

    def slowly(request):
        calls.append(request)
        time.sleep(0.1)
        return len(calls)

    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda _: decide(decisions, executor=slowly, task_id="t"), range(6)))
    assert len(calls) == len({d.final_commit_hash for d in found}) == len(log(decisions, "DECISION_FINALIZED")) == 1
    assert decide(decisions, GREEN, task_id="t") == found[0]


@pytest.mark.parametrize("other", [{"subject": "bo"}, {"subject": None}, {"inputs": "else"}, {"task_type": "else"}])
def test_a_task_id_never_answers_another_question(local, other):
    decide(local, task_id="t", subject="al")
    with pytest.raises(Conflict, match="new id"):
        decide(local, **{"task_id": "t", "subject": "al", **other})


CRASH = """
import os, sys, hardwon
from tests.decisions.support import Words, decide
from tests.support import Clock
store = hardwon.Store(sys.argv[1], clock=Clock(), embedder=Words(), background=False)
for task_id in "t", "u":
    if os.fork() == 0:
        decide(store.decisions, executor=lambda _: os._exit(0), task_id=task_id)
    os.wait()
"""


@pytest.mark.slow
def test_a_crashed_call_holds_its_task_id_only_until_the_lease_ends(location, decisions, clock):
    subprocess.run([sys.executable, "-c", CRASH, location], check=True, cwd=ROOT, timeout=100)
    with pytest.raises(Conflict, match="still being decided"):
        decide(decisions, task_id="t", wait_ms=0)

    clock.advance(seconds=31)
    assert decide(decisions, task_id="t").epoch == 2
    assert (decisions.sweep().abandoned, decisions.task("u").state) == (1, "failed")


def test_a_slow_executor_keeps_its_hold(local, clock):
    def slowly(request):
        clock.advance(hours=1)
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline and not renewed():
            time.sleep(0.01)
        with pytest.raises(Conflict):
            decide(local, GREEN, task_id="t", wait_ms=0)
        return BLUE

    def renewed():
        with local._context.read() as session:
            return not tasks.lapsed(session, clock(), 1)

    assert decide(local, executor=slowly, task_id="t", lease_ms=100).output == BLUE


def test_a_caller_that_lost_its_hold_gets_the_winners_decision(decisions, clock):
    def stalled(request):
        clock.advance(hours=1)
        decide(decisions, GREEN, task_id="t")
        return BLUE

    assert decide(decisions, executor=stalled, task_id="t").output == GREEN
    assert len(log(decisions, "DECISION_FINALIZED")) == 1


def test_secrets_are_digested_but_never_stored(decisions):
    def leaky(inputs, output):
        return Verdict(True, reason=f"checked with {inputs['token']}")

    executor = Executor(Candidate(BLUE, evidence_refs=[{"uri": f"https://x.test/?token={TOKEN}", "digest": "d"}]))
    decide(decisions, inputs={"token": TOKEN}, executor=executor, verifiers={"a": leaky}, subject="al@example.com")

    assert executor.requests[0].inputs == {"token": TOKEN}
    assert "Exact" in hit_types(decisions, {"token": TOKEN}, subject="al@example.com")
    assert "Exact" not in hit_types(decisions, {"token": TOKEN[:-1] + "9"}, subject="al@example.com")
    assert TOKEN not in everything_stored(decisions)
    assert "al@example.com" not in everything_stored(decisions)


@pytest.mark.parametrize("secret", [TOKEN, "tulip-meadow-42"])
def test_an_output_that_holds_a_secret_reaches_its_caller_and_is_not_kept(decisions, secret):
    inputs = {"password": "tulip-meadow-42"}
    decision = decide(decisions, f"use {secret} here", inputs, task_id="t")

    assert (decision.output, decision.secret, decision.reusable) == (f"use {secret} here", True, False)
    assert decisions.lookup("colour", inputs) is None
    assert secret not in everything_stored(decisions)


def test_events_hold_no_users_text(local):
    decide(local, verifiers={"a": lambda *_: Verdict(True, reason="looks blue")}, task_id="t")
    local.revoke("t", reason="the sky is not", blacklist=True)
    assert not any(word in repr(log(local)) for word in ("sky", "blue", "colour"))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"qourum": 1}, "qourum"),
        ({"quorum": 2}, "out of reach"),
        ({"quorum": 0}, "quorum"),
        ({"verifiers": {}}, "needs a verifier"),
        ({"verifiers": [yes]}, "maps names"),
        ({"verifiers": {"a": "yes"}}, "must be a function"),
        ({"executor": None}, "executor"),
        ({"subject": ""}, "subject"),
        ({"task_id": ""}, "task id"),
        ({"task_type": "a\nb"}, "task type"),
        ({"inputs": {"n": float("inf")}}, "JSON"),
        ({"inputs": "\ud800"}, "JSON"),
        ({"authority_pubkey": "me"}, "64 hex"),
        ({"policy": "vp.schema_only.v2"}, "no policy"),
        ({"policy": "vp.schema_thresholds.v1", "policy_params": {"min_confidnce": 1}}, "min_confidnce"),
        ({"output_schema": {"type": "colour"}}, "output_schema"),
    ],
)
def test_bad_arguments_are_named_and_leave_no_task(local, options, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        decide(local, **options)
    assert local.tasks() == []


def test_the_policy_overrules_verifiers_that_approve_anything(local):
    executor = Executor({"answer": 5}, BLUE)
    schema = {"properties": {"answer": {"type": "string"}}}
    assert decide(local, executor=executor, output_schema=schema).output == BLUE
    assert "output.answer" in executor.requests[1].rejections[0].reason


def test_the_policy_can_be_the_only_verifier(local):
    options = {"policy": "vp.schema_thresholds.v1", "policy_params": {"min_confidence": 0.8}}
    executor = Executor({"confidence": 0.7}, {"confidence": 0.8})
    assert decide(local, executor=executor, verifiers={"p": PolicyVerifier()}, **options).output == {"confidence": 0.8}


def test_crosscheck_holds_verifiers_scores_to_min_score(local):
    options = {"policy": "vp.crosscheck.v1", "policy_params": {"min_score": 0.8}}
    with pytest.raises(NoQuorum, match="below min_score"):
        decide(local, {"check_summary": "ok"}, verifiers={"a": lambda *_: Verdict(True, score=0.6)}, **options)


def test_the_steps_one_by_one_decide_and_then_reuse(decisions):
    task = decisions.begin("colour", SKY, verifiers=["a", "b", "c"], task_id="t")
    assert (task.stage, task.seed_bundle, task.quorum_threshold) == ("EXPLORE", None, 2)
    for _ in range(2):
        assert decisions.record_verdict("t", BLUE, verifier="a", verdict=True).approvals == 1
    with pytest.raises(NoQuorum):
        decisions.finalize("t", BLUE)
    assert decisions.record_verdict("t", BLUE, verifier="b", verdict=True).outcome == "approved"
    with pytest.raises(NoQuorum):
        decisions.finalize("t", GREEN)
    decision = decisions.finalize("t", BLUE)
    assert (
        decision
        == decisions.finalize("t", BLUE)
        == decisions.begin("colour", SKY, verifiers=["a"], task_id="t").decision
    )
    assert hit_types(decisions, {"q": SKY["q"] + " please"}) == ["Similar"]

    again = decisions.begin("colour", SKY, verifiers=["a"])
    assert again.stage == "DECIDE"
    decisions.record_verdict(again.task_id, again.seed_bundle.hits[0].reuse_payload, verifier="a", verdict=True)
    assert decisions.finalize(again.task_id, BLUE).reused_from == "t"
    assert decisions.metrics("colour").executor_calls_saved == 1


def test_the_steps_blacklist_a_rejected_reuse(decisions):
    decide(decisions)
    decisions.begin("colour", SKY, verifiers=["a"], task_id="t")
    assert decisions.record_verdict("t", BLUE, verifier="a", verdict=False).outcome == "rejected"
    decisions.abandon("t")

    assert decisions.begin("colour", SKY, verifiers=["a"], task_id="t").stage == "DIVERGE_MODE"
    with pytest.raises(CandidateRefused, match="blacklisted"):
        decisions.record_verdict("t", BLUE, verifier="a", verdict=True)


def test_the_steps_refuse_strangers_changed_minds_and_latecomers(local):
    with pytest.raises(NotFound, match="begin"):
        local.record_verdict("t", BLUE, verifier="a", verdict=True)
    local.begin("colour", SKY, verifiers=["a", "b"], quorum=1, task_id="t")
    with pytest.raises(InvalidInput, match="no verifier 'z'"):
        local.record_verdict("t", BLUE, verifier="z", verdict=True)
    local.record_verdict("t", BLUE, verifier="a", verdict=True)
    with pytest.raises(Conflict, match="already judged"):
        local.record_verdict("t", BLUE, verifier="a", verdict=False)
    with pytest.raises(Conflict, match="begin"):
        decide(local, task_id="t", verifiers={"a": only(BLUE)})
    local.finalize("t", BLUE)
    with pytest.raises(Conflict, match="finalized"):
        local.record_verdict("t", BLUE, verifier="b", verdict=False)
    with pytest.raises(Conflict, match="finalized"):
        local.finalize("t", GREEN)


def test_listings_filter_and_page(decisions, clock):
    for n in range(3):
        decide(decisions, inputs=n, task_id=f"t{n}", subject="al" if n else None)
        clock.advance(seconds=1)
    decide(decisions, task_type="other", task_id="o")
    decisions.revoke("t1")

    assert [d.task_id for d in decisions.list(task_type="colour", limit=2, offset=1)] == ["t1", "t0"]
    assert [d.task_id for d in decisions.list(subject="al", status="active")] == ["t2"]
    assert [t.task_id for t in decisions.tasks(state="finalized", limit=2)] == ["o", "t2"]
    assert [(t.task_type, t.tasks) for t in decisions.task_types()] == [("colour", 3), ("other", 1)]
    for bad in ({"limit": -1}, {"status": "gone"}):
        with pytest.raises(InvalidInput):
            decisions.list(**bad)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda d, made: d.get(made), "task id is a text, not a value of type Decision"),
        (lambda d, made: d.revoke(made), "task id is a text"),
        (lambda d, made: d.finalize(made, BLUE), "task id is a text"),
        (lambda d, made: d.export_knowledge(task_id=7), "task_id is a text"),
        (lambda d, made: d.list(task_type=7), "task_type is a text"),
        (lambda d, made: d.blacklist.clear(7), "id is a text"),
        (lambda d, made: d.advisories.apply(7), "id is a text"),
        (lambda d, made: d.advisories.approve("a", admin_node_id="07" * 32, signature=b"1"), "signature is a text"),
        (lambda d, made: d.metrics(since="2026-01-01"), "datetime with a time zone"),
        (lambda d, made: d.metrics_by_window(every=3600), "timedelta"),
        (lambda d, made: decide(d, top_k=2), "no option 'top_k'. There are: .*topk"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(local, slip, message):
    made = decide(local)
    with pytest.raises(InvalidInput, match=message):
        slip(local, made)


def test_a_task_that_is_erased_while_it_is_being_decided_says_so_and_leaves_nothing(store):
    def executor(request):
        store.erase(subject="al")
        return BLUE

    with pytest.raises(NotFound, match="erased while"):
        decide(store.decisions, subject="al", executor=executor)
    assert store.decisions.tasks() == []
