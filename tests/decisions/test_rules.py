"""The pure rules, against WattSwarm's vectors and as properties."""

import hashlib
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon import InvalidInput
from hardwon.decisions import Candidate, SeedHit
from hardwon.decisions.deciding import policies
from hardwon.decisions.deciding.quorum import quality_earned, tally
from hardwon.decisions.deciding.requests import VerifyRequest
from hardwon.decisions.governance.settlement import delta, nth_payment
from hardwon.decisions.hashing import compact, from_ms, hash_of, hash_of_record
from hardwon.decisions.memory import bundles
from hardwon.decisions.memory.bundles import DecisionRef
from hardwon.decisions.memory.metrics import nearest_rank
from hardwon.decisions.options import Options

BLUE_DIGEST = "e9adb9d2a8d5e1c58be84f5ad9005121111e60e159b6b7337d8effdf22410ff9"
STATUSES = st.sampled_from(["passed", "failed", "inconclusive"])


def test_digests_are_wattswarms():
    assert hash_of({}) == "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"
    assert hash_of({"q": "café", "n": 2}) == "be5d39e9fd6aa23de7219c4d1779fe4254f57b8d1414eaab463aa2b60940aacb"
    assert hash_of({"answer": "blue"}) == BLUE_DIGEST
    assert hash_of(1) != hash_of(1.0)


def test_a_candidate_on_the_wire_hashes_as_wattswarm_expects():
    candidate = VerifyRequest("e1", None, Candidate({"answer": "blue"}), Options(), "n1", from_ms(1000)).to_wire()[
        "candidate"
    ]
    del candidate["output"]
    candidate["output_ref"]["uri"] = "mem://1"
    digest = hashlib.sha256(compact(candidate, sort_keys=False)).hexdigest()
    assert digest == "f50242e1e2a79a7029d882b3af64f7c2377d5a24137a6bcac41856b7206b7c04"


def test_a_typed_record_is_hashed_in_the_order_of_its_fields():
    assert hash_of_record({"z": 1, "a": {"y": 1, "b": 2}}) == hashlib.sha256(b'{"z":1,"a":{"b":2,"y":1}}').hexdigest()


def test_feedback_is_signed_as_wattswarm_signs_it(key):
    feedback = key.feedback("t-9", "BAD", reason="wrong total", at=from_ms(5000))
    assert feedback.signed_by == "ea4a6c63e29c520abef5507b132ec5f9954776aebebe7b92421eea691446d22c"
    assert feedback.signature == (
        "0d5f3b349457b2fefd02199086b17069da34e55b38a8b3be8ec327a2de628b0a"
        "29f7ffc4f18e55e29df2f72e04f3925c15b9f3e21a2c3c70c9f8287b5622640f"
    )
    assert key.seed not in repr(key)


@pytest.mark.parametrize(
    ("n", "weight", "w", "k", "units"),
    [
        (0, 0.1, 10, 50, 0),
        (1, 0.1, 10, 50, 196),
        (100, 0.1, 10, 50, 6666),
        (1, 0.25, 4, 1, 5000),
        (1, 0.3333, 7, 2, 7776),
        (1, 0.00004, 10, 50, 0),
    ],
)
def test_the_implicit_delta_is_wattswarms(n, weight, w, k, units):
    assert delta(n, weight, w, k) == units


@given(st.floats(0, 1), st.integers(0, 50), st.integers(1, 100), st.integers(2, 200))
def test_payments_add_up_to_delta_diminish_and_stay_under_the_ceiling(weight, w, k, n):
    options = Options(implicit_weight=weight, diminishing_w=w, diminishing_k=k)
    paid = [nth_payment(count, options) for count in range(1, n + 1)]
    ceiling = round(weight * 10_000 + 0.5) * w
    rounding = 2 * (ceiling / 10_000 + 1)

    assert sum(paid) == delta(n, weight, w, k) <= ceiling
    assert all(0 <= later <= earlier + rounding for earlier, later in pairwise(paid))


@given(st.lists(STATUSES, min_size=1, max_size=9), st.data())
def test_only_a_quorum_decides_and_no_later_verdict_overturns_it(statuses, data):
    quorum = data.draw(st.integers(1, len(statuses)))
    outcomes = [tally(statuses[:heard], quorum, len(statuses)).outcome for heard in range(len(statuses) + 1)]
    passes, fails = statuses.count("passed"), statuses.count("failed")

    assert (outcomes[-1] == "approved") == (passes >= quorum)
    assert (outcomes[-1] == "rejected") == (fails >= quorum > passes)
    assert set(outcomes) <= {"undecided", outcomes[-1]}
    assert tally(data.draw(st.permutations(statuses)), quorum, len(statuses)).outcome == outcomes[-1]


@given(st.lists(STATUSES, min_size=1, max_size=9))
def test_under_a_majority_a_panel_gains_its_margin(statuses):
    outcome = tally(statuses, len(statuses) // 2 + 1, len(statuses)).outcome
    margin = 0 if outcome == "undecided" else abs(statuses.count("passed") - statuses.count("failed"))
    assert sum(quality_earned(status, outcome) for status in statuses) == 1000 * margin


@pytest.mark.parametrize(
    ("samples", "p95"), [([], 0), ([220, 100], 220), (range(1, 21), 19), (range(1, 22), 20), (range(1, 1001), 950)]
)
def test_p95_is_the_nearest_rank_over_all_samples(samples, p95):
    assert nearest_rank(samples, 95) == p95


@pytest.mark.parametrize(
    ("policy", "params", "output", "codes", "score"),
    [
        ("schema_only", {}, {"n": 1}, (100,), 1.0),
        ("schema_only", {}, {}, (101,), 0.0),
        ("schema_thresholds", {"min_confidence": 0.5}, {"n": 1}, (102,), 0.2),
        ("schema_thresholds", {"max_len": 6}, {"n": 1}, (103,), 0.2),
        ("schema_thresholds", {"max_len": 7}, {"n": 1}, (100,), 1.0),
        ("crosscheck", {}, {"n": 1, "check_summary": " "}, (104,), 0.3),
        ("crosscheck", {"min_score": 0.95}, {"n": 1, "check_summary": "ok"}, (105,), 0.9),
        ("crosscheck", {"min_score": 0.9}, {"n": 1, "check_summary": "ok"}, (100,), 0.9),
    ],
)
def test_the_built_in_policies(policy, params, output, codes, score):
    options = Options(policy=f"vp.{policy}.v1", policy_params=params, output_schema={"required": ["n"]})
    verdict = policies.check(options, output)
    assert (verdict.passed, verdict.reason_codes, verdict.score) == (codes == (100,), codes, score)


def test_a_schema_never_reads_a_file(tmp_path):
    (tmp_path / "schema.json").write_text("{}")
    with pytest.raises(InvalidInput, match=r"fetches no \$ref"):
        policies.validate(Options(output_schema={"$ref": (tmp_path / "schema.json").as_uri()}))
    inside = Options(output_schema={"$ref": "#/$defs/n", "$defs": {"n": {"type": "integer"}}})
    assert [policies.check(inside, value).passed for value in (1, "1")] == [True, False]


def hit(size, codes=1):
    return SeedHit(
        hit_type="Similar",
        decision_ref=DecisionRef(task_id="t", epoch=1, final_commit_hash="0" * 64),
        reuse_payload="x" * (size - 2),
        evidence_digests=[],
        reason_codes_summary={"reason_codes": [100] * codes},
        confidence_hint=0.5,
    )


def test_the_caps_are_inclusive():
    assert bundles.pack([hit(32_768)], ["claim"], []).hits
    assert bundles.pack([hit(32_769)], ["claim"], []) is None
    assert bundles.pack([hit(10, codes=1100)], ["claim"], []) is None


@given(st.lists(st.integers(2, 40_000), max_size=8), st.integers(0, 300))
def test_a_bundle_keeps_the_first_hits_and_hashes_that_fit(sizes, barred):
    hits, hashes = [hit(size) for size in sizes], [hash_of(n) for n in range(barred)]
    small = [one for one, size in zip(hits, sizes, strict=True) if size <= 32_768]
    bundle = bundles.pack(hits, ["policy:p:1", "task_type:t"], hashes)

    assert (bundle is None) == (not small and not barred)
    if bundle:
        sent = bundle.constraints.must_avoid_blacklist_candidate_hashes
        assert len(compact(bundle.to_wire())) <= 65_536
        assert len(compact(bundle.constraints.to_wire())) <= 8192
        assert bundle.hits == small[: len(bundle.hits)] and bool(bundle.hits) == bool(small) and len(bundle.hits) <= 5
        assert sent == hashes[: len(sent)] and len(sent) >= min(barred, 100)
