from datetime import timedelta
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hardwon import Conflict, InvalidInput, NotFound
from hardwon.decisions import BadSignature, SigningKey
from hardwon.decisions.governance.settlement import delta
from tests.decisions.support import SKY_REWORDED, decide, hit_types, log, no, scores, yes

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
