"""The burden of proof, for a model's lessons: what in the run, apart from the model's word, bears one out."""

from collections.abc import Sequence

from hardwon.learning.llm.counterpart import Counterpart
from hardwon.learning.llm.reply import Suggestion
from hardwon.learning.llm.vetting import Rejected
from hardwon.lessons.episodes import UNPROVED, episodes
from hardwon.lessons.run import Move, Run
from hardwon.privacy.lexicon import words
from hardwon.privacy.say_so import needs_a_person
from hardwon.traces.echo import without_echoes

_ONE_RUN = "A model guessed this from one run. It is served once another task bears it out."


def doubt(proposal: Suggestion, run: Run, other: Counterpart | None) -> str:
    """Why the lesson is only a guess so far; "" if the run proves it."""
    cited = [run.moves[step] for step in proposal.steps]
    if proposal.outcome == "success" and any(_gets_round_a_refusal(run, move) for move in cited):
        raise Rejected("it gets round a refusal")
    is_proved = _is_shown_by_an_error(proposal, run) or (
        other is not None and _names_the_difference(proposal, run, other)
    )
    return "" if is_proved else _ONE_RUN


def held(proposal: Suggestion, run: Run) -> str:
    return needs_a_person(proposal.text or "", [without_echoes(step.result or "") for step in run.trace.steps[-200:]])


def _gets_round_a_refusal(run: Run, move: Move) -> bool:
    return move.step.succeeded and run.is_off_limits(move)


def _is_shown_by_an_error(proposal: Suggestion, run: Run) -> bool:
    """It warns of an error that the tool stated, or advises what cured one while nothing else changed."""
    for episode in episodes(run):
        failed, resolution = episode.resolved
        if any(move.index in proposal.steps for move in (*episode.failures, *filter(None, [resolution.by]))):
            is_alone = resolution.by and not (resolution.fix or run.edits_between(failed, resolution.by))
            if proposal.outcome == "failure" or resolution.proof not in UNPROVED or is_alone:
                return True
    return False


def _names_the_difference(proposal: Suggestion, run: Run, other: Counterpart) -> bool:
    """A run that succeeded is the control: the lesson has to be about something that only one of the two did."""
    ours, theirs = _terms([Counterpart.call_of(run, move) for move in run.moves]), _terms(other.calls)
    said = f" {' '.join(words(proposal.text or ''))} "
    return any(f" {' '.join(words(term))} " in said for term in ours ^ theirs if len(term) > 2)


def _terms(calls: Sequence[str]) -> set[str]:
    return {
        term.strip('"')
        for call in calls
        for term in call.translate(str.maketrans("(),=", "    ")).split()
        if words(term)
    }
