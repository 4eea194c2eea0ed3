from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hardwon import Conflict, HardwonError, InvalidInput, NotFound
from hardwon.decisions import BadSignature, NoQuorum, SigningKey
from tests.decisions.support import GREEN, approve, decide, hit_types, log, only

NO_REUSE = {"reuse_max_attempts": 0}


def test_an_applied_advisory_changes_what_later_tasks_accept(decisions, key):
    policy = {"policy": "vp.schema_thresholds.v1", "policy_params": {"min_confidence": 0.5}}
    unsure = {"confidence": 0.6}
    decisions.advisories.add_admin(key.public_key)
    stricter = {"policy_params": {"min_confidence": 0.9}}
    advisory = decisions.advisories.create(stricter, reason="too lax", policy_id=policy["policy"], task_type="colour")
    approve(decisions, advisory, key)
    assert decide(decisions, unsure, **policy)

    assert decisions.advisories.apply(advisory.advisory_id).in_effect
    assert hit_types(decisions, **policy) == ["Similar"]
    with pytest.raises(NoQuorum, match=r"below 0\.9"):
        decide(decisions, unsure, **policy)
    assert [decide(decisions, {"confidence": 1}, **policy).reused for _ in range(2)] == [False, True]
    assert decide(decisions, unsure, task_type="other", **policy)
    story = [event for event in log(decisions) if event.ref == advisory.advisory_id]
    assert [e.kind for e in story] == ["ADVISORY_CREATED", "ADVISORY_APPROVED", "ADVISORY_APPLIED", "POLICY_TUNED"]
    assert story[1].data["admin_node_id"] == key.public_key
    assert story[3].data["to_policy_hash"] == advisory.suggested_policy_hash


def test_a_later_advisory_overrides_an_earlier_one(local, key):
    local.advisories.add_admin(key.public_key)
    for changes in ({"topk": 7, **NO_REUSE}, {"reuse_max_attempts": 2}):
        local.advisories.apply(approve(local, local.advisories.create(changes, reason="why not"), key).advisory_id)
    options = local.effective_options("colour", topk=1)
    assert (options.topk, options.reuse_max_attempts) == (7, 2)


def test_a_signature_is_worthless_for_another_advisory_tenant_or_store(store, another, key):
    places = [store.decisions, store.for_tenant("other").decisions, another()]
    for decisions in places:
        decisions.advisories.add_admin(key.public_key)
        for name in "ab":
            decisions.advisories.create(NO_REUSE, reason="why not", advisory_id=name)
    signature = key.sign(store.decisions.advisories.get("a").approval_message)

    for decisions, name in zip(places, "baa", strict=True):
        with pytest.raises(BadSignature):
            decisions.advisories.approve(name, admin_node_id=key.public_key, signature=signature)
    assert store.decisions.advisories.approve("a", admin_node_id=key.public_key, signature=signature)


def test_a_removed_admins_approval_cannot_be_applied(local, key):
    local.advisories.add_admin(key.public_key)
    advisory = approve(local, local.advisories.create(NO_REUSE, reason="why not"), key)
    local.advisories.remove_admin(key.public_key)
    with pytest.raises(BadSignature, match="not a registered admin"):
        local.advisories.apply(advisory.advisory_id)


@pytest.mark.parametrize("changes", [{}, {"topk": 0}, {"authority_pubkey": "07" * 32}, {"policy_params": {"x": 1}}])
def test_an_advisory_that_could_not_work_is_refused(local, changes):
    with pytest.raises(InvalidInput):
        local.advisories.create(changes, reason="why not")


@pytest.mark.slow
def test_only_the_steps_in_order_and_rightly_signed_tune_a_policy(store, key):
    tenants, stranger = count(), SigningKey("08" * 32)
    moves = {
        (None, "create"): "created",
        ("created", "approve"): "approved",
        ("approved", "apply"): "applied",
        ("created", "reject"): "rejected",
        ("approved", "reject"): "rejected",
    }
    steps = st.sampled_from(["create", "approve", "apply", "reject", "stranger", "forge", "apply another"])

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(st.integers(0, 3), st.lists(steps, max_size=7))
    def check(head_start, story):
        decisions, state = store.for_tenant(f"tenant {next(tenants)}").decisions, None
        advisories = decisions.advisories
        advisories.add_admin(key.public_key)
        act = {
            "create": lambda: advisories.create(NO_REUSE, reason="why not", advisory_id="a"),
            "approve": lambda: approve(decisions, advisories.get("a"), key),
            "stranger": lambda: approve(decisions, advisories.get("a"), stranger),
            "forge": lambda: advisories.approve("a", admin_node_id=key.public_key, signature=key.sign("a")),
            "apply": lambda: advisories.apply("a"),
            "apply another": lambda: advisories.apply("a", policy_hash="0" * 64),
            "reject": lambda: advisories.reject("a"),
        }
        for step in ["create", "approve", "apply"][:head_start] + story:
            if (state, step) in moves:
                state = moves[state, step]
                assert act[step]().status == state
            else:
                before = log(decisions)
                with pytest.raises(HardwonError if state else NotFound):
                    act[step]()
                assert log(decisions) == before
            assert decisions.effective_options("colour").reuse_max_attempts == (0 if state == "applied" else 1)

    check()


def test_the_store_suggests_ending_reuse_that_keeps_failing_and_waits_for_an_admin(decisions, clock):
    def fail_reuse(*questions):
        clock.advance(seconds=1)
        for inputs in questions:
            decide(decisions, inputs=inputs)
            decide(decisions, GREEN, inputs, verifiers={"a": only(GREEN)})
        return decisions.sweep().advisories_raised

    assert [fail_reuse(1, 2), fail_reuse(3), fail_reuse(4, 5, 6)] == [0, 1, 0]
    (advisory,) = decisions.advisories.list()
    assert (advisory.author, advisory.status, advisory.task_type) == ("store", "created", "colour")
    assert advisory.changes == NO_REUSE
    with pytest.raises(Conflict):
        decisions.advisories.apply(advisory.advisory_id)

    decisions.advisories.reject(advisory.advisory_id)
    assert [fail_reuse(), fail_reuse(7, 8, 9)] == [0, 1]


def test_a_few_rejections_among_many_reuses_raise_nothing(local):
    for inputs in range(3):
        for _ in range(3):
            decide(local, inputs=inputs)
        decide(local, GREEN, inputs, verifiers={"a": only(GREEN)})
    assert local.sweep().advisories_raised == 0
