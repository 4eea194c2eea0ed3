import pytest

import hardwon
from hardwon.decisions import NoQuorum, Verifier
from hardwon.decisions.hashing import hash_of
from tests.decisions.support import (
    BLUE,
    GREEN,
    SKY,
    SKY_REWORDED,
    Executor,
    Words,
    decide,
    hit_types,
    log,
    no,
    only,
    scores,
    yes,
)


def test_the_second_identical_task_is_verified_but_neither_executed_nor_embedded(decisions, embedder):
    first, executor, seen = decide(decisions, inputs={"a": 1, "b": 2}), Executor(GREEN), []
    embedder.calls = 0
    panel = {"a": lambda *both: not seen.append(both)}
    second = decide(decisions, inputs={"b": 2, "a": 1}, executor=executor, verifiers=panel)

    assert (second.output, second.reused, second.reused_from) == (BLUE, True, first.task_id)
    assert (executor.requests, embedder.calls, seen) == ([], 0, [({"a": 1, "b": 2}, BLUE)])


def test_a_hit_is_found_behind_any_number_of_newer_decisions(local):
    decide(local)
    for n in range(40):
        decide(local, n, inputs=n)
    assert (hit_types(local), hit_types(local, SKY_REWORDED)) == (["Exact"], ["Similar"])


def test_swapped_arguments_are_never_exact_and_never_returned_unverified(new_location):
    with hardwon.Store(new_location(), background=False) as store:
        decide(store.decisions, "A-5 B+5", "move 5 from A to B")
        executor = Executor("B-5 A+5")
        decision = decide(store.decisions, inputs="move 5 from B to A", executor=executor)

        assert (decision.output, decision.reused) == ("B-5 A+5", False)
        assert [(hit.hit_type, hit.reuse_payload) for hit in executor.requests[0].hits] == [("Similar", "A-5 B+5")]


def test_a_similar_hit_carries_its_similarity_and_needs_the_threshold(decisions):
    decide(decisions)
    (hit,) = decisions.lookup("colour", SKY_REWORDED).hits
    assert hit.confidence_hint == pytest.approx((6 / 7) ** 0.5, abs=1e-3)
    assert decisions.lookup("colour", SKY_REWORDED, min_similarity=0.95) is None
    assert decisions.lookup("colour", {"q": "refund my order"}) is None


def test_shared_words_order_hits_that_embed_alike(another, clock):
    class Blurry:
        name = "blurry"

        def embed(self, texts):
            return [[1.0, 0.0]] * len(texts)

    decisions = another(embedder=Blurry())
    for order in (17, 18, 19):
        decide(decisions, order, f"refund order {order}")
        clock.advance(seconds=1)
    assert [hit.reuse_payload for hit in decisions.lookup("colour", "please refund order 17").hits] == [17, 19, 18]


def test_repeats_of_one_decision_do_not_crowd_out_other_seeds(local):
    decide(local, GREEN, {"q": "what colour is the grass today"})
    for _ in range(20):
        decide(local, reuse_max_attempts=0)
    assert [hit.reuse_payload for hit in local.lookup("colour", SKY_REWORDED).hits] == [BLUE, GREEN]


@pytest.mark.parametrize(
    "other",
    [
        {"output_schema": {"type": "object"}},
        {"policy": "mine"},
        {"policy_version": "2"},
        {"verifiers": {"a": Verifier(yes, version="2")}},
    ],
)
def test_another_schema_policy_or_verifier_version_is_only_similar(local, other):
    decide(local)
    assert hit_types(local, **other) == ["Similar"]
    assert [decide(local, **other).reused for _ in range(2)] == [False, True]


def test_hits_stay_within_their_subject_type_and_tenant(store):
    decide(store.decisions, subject="al")
    decide(store.decisions, inputs="shared by nobody")
    for inputs in (SKY, SKY_REWORDED):
        assert hit_types(store.decisions, inputs, subject="al")
        assert not hit_types(store.decisions, inputs, subject="bo")
        assert not hit_types(store.decisions, inputs)
        assert not hit_types(store.decisions, inputs, "other", subject="al")
        assert not hit_types(store.for_tenant("other").decisions, inputs, subject="al")
    assert not hit_types(store.decisions, "shared by nobody", subject="al")


def test_every_lookup_is_recorded_until_retention_ends(decisions, clock):
    decide(decisions)
    for inputs in (SKY, SKY_REWORDED):
        clock.advance(seconds=1)
        decisions.lookup("colour", inputs)
    assert [(o.exact_hit_count, o.similar_hit_count) for o in decisions.lookups()] == [(0, 1), (1, 0), (0, 0)]

    clock.advance(days=91)
    assert (decisions.sweep().lookups_dropped, decisions.lookups(), decisions.metrics().tasks) == (3, [], 1)


def test_exact_reuse_works_without_the_model_and_a_sweep_catches_up(decisions, embedder):
    embedder.down = True
    assert [decide(decisions).reused for _ in range(2)] == [False, True]
    assert decisions.sweep().embedded == 0

    embedder.down = False
    assert (decisions.sweep().embedded, hit_types(decisions, SKY_REWORDED)) == (1, ["Similar"])


def test_reindex_mends_a_change_of_embedder(decisions, open_store):
    decide(decisions)
    changed = open_store(embedder=Words("other"), background=False).decisions
    assert (hit_types(changed), hit_types(changed, SKY_REWORDED)) == (["Exact"], [])
    assert (changed.reindex(), changed.reindex(), hit_types(changed, SKY_REWORDED)) == (1, 0, ["Similar"])


def test_an_answer_too_large_for_the_bundle_falls_back_to_plain_explore(local):
    decide(local, "word " * 7000)
    executor = Executor(BLUE)
    assert not decide(local, executor=executor).reused
    assert (executor.requests[0].stage, executor.requests[0].seed_bundle) == ("EXPLORE", None)


def test_reuse_can_go_through_the_executor(local):
    decide(local)
    executor = Executor(BLUE)
    assert decide(local, executor=executor, reuse_via_executor=True).reused
    assert [(r.stage, r.hits[0].hit_type) for r in executor.requests] == [("DECIDE", "Exact")]
    assert local.metrics().executor_calls_saved == 0

    assert not decide(local, GREEN, reuse_via_executor=True).reused
    assert GREEN in [hit.reuse_payload for hit in local.lookup("colour", SKY_REWORDED).hits]


@pytest.mark.parametrize(
    ("budget", "reused"),
    [
        ({"reuse_max_attempts": 0}, False),
        ({"reuse_verify_time_ms": 0}, False),
        ({"reuse_verify_cost_units": 29}, False),
        ({"reuse_verify_cost_units": 30}, True),
    ],
)
def test_past_a_budget_the_task_explores(local, budget, reused):
    decide(local)
    executor, panel = Executor(GREEN), {"a": Verifier(yes, cost_units=10), "b": Verifier(yes, cost_units=20)}
    assert decide(local, executor=executor, verifiers=panel, **budget).reused is reused
    assert [(r.stage, r.hits) for r in executor.requests] == ([] if reused else [("EXPLORE", [])])


@pytest.mark.parametrize(("takes_ms", "answer"), [(5000, BLUE), (5001, GREEN)])
def test_reuse_time_is_kept_by_the_clock(local, clock, takes_ms, answer):
    decide(local)
    panel = {"a": lambda *_: not clock.advance(milliseconds=takes_ms)}
    assert decide(local, GREEN, verifiers=panel, reuse_verify_time_ms=5000).output == answer
    assert local.blacklist.list() == []


@pytest.mark.parametrize(("attempts", "answer"), [(1, "fresh"), (2, BLUE)])
def test_further_attempts_try_older_answers(local, clock, attempts, answer):
    for earlier in (BLUE, GREEN):
        decide(local, earlier, reuse_max_attempts=0)
        clock.advance(seconds=1)
    panel = {"a": lambda _, output: output != GREEN}
    assert decide(local, "fresh", verifiers=panel, reuse_max_attempts=attempts).output == answer


def test_a_rejected_reuse_is_blacklisted_in_all_later_tasks_until_cleared(decisions):
    source = decide(decisions)
    executor = Executor(BLUE)
    with pytest.raises(NoQuorum, match="blacklisted"):
        decide(decisions, executor=executor, verifiers={"a": no, "b": no, "c": yes}, task_id="t")

    (event,) = log(decisions, "REUSE_REJECT_RECORDED")
    assert (event.ref, event.data["decision_ref"]["task_id"]) == ("t", source.task_id)
    assert event.data["reject_quorum_proof"] == ["reject-vote:a", "reject-vote:b"]
    assert scores(decisions) == {"a": (2000, 0), "b": (1000, 0), "c": (-1000, 0)}
    for bundle in (executor.requests[0].seed_bundle, decisions.lookup("colour", SKY)):
        assert (bundle.hits, bundle.constraints.must_avoid_blacklist_candidate_hashes) == ([], [hash_of(BLUE)])
    assert executor.requests[0].stage == "DIVERGE_MODE"
    assert not decisions.get(source.task_id).reusable
    assert decide(decisions, executor=Executor(BLUE, GREEN), policy="another").output == GREEN
    assert decide(decisions, inputs="the sea").output == decide(decisions, subject="al").output == BLUE

    (entry,) = decisions.blacklist.list()
    assert [len(decisions.blacklist.clear(entry.id)) for _ in range(2)] == [1, 0]
    assert decide(decisions).output == BLUE


def test_the_blacklist_travels_with_an_exact_hit_too(local):
    decide(local)
    decide(local, GREEN, verifiers={"a": only(GREEN)})
    bundle = local.lookup("colour", SKY)
    assert [hit.reuse_payload for hit in bundle.hits] == [GREEN]
    assert bundle.constraints.must_avoid_blacklist_candidate_hashes == [hash_of(BLUE)]


def test_an_outage_of_the_verifiers_blacklists_nothing(local):
    decide(local)
    with pytest.raises(NoQuorum):
        decide(local, verifiers={"a": lambda *_: 1 / 0})
    assert decide(local).reused


def test_reuse_does_not_put_off_expiry(decisions, clock):
    first = decide(decisions, ttl_ms=10_000)
    clock.advance(seconds=9)
    assert decide(decisions).reused
    clock.advance(seconds=1)

    assert hit_types(decisions) == hit_types(decisions, SKY_REWORDED) == []
    assert [d.task_id for d in decisions.list(status="expired")] == [first.task_id]
    assert [decisions.sweep().expired for _ in range(2)] == [1, 0]
    assert len(log(decisions, "DECISION_EXPIRED")) == 1


@pytest.mark.parametrize("which", ["source", "copy"])
def test_revoking_ends_the_answer_whichever_task_is_named(decisions, which):
    decide(decisions, task_id="source")
    decide(decisions, task_id="copy")
    assert decisions.revoke(which).status == "revoked"
    assert hit_types(decisions) == hit_types(decisions, SKY_REWORDED) == []


def test_a_decision_revoked_during_its_verification_is_not_reused(local):
    decide(local, task_id="t")
    assert decide(local, GREEN, verifiers={"a": lambda *_: bool(local.revoke("t"))}).output == GREEN


def test_metrics_count_each_task_once(decisions, clock):
    start = clock()

    def taking(ms, answer):
        return lambda _: clock.advance(milliseconds=ms) or answer

    panel = {"a": yes, "b": Verifier(yes, cost_units=4)}
    decide(decisions, executor=taking(100, BLUE), verifiers=panel, task_id="first")
    decide(decisions, verifiers=panel)
    decide(decisions, inputs=SKY_REWORDED, executor=taking(220, BLUE))
    clock.advance(days=1)
    decide(decisions, GREEN, verifiers={"a": only(GREEN)})
    decide(decisions, task_type="other")

    found = decisions.metrics("colour")
    assert (found.tasks, found.p95_latency_ms, found.executor_calls_saved) == (4, 220, 1)
    assert (found.reuse_hit_rate_exact, found.reuse_hit_rate_similar) == (2 / 4, 1 / 4)
    assert found.reuse_candidate_accept_rate == 1 / 2
    assert decisions.metrics("colour", since=start, until=clock()).reuse_candidate_accept_rate == 1
    assert [(day.window_start.day, day.tasks) for day in decisions.metrics_by_window("colour")] == [(5, 3), (6, 1)]
    first = decisions.task("first")
    assert (first.latency_ms, first.explore_ms, first.cost_units) == (100, 100, 1 + 1 + 4)
