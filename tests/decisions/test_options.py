"""Required verifiers, typed outputs, seeds' inputs, shared answers and expiring bans."""

import asyncio
import threading
import time
from datetime import date

import pytest
from pydantic import BaseModel, field_validator

import hardwon
from hardwon import Conflict, InvalidInput
from hardwon.decisions import NoQuorum, Verifier
from tests.decisions.support import (
    BLUE,
    GREEN,
    SKY,
    SKY_REWORDED,
    TOKEN,
    Executor,
    Words,
    decide,
    everything_stored,
    hit_types,
    no,
    only,
    scores,
    yes,
)

SHARED = {"share_across_subjects": True}


class Invoice(BaseModel):
    total: int
    due: date

    @field_validator("total")
    @classmethod
    def _even(cls, total):
        if total % 2:
            raise ValueError("must be even")
        return total


INVOICE = Invoice(total=42, due=date(2026, 1, 5))


@pytest.fixture
def hangs():
    released = threading.Event()
    yield lambda *_: released.wait(60)
    released.set()


def test_a_majority_cannot_outvote_a_required_verifier(decisions):
    executor, panel = Executor(BLUE, GREEN), {"a": yes, "b": yes, "guard": Verifier(only(GREEN), required=True)}
    assert decide(decisions, executor=executor, verifiers=panel).output == GREEN
    assert "required guard" in executor.requests[1].rejections[0].reason
    assert scores(decisions) == {"a": (0, 0), "b": (0, 0), "guard": (2000, 0)}


def test_a_required_verifier_rejects_a_reuse_alone_but_approves_nothing_alone(local):
    decide(local)
    guard = Verifier(only(GREEN), required=True)
    with pytest.raises(NoQuorum):
        decide(local, GREEN, verifiers={"a": only(BLUE), "b": only(BLUE), "guard": guard})
    assert len(local.blacklist.list()) == 1


def test_a_required_verifier_that_cannot_tell_blocks_without_blacklisting(local, hangs):
    decide(local)
    panel = {"a": yes, "b": yes, "guard": Verifier(hangs, required=True)}
    with pytest.raises(NoQuorum, match="required guard"):
        decide(local, verifiers=panel, verifier_timeout_ms=50, topk=1)
    assert local.blacklist.list() == []


def test_a_loop_of_ones_own_waits_for_the_required_verifier(decisions):
    task = decisions.begin("colour", SKY, verifiers={"a": {}, "b": {}, "guard": {"required": True}})
    outcomes = [decisions.record_verdict(task.task_id, BLUE, verifier=name, verdict=True).outcome for name in "ab"]
    assert outcomes == ["undecided"] * 2
    with pytest.raises(NoQuorum):
        decisions.finalize(task.task_id, BLUE)
    decisions.record_verdict(task.task_id, BLUE, verifier="guard", verdict=True)
    assert decisions.finalize(task.task_id, BLUE).output == BLUE


def test_a_verifiers_own_attribute_named_required_declares_nothing(local):
    class HasFields:
        required = ("colour",)

        def __call__(self, inputs, output):
            return False

    assert decide(local, verifiers={"a": yes, "b": yes, "fields": HasFields()}).output == BLUE
    with pytest.raises(InvalidInput, match="True or False"):
        Verifier(yes, required="yes")


@pytest.mark.parametrize("budget", [{}, {"reuse_verify_time_ms": 150}])
def test_reuse_does_not_wait_for_a_verifier_that_cannot_change_the_outcome(decisions, hangs, budget):
    decide(decisions)
    decision = decide(decisions, GREEN, verifiers={"a": yes, "b": yes, "c": hangs}, **budget)
    assert decision.reused
    assert decision.reason_details["verdicts"]["c"]["reason"] == "the others had settled it"
    assert scores(decisions)["c"] == (0, 0)


@pytest.mark.slow
def test_neither_a_rejection_nor_a_fresh_answer_waits_for_one_that_hangs(local, hangs):
    decide(local)
    decision = decide(local, GREEN, verifiers={"a": only(GREEN), "b": only(GREEN), "c": hangs})
    verdicts = local.task(decision.task_id).verdicts
    assert [one.reason for one in verdicts if one.verifier == "c"] == ["the others had settled it"] * 2


def test_reuse_waits_for_a_slow_verifier_that_is_required(local):
    decide(local)
    guard = Verifier(lambda _, output: time.sleep(0.3) or output == GREEN, required=True)
    assert decide(local, GREEN, verifiers={"a": yes, "b": yes, "guard": guard}).output == GREEN


@pytest.mark.parametrize("answer", [INVOICE, {"total": 42, "due": "2026-01-05"}])
def test_a_pydantic_model_types_the_output_whether_fresh_reused_or_repeated(decisions, answer):
    options = {"output_schema": Invoice, "verifiers": {"a": lambda _, output: output.due.year == 2026}}
    found = [decide(decisions, answer, task_id=id, **options) for id in ("first", "second", "first")]
    assert [(one.output, one.reused) for one in found] == [(INVOICE, False), (INVOICE, True), (INVOICE, False)]
    assert decisions.begin("colour", SKY, task_id="first", **options).decision.output == INVOICE
    assert decisions.get("first").typed(Invoice).output == INVOICE
    assert hit_types(decisions, output_schema=Invoice.model_json_schema()) == ["Exact"]


def test_an_answer_that_the_models_own_validators_refuse_goes_back_to_the_executor(local):
    executor = Executor({"total": "many"}, {"total": 41, "due": "2026-01-05"}, INVOICE)
    assert decide(local, executor=executor, output_schema=Invoice).output == INVOICE
    assert "must be even" in executor.requests[2].rejections[1].reason


def test_the_async_store_takes_required_verifiers_and_models(new_location):
    async def guard(inputs, output):
        return output.total == 42

    async def run():
        async with hardwon.AsyncStore(new_location(), embedder=Words(), background=False) as store:
            executor = Executor(INVOICE.model_copy(update={"total": 2}), INVOICE)
            panel = {"a": yes, "b": yes, "guard": Verifier(guard, required=True)}
            return await store.decisions.decide("bill", 1, executor=executor, verifiers=panel, output_schema=Invoice)

    assert asyncio.run(run()).output == INVOICE


def test_seeds_carry_their_own_redacted_inputs_on_request(decisions):
    decide(decisions, inputs={**SKY, "key": TOKEN})
    executor = Executor(GREEN)
    decide(decisions, inputs={**SKY_REWORDED, "key": TOKEN}, executor=executor, seed_inputs=True)
    (request,) = executor.requests
    assert request.hits[0].inputs["q"] == SKY["q"]
    assert request.to_wire()["seed_bundle"]["hits"][0]["inputs"] == request.hits[0].inputs

    (exact,) = decisions.lookup("colour", {**SKY, "key": TOKEN}, seed_inputs=True).hits
    assert exact.inputs == request.hits[0].inputs
    assert TOKEN not in repr(exact)
    assert "inputs" not in decisions.lookup("colour", SKY).hits[0].to_wire()


def test_inputs_too_long_for_a_bundle_cost_no_reuse(local):
    assert [decide(local, inputs="sky " * 20_000, seed_inputs=True).reused for _ in range(2)] == [False, True]


def test_a_shared_answer_reaches_other_subjects_but_its_inputs_do_not(decisions):
    decide(decisions, subject="al", **SHARED)
    decide(decisions, GREEN, "private", subject="al")
    assert decide(decisions, subject="bo", **SHARED).reused
    seen = {
        who: decisions.lookup("colour", SKY_REWORDED, subject=who, seed_inputs=True, **SHARED).hits[0].inputs
        for who in ("al", "bo", None)
    }
    assert seen == {"al": SKY, "bo": None, None: None}
    assert hit_types(decisions, subject="cy") == hit_types(decisions, "private", subject="bo", **SHARED) == []


def test_erasing_a_subject_takes_its_shared_answer_and_the_copies(store, decisions):
    decide(decisions, "ultramarine", subject="al", **SHARED)
    decide(decisions, subject="bo", **SHARED)
    decide(decisions, subject="cy", **SHARED)
    own = decide(decisions, GREEN, "the grass", subject="bo", **SHARED)
    assert store.erase(subject="cy").tasks == 1
    assert hit_types(decisions, subject="di", **SHARED) == ["Exact"]

    assert store.erase(subject="al").tasks == 2
    assert "ultramarine" not in everything_stored(decisions)
    assert [one.task_id for one in decisions.list()] == [own.task_id]


def test_a_shared_task_id_still_answers_one_subject_only(local):
    decide(local, subject="al", task_id="t", **SHARED)
    with pytest.raises(Conflict):
        decide(local, subject="bo", task_id="t", **SHARED)


def test_no_advisory_can_share_answers(local):
    with pytest.raises(InvalidInput):
        local.advisories.create(SHARED, reason="why not")


def test_the_new_options_travel_where_the_first_release_skips_them(another, clock):
    here, there = another(), another()
    decide(here, subject="al", **SHARED)
    decide(here, inputs="the sea")
    decide(here, GREEN, "the sea", verifiers={"a": only(GREEN)}, blacklist_ttl_ms=1000)
    document = here.export_knowledge(task_type="colour")
    contracts = [record["task"]["contract"] for record in document["hardwon"]["records"] if record["kind"] == "task"]
    assert not any({"share_across_subjects", "blacklist_ttl_ms"} & set(one["options"]) for one in contracts)

    there.import_knowledge(document)
    assert hit_types(there, SKY_REWORDED, subject="bo", **SHARED) == ["Similar"]
    assert there.blacklist.list() == here.blacklist.list() != []


def test_a_ban_can_expire(decisions, clock):
    source = decide(decisions)
    with pytest.raises(NoQuorum):
        decide(decisions, verifiers={"a": no}, blacklist_ttl_ms=60_000)
    clock.advance(seconds=59)
    assert (hit_types(decisions), len(decisions.blacklist.list())) == ([], 1)

    clock.advance(seconds=1)
    assert decisions.blacklist.list() == []
    assert decisions.blacklist.list(include_cleared=True)[0].expires_at == clock()
    assert decisions.get(source.task_id).reusable
    assert decide(decisions, GREEN).reused_from == source.task_id


def test_a_ban_for_good_outlasts_one_that_expires(local, clock):
    decide(local, task_id="t")
    with pytest.raises(InvalidInput, match="blacklist=True"):
        local.revoke("t", blacklist_ttl_ms=1000)
    for ttl_ms in (1000, None, 5000):
        local.revoke("t", blacklist=True, blacklist_ttl_ms=ttl_ms)
    clock.advance(days=1)
    assert [entry.expires_at for entry in local.blacklist.list()] == [None]


@pytest.mark.parametrize(
    ("other", "said"),
    [
        ({"output_schema": {"type": "object"}}, "another output_schema"),
        ({"policy": "mine", "policy_version": "2"}, "policy 'vp.schema_only.v1' and policy_version '1'"),
        ({"verifiers": {"a": Verifier(yes, version="2")}}, "the verifier versions {}, not {'a': '2'}"),
    ],
)
def test_a_hit_that_other_options_made_similar_says_so(local, caplog, other, said):
    decide(local)
    assert local.lookup("colour", SKY, **other).hits[0].note == f"The same inputs were decided with {said}."
    decide(local, **other)
    assert caplog.text.count(said) == 1
    assert local.lookup("colour", SKY_REWORDED).hits[0].note is None
