import pytest

from hardwon import InvalidInput
from tests.decisions.support import decide, no, yes

TIE = {"a": {"decision": "yes"}, "b": {"decision": "no"}}


def chain(*steps, **policy):
    return {"tie_policy": {"chain": steps, **policy}}


def test_votes_are_trimmed_upper_cased_and_counted_by_field(local):
    result = local.aggregate("r", {**TIE, "c": {"decision": " Yes ", "answer": "42"}})
    assert (result.decision.value, result.decision.path) == ("YES", "WINNER_PATH")
    assert (result.decision.votes, result.answer.value, result.reexplore) == ({"YES": 2, "NO": 1}, "42", False)


def test_the_stochastic_draw_is_wattswarms(local):
    result = local.aggregate("run-7", TIE)
    assert (result.decision.value, result.decision.path, result.reexplore) == ("YES", "TIE_PATH", False)
    assert {local.aggregate(f"run-{n}", TIE).decision.value for n in range(20)} == {"YES", "NO"}


def test_reputation_comes_from_the_store(decisions):
    decide(decisions, verifiers={"a": no, "b": yes, "c": yes})
    result = decisions.aggregate("run-7", TIE, **chain("CONFIDENCE_WEIGHTED", "REPUTATION_WEIGHTED", "STOCHASTIC"))
    assert (result.decision.value, result.decision.resolved_by) == ("NO", "REPUTATION_WEIGHTED")
    assert result.agent_reputation_units == {"a": -1000, "b": 1000}


@pytest.mark.parametrize(("missing", "winner"), [("SKIP", None), ("UNIFORM", "NO")])
def test_an_agent_without_reputation_adds_nothing_or_one_unit(local, missing, winner):
    decide(local, verifiers={"a": lambda *_: 1 / 0, "c": yes}, quorum=1)
    assert (
        local.aggregate(
            "r", TIE, **chain("REPUTATION_WEIGHTED", reputation_weighted={"missing_reputation": missing})
        ).decision.value
        == winner
    )


def test_confidence_prefers_the_fields_own_and_is_clamped(local):
    def winner(a, b):
        outputs = {"a": {"decision": "yes", **a}, "b": {"decision": "no", **b}}
        return local.aggregate("r", outputs, **chain("CONFIDENCE_WEIGHTED")).decision.value

    assert winner({"decision_confidence": 0.4, "confidence": 1}, {}) == "NO"
    assert winner({"confidence": 9}, {"confidence": 1}) is None


@pytest.mark.parametrize(("outputs", "trouble"), [({}, "EMPTY"), (TIE, "QUORUM_NULL")])
def test_too_few_votes_ask_for_one_more_round_and_then_give_null(local, outputs, trouble):
    first = local.aggregate("r", outputs, quorum=2)
    assert (first.decision.value, first.decision.trouble, first.reexplore) == (None, trouble, True)
    assert not local.aggregate("r", outputs, quorum=2, earlier_rounds=[outputs]).reexplore


def test_later_rounds_count_agents_with_new_evidence_and_stop_without_any(local):
    policy = chain("REEXPLORE", "STOCHASTIC", reexplore={"max_tie_iterations": 5})
    assert local.aggregate("run-7", TIE, **policy).reexplore
    assert not local.aggregate("run-7", TIE, earlier_rounds=[TIE], **policy).reexplore
    informed = {**TIE, "b": {"decision": "no", "evidence": ["log line 7"]}}
    assert local.aggregate("run-7", informed, earlier_rounds=[TIE], **policy).decision.votes == {"NO": 1}


def test_an_unknown_step_is_named(local):
    with pytest.raises(InvalidInput, match=r"tie_policy\.chain"):
        local.aggregate("r", TIE, **chain("COIN"))
