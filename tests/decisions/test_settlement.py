from datetime import timedelta
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hardwon import Conflict, InvalidInput, NotFound
from hardwon.decisions import BadSignature, SigningKey
from hardwon.decisions.governance.settlement import delta
from hardwon.decisions.governance.signing import is_signed
from tests.decisions.support import GREEN, SKY_REWORDED, TOKEN, decide, hit_types, log, no, only, scores, yes

PANEL = {"a": yes, "b": yes, "dissenter": no}


def test_a_quiet_window_pays_the_approvers_once(decisions, clock):
    decide(decisions, verifiers=PANEL)
    clock.advance(days=1)
    assert decisions.sweep().settled == 0
    clock.advance(milliseconds=1)
    assert [decisions.sweep().settled for _ in range(2)] == [1, 0]
    assert scores(decisions) == {"a": (1000, 196), "b": (1000, 196), "dissenter": (-1000, 0)}


def test_bad_feedback_costs_the_approvers_once_and_withdraws_the_decision(decisions, clock, key):
    decide(decisions, verifiers=PANEL, task_id="t", authority_pubkey=f"ed25519:{key.public_key}")
    feedback = key.feedback("t", "BAD", reason="it is grey", at=clock())
    assert decisions.report_feedback(feedback) == decisions.report_feedback(feedback.model_dump())
    with pytest.raises(Conflict, match="counts once"):
        decisions.report_feedback(key.feedback("t", "GOOD", at=clock()))
    clock.advance(days=2)
    decisions.sweep()

    assert scores(decisions) == {"a": (-29_000, -30_000), "b": (-29_000, -30_000), "dissenter": (-1000, 0)}
    assert decisions.get("t").status == "withdrawn"
    assert hit_types(decisions) == hit_types(decisions, SKY_REWORDED) == []
    assert decisions.task("t").settlement.feedback == feedback
    assert [event.data["signature"] for event in log(decisions, "TASK_FEEDBACK_REPORTED")] == [feedback.signature]


def test_silence_pays_nothing_for_an_answer_that_was_called_wrong(local, clock, key):
    decide(local, verifiers={"of-source": yes})
    decide(local, task_id="copy", authority_pubkey=key.public_key)
    local.report_feedback(key.feedback("copy", "BAD", at=clock()))
    local.revoke(decide(local, inputs="revoked", verifiers={"of-revoked": yes}).task_id)
    decide(local, inputs="expired", verifiers={"of-expired": yes}, ttl_ms=1)
    clock.advance(hours=1)
    local.sweep()
    clock.advance(days=1)

    assert [local.sweep().settled for _ in range(2)] == [3, 0]
    assert [scores(local)[name][1] for name in ("of-source", "of-revoked", "of-expired")] == [0, 0, 196]


def test_bad_feedback_on_a_reuse_withdraws_its_source(local, clock, key):
    decide(local, task_id="source")
    decide(local, task_id="copy", authority_pubkey=key.public_key)
    local.report_feedback(key.feedback("copy", "BAD", at=clock()))
    assert (local.get("source").status, hit_types(local)) == ("withdrawn", [])


def test_feedback_that_is_forged_misdated_or_late_changes_nothing(local, clock, key):
    decide(local, task_id="t", authority_pubkey=key.public_key)
    decide(local, task_id="unowned")
    good, stranger = key.feedback("t", "GOOD", at=clock()), SigningKey.generate().feedback("t", "BAD", at=clock())
    for feedback, error in [
        (stranger, BadSignature),
        (stranger.model_copy(update={"signed_by": key.public_key}), BadSignature),
        (good.model_copy(update={"outcome": "BAD"}), BadSignature),
        (key.feedback("unowned", "BAD", at=clock()), BadSignature),
        (key.feedback("missing", "BAD", at=clock()), NotFound),
        (key.feedback("t", "BAD", epoch=2, at=clock()), InvalidInput),
        (key.feedback("t", "BAD", at=clock() - timedelta(seconds=1)), InvalidInput),
        ({"task_id": "t"}, InvalidInput),
    ]:
        with pytest.raises(error):
            local.report_feedback(feedback)
    clock.advance(days=1, seconds=1)
    with pytest.raises(Conflict, match="closed"):
        local.report_feedback(good)
    assert (scores(local), local.get("t").status) == ({"a": (2000, 0)}, "active")


def test_reputation_follows_from_the_outcomes_in_any_order(store, clock, key):
    tenants = count()

    @settings(max_examples=10, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.sampled_from(["GOOD", "BAD", "quiet", "sweep"]), min_size=1, max_size=7))
    def check(story):
        decisions = store.for_tenant(f"tenant {next(tenants)}").decisions
        for n, step in enumerate(story):
            decide(decisions, inputs=n, task_id=f"t{n}", authority_pubkey=key.public_key)
            if step in ("GOOD", "BAD"):
                for _ in range(2):
                    decisions.report_feedback(key.feedback(f"t{n}", step, at=clock()))
            elif step == "sweep":
                clock.advance(days=2)
                decisions.sweep()
        clock.advance(days=2)
        decisions.sweep()
        bad = story.count("BAD")
        earned = delta(len(story) - bad, 0.1, 10, 50)
        assert scores(decisions) == {"a": (1000 * len(story) - 30_000 * bad, earned - 30_000 * bad)}

    check()


@pytest.mark.parametrize("named", ["source", "copy-1"])
def test_bad_feedback_withdraws_every_reuse_and_nobody_is_paid_for_them(decisions, clock, key, named):
    ids = ["source", "copy-0", "copy-1", "copy-2"]
    for id in ids:
        decide(decisions, task_id=id, verifiers={id: yes}, authority_pubkey=key.public_key)
    decide(decisions, inputs="the sea", task_id="other", verifiers={"other": yes})
    decisions.report_feedback(key.feedback(decisions.get(named), "BAD", at=clock()))
    clock.advance(days=2)
    decisions.sweep()

    assert [decisions.get(id).status for id in [*ids, "other"]] == ["withdrawn"] * 4 + ["active"]
    paid = {name: stability for name, (_, stability) in scores(decisions).items()}
    assert paid == {**dict.fromkeys(ids, 0), named: -30_000, "other": 196}


def test_revoking_a_decision_revokes_its_reuses(local):
    source, copy = decide(local), decide(local)
    local.revoke(source.task_id)
    assert local.get(copy.task_id).status == "revoked"


@pytest.mark.parametrize(("cleared", "earned"), [(False, 0), (True, 196)])
def test_silence_pays_nothing_for_an_answer_that_stands_on_the_blacklist(decisions, clock, cleared, earned):
    decide(decisions, verifiers={"of-source": yes})
    decide(decisions, verifiers={"of-copy": yes})
    decide(decisions, GREEN, verifiers={"strict": only(GREEN)})
    if cleared:
        decisions.blacklist.clear(decisions.blacklist.list()[0].id)
    clock.advance(days=2)
    decisions.sweep()
    assert [scores(decisions)[name][1] for name in ("of-source", "of-copy", "strict")] == [earned, earned, 196]


def test_feedback_on_a_decision_counts_for_no_other_tenant_or_decision(store, another, clock, key):
    ours, theirs, elsewhere = store.for_tenant("a").decisions, store.for_tenant("b").decisions, another(tenant="a")
    mine, *_ = (decide(one, task_id="invoice-1", authority_pubkey=key.public_key) for one in (ours, theirs, elsewhere))
    feedback = key.feedback(mine, "BAD", at=clock())
    relabelled = {"tenant": "b", "final_commit_hash": theirs.get("invoice-1").final_commit_hash}
    for decisions, sent in [
        (theirs, feedback),
        (theirs, feedback.model_copy(update=relabelled)),
        (theirs, feedback.model_dump(exclude=set(relabelled))),
        (elsewhere, feedback),
    ]:
        with pytest.raises(BadSignature):
            decisions.report_feedback(sent)
        assert decisions.get("invoice-1").status == "active"
    assert ours.report_feedback(feedback.model_dump()).outcome == "BAD"
    assert ours.task("invoice-1").settlement.feedback == feedback


def test_bound_feedback_finds_its_decision_among_those_of_one_id(another, clock, key):
    here, there = another(), another()
    decide(here, task_id="t", authority_pubkey=key.public_key)
    meant = decide(there, GREEN, task_id="t", authority_pubkey=key.public_key)
    here.import_knowledge(there.export_knowledge(task_id="t"))
    here.report_feedback(key.feedback(meant, "BAD", at=clock()))
    assert [one.output for one in here.list(status="withdrawn")] == [GREEN]


def test_unbound_feedback_can_be_switched_off(another, clock, key):
    strict = another(accept_unbound_feedback=False)
    decision = decide(strict, task_id="t", authority_pubkey=key.public_key)
    with pytest.raises(BadSignature, match="accept_unbound_feedback"):
        strict.report_feedback(key.feedback("t", "BAD", at=clock()))
    with pytest.raises(InvalidInput, match="both"):
        key.feedback("t", "BAD", tenant="default")
    assert strict.report_feedback(key.feedback(decision, "GOOD", at=clock())).outcome == "GOOD"


def test_a_reuse_that_was_paid_before_its_source_got_bad_feedback_loses_that_pay(decisions, clock, key):
    source = decide(decisions, authority_pubkey=key.public_key)
    decide(decisions, verifiers={"of-copy": yes}, window_ms=1000)
    clock.advance(hours=1)
    decisions.sweep()
    assert scores(decisions)["of-copy"] == (1000, 196)
    decisions.report_feedback(key.feedback(source, "BAD", at=clock()))
    assert scores(decisions)["of-copy"] == (1000, 0)


def test_bound_feedback_still_verifies_once_a_secret_in_its_reason_is_redacted(local, clock, key):
    decision = decide(local, authority_pubkey=key.public_key)
    signed = key.feedback(decision, "BAD", reason=f"it leaked {TOKEN}", at=clock())
    with pytest.raises(BadSignature):
        local.report_feedback(signed.with_reason("words that nobody signed"))
    kept = local.report_feedback(signed).feedback
    assert TOKEN not in kept.reason
    assert is_signed(kept.message, kept.signature, key.public_key)
