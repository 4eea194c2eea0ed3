"""Guesses a task's answer from its Similar hits, and decides whether the guess is reused, checked or only watched."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from hardwon.context import Context
from hardwon.decisions.hashing import compact
from hardwon.decisions.memory import gate
from hardwon.decisions.memory.neighbours import Neighbour
from hardwon.decisions.memory.questions import Question
from hardwon.decisions.memory.similarity import overlap, words_of
from hardwon.decisions.options import Contract
from hardwon.decisions.repository import decisions, tasks
from hardwon.decisions.rows import GuessUse, SimilarAnswer
from hardwon.ids import digest

NEIGHBOURS = 16
SUPPORTERS = 3
"""An answer that fewer different inputs have had may be particular to them."""
NEAR_IDENTICAL = 2 / 3
"""The share of words that two inputs have in common."""


class Favourite(NamedTuple):
    nearest: Neighbour
    lead: float
    """How much nearer its supporters are than the nearest other answer."""


def favourite_among(neighbours: Sequence[Neighbour], text: str, min_similarity: float) -> Favourite | None:
    """The nearest answer, unless small differences in the inputs may change it."""
    ranked = sorted(neighbours, key=lambda one: one.similarity, reverse=True)
    supporters = [one for one in ranked if _answer(one) == _answer(ranked[0])][:SUPPORTERS]
    rivals = [one for one in ranked if _answer(one) != _answer(ranked[0])]
    if len(supporters) < SUPPORTERS:
        return None
    ours = words_of(text)
    # An embedding hardly sees a number, a name or the order of words, so the words themselves are compared.
    if any(overlap(ours, words_of(rival.text)) >= NEAR_IDENTICAL for rival in rivals):
        return Favourite(supporters[0], gate.CONTESTED)
    lead = fmean(one.similarity for one in supporters) - (rivals[0].similarity if rivals else min_similarity)
    if lead <= 0 or _differs_in_detail(ours, supporters):
        return None
    return Favourite(supporters[0], min(lead, 1.0))


def _answer(neighbour: Neighbour) -> str:
    return neighbour.precedent.decision.candidate_hash


def _differs_in_detail(ours: list[str], supporters: Sequence[Neighbour]) -> bool:
    """Ours has a supporter's words in another order, or differs in the words that the answer quotes from theirs."""
    theirs = [words_of(one.text) for one in supporters]
    quoted = set(words_of(compact(supporters[0].precedent.decision.output).decode())).intersection(*theirs)
    reordered = any(words != ours and set(words) == set(ours) for words in theirs)
    return reordered or [word for word in ours if word in quoted] != [word for word in theirs[0] if word in quoted]


def guess(
    context: Context, question: Question, contract: Contract, favourite: Favourite, task_id: str
) -> SimilarAnswer | None:
    """None for inputs whose answer has been called wrong before: those go to the executor."""
    options, node = contract.options, context.db.node
    assert options.max_wrong_reuse
    series = digest(question.task_type, contract.terms, context.search.embedder_name, options.min_similarity)
    with context.read() as session:
        if decisions.any_called_wrong(session, question.key):
            return None
        rows = tasks.trials(session, series, node, gate.memory(options.max_wrong_reuse))
    trials = [gate.SimilarCheck(lead, use == "checked", right) for lead, use, right in rows]
    least_lead, checked_share = gate.gate_after(trials, options.max_wrong_reuse)
    use: GuessUse = "watched"
    if least_lead is not None and favourite.lead >= least_lead:
        executes_anyway = options.reuse_via_executor or not contract.reuse_allowance
        use = "checked" if executes_anyway or _draw(task_id, question) < checked_share else "offered"
    answer, is_open = _answer(favourite.nearest), least_lead is not None
    return SimilarAnswer(candidate_hash=answer, series=series, lead=favourite.lead, use=use, gate_open=is_open)


def _draw(task_id: str, question: Question) -> float:
    """Uniform from 0 to 1, and the same whenever the task is tried again."""
    return int(digest(task_id, question.input_digest, length=8), 16) / 16**8
