import random
from itertools import permutations

import pytest

import hardwon
from hardwon.decisions.memory import gate
from hardwon.decisions.memory.gate import SimilarCheck
from tests.decisions.support import Executor, decide, only, yes

TOPICS = {"cards": "lost stolen wallet blocked plastic chip", "rates": "exchange dollars euros fee abroad travel"}
LIMIT = {"max_wrong_reuse": 0.25}


class Stream:
    """Requests on two topics, never worded the same way twice. Ids are fixed, and with them the draws for checks."""

    def __init__(self, decisions, clock):
        self.decisions, self.clock, self.count = decisions, clock, 0

    def next(self):
        self.count += 1
        self.clock.advance(seconds=1)
        topic = list(TOPICS)[self.count % 2]
        return topic, f"{TOPICS[topic]} word{self.count}", f"t{self.count}"

    def run(self, tasks, answer=lambda topic: topic, **options):
        requests = (self.next() for _ in range(tasks))
        return [decide(self.decisions, answer(t), text, task_id=id, **LIMIT | options) for t, text, id in requests]


@pytest.fixture
def stream(local, clock):
    return Stream(local, clock)


def test_it_starts_closed_then_saves_calls_and_keeps_checking(decisions, clock):
    stream = Stream(decisions, clock)
    # Each topic needs three supporters, and five trials without a fault put Wilson's bound under a quarter.
    assert not any(one.reused for one in stream.run(2 * 3 + 5))
    assert decisions.metrics("colour").similar_reuse_open is False

    later = stream.run(40)
    reused = [one for one in later if one.reused]
    assert [one.output for one in later] == [list(TOPICS)[n % 2] for n in range(12, 52)]
    assert all(one.reused_similar for one in reused)
    metrics = decisions.metrics("colour")
    assert metrics.similar_calls_saved == metrics.executor_calls_saved == len(reused) >= 25
    assert metrics.similar_checks > 0
    assert (metrics.similar_error_rate, metrics.similar_reuse_open) == (0, True)


@pytest.mark.parametrize(
    "other",
    [
        {"max_wrong_reuse": None},
        {"max_wrong_reuse": 0},
        {"max_wrong_reuse": 0.02},
        {"reuse_max_attempts": 0},
        {"reuse_via_executor": True},
        {"task_type": "other"},
        {"policy_version": "2"},
    ],
)
def test_what_was_learned_opens_nothing_else(stream, other):
    assert any(one.reused for one in stream.run(20))
    assert not any(one.reused for one in stream.run(8, **other))


def test_a_subject_is_only_ever_given_its_own_answers(stream):
    stream.run(20)
    own = stream.run(12, lambda topic: f"al's {topic}", subject="al")
    assert {one.output for one in own} == {"al's cards", "al's rates"}
    assert any(one.reused_similar for one in own)


@pytest.mark.slow
def test_it_closes_when_the_answers_drift(stream):
    stream.run(30)
    drifted = stream.run(50, answer=lambda topic: f"new {topic}")
    assert not any(one.reused for one in drifted[30:])
    metrics = stream.decisions.metrics("colour")
    assert metrics.similar_error_rate == metrics.similar_checks_wrong / metrics.similar_checks > 0


def test_a_similar_hit_must_pass_the_verifiers(stream):
    stream.run(20)
    assert {one.output for one in stream.run(1, lambda _: "other", verifiers={"a": only("other")})} == {"other"}
    assert stream.decisions.metrics().reuse_attempted == stream.decisions.metrics().reuse_accepted + 1


def test_a_loop_of_ones_own_is_offered_the_similar_hit(stream):
    decisions, stages = stream.decisions, []
    for topic, text, id in (stream.next() for _ in range(22)):
        task = decisions.begin("colour", text, verifiers=["a"], task_id=id, **LIMIT)
        stages.append(task.stage)
        if task.stage == "DECIDE":
            assert [(hit.hit_type, hit.reuse_payload) for hit in task.seed_bundle.hits] == [("Similar", topic)]
        decisions.record_verdict(id, topic, verifier="a", verdict=True)
        assert decisions.finalize(id, topic).reused_similar == (task.stage == "DECIDE")
    assert decisions.metrics().similar_calls_saved == stages.count("DECIDE") > 0


def test_a_wrong_similar_reuse_is_not_repeated_and_spares_its_source(stream):
    decisions = stream.decisions
    first, *others = (one for one in stream.run(24) if one.reused)
    decisions.revoke(first.task_id)
    assert decisions.get(first.reused_from).status == "active"
    assert not decide(decisions, "other", first.inputs, task_id="again", **LIMIT).reused

    decisions.revoke(others[0].reused_from)
    assert decisions.get(others[0].task_id).status == "revoked"


def test_another_nodes_trials_open_nothing_here(stream, another, clock):
    stream.run(20)
    copy = Stream(another(), clock)
    copy.count = stream.count
    copy.decisions.import_knowledge(stream.decisions.export_knowledge(task_type="colour"))
    assert not any(one.reused for one in copy.run(5))
    assert copy.decisions.metrics().similar_calls_saved == stream.decisions.metrics().similar_calls_saved > 0


@pytest.mark.parametrize(
    ("earlier", "asked"),
    [
        ("move {n} from savings to checking", "move {n} from checking to savings"),
        ("move 5 from savings to checking {n}", "move 6 from savings to checking {n}"),
    ],
)
def test_an_open_gate_reuses_no_answer_that_quotes_other_details(stream, earlier, asked):
    stream.run(30)
    for n in ("now", "today", "please"):
        decide(stream.decisions, {"savings": -5, "checking": 5}, earlier.format(n=n), **LIMIT)
    assert not decide(stream.decisions, "other", asked.format(n="quickly"), task_id="asked", **LIMIT).reused


@pytest.mark.slow
@pytest.mark.parametrize(
    "answer",
    [lambda n, a, b: {a: -n, b: n}, lambda n, a, b: a < b, lambda n, a, b: "review" if n > 3 else "ok"],
    ids=["echo", "direction", "amount"],
)
def test_nothing_is_reused_where_near_identical_inputs_have_different_answers(new_location, answer):
    moves = [(how, n, a, b) for how in ("move", "please move") for n in range(1, 9) for a, b in permutations("ABCD", 2)]
    random.Random(0).shuffle(moves)
    with hardwon.Store(new_location(), background=False) as store:
        for how, n, a, b in moves:
            executor, text = Executor(answer(n, a, b)), f"{how} {n} from {a} to {b}"
            store.decisions.decide("move", text, executor=executor, verifiers={"a": yes}, max_wrong_reuse=0.02)
        assert store.decisions.metrics().executor_calls_saved == 0


def test_the_gate_opens_only_once_the_trials_bound_the_error():
    needed = 81  # 1.282 ** 2 * (1 - 0.02) / 0.02, rounded up
    trials = [SimilarCheck(0.3, False, True)] * needed
    assert [gate.gate_after(trials[:n], 0.02).least_lead for n in (0, needed - 1, needed)] == [None, None, 0.3]


def test_the_gate_opens_down_to_the_lead_where_errors_begin():
    trials = [SimilarCheck(0.3, False, True)] * 200 + [SimilarCheck(0.2, False, True)] * 50
    trials += [SimilarCheck(0.1, False, n < 40) for n in range(50)]
    assert gate.gate_after(trials, 0.02).least_lead == 0.2


def test_one_wrong_check_brings_probation_and_three_close_the_gate():
    right, wrong = SimilarCheck(0.3, True, True), SimilarCheck(0.3, True, False)
    history = [right] * 900
    assert gate.gate_after([*history, wrong], 0.02) == (0.3, 1.0)
    assert gate.gate_after([*history, wrong, *[right] * gate.PROBATION], 0.02) == (0.3, gate.CHECKED_SHARE)
    assert gate.gate_after([*history, *[wrong] * 3], 0.02).least_lead is None
    assert gate.gate_after([*history, *[wrong] * 3, *[right] * 81], 0.02).least_lead == 0.3


def test_a_creeping_error_closes_the_gate_although_the_average_is_within_the_limit():
    creep = [SimilarCheck(0.3, True, n % 7 != 6) for n in range(70)]
    assert gate.gate_after([*[SimilarCheck(0.3, True, True)] * 900, *creep], 0.02).least_lead is None


@pytest.mark.parametrize(("contested", "least_lead"), [(200, 0.3), (201, None)])
def test_the_gate_stays_closed_for_a_type_in_which_small_differences_mostly_decide(contested, least_lead):
    trials = [SimilarCheck(0.3, False, True)] * 200 + [SimilarCheck(gate.CONTESTED, False, True)] * contested
    assert gate.gate_after(trials, 0.02).least_lead == least_lead
