"""Everything that the rules make of one run. It touches no database."""

from dataclasses import dataclass

from hardwon.cards.lessons import Lesson
from hardwon.learning import critic
from hardwon.learning.critic import Review
from hardwon.learning.errors import Episode, episodes, error_lessons
from hardwon.learning.lookups import lookup_lessons
from hardwon.learning.procedures import procedure_lessons
from hardwon.learning.run import Run
from hardwon.traces.model import Trace


@dataclass(frozen=True)
class Findings:
    run: Run
    episodes: list[Episode]
    review: Review
    lessons: list[Lesson]


def distil(trace: Trace) -> Findings:
    run = Run(trace)
    met = episodes(run)
    review = critic.review(run, met)
    trusted = review.correctness != "failure"
    lessons = [lesson for episode in met for lesson in error_lessons(run, episode, trusted=trusted)]
    lessons += lookup_lessons(run)
    if review.correctness == "success" and not review.cut_off and not review.looping_steps:
        lessons += procedure_lessons(run, verified=review.basis == "given")
    return Findings(run, met, review, lessons)


def recoveries(trace: Trace) -> list[Lesson]:
    """What a run that is still going has already shown: the errors that it got past."""
    run = Run(trace)
    lessons = (lesson for episode in episodes(run) for lesson in error_lessons(run, episode, trusted=True))
    return [lesson for lesson in lessons if lesson.detail["fix"]]


def why_nothing(findings: Findings) -> str:
    """For a run that gave no lesson."""
    moves = findings.run.moves
    if not moves:
        return "nothing to learn: it has no tool calls"
    if any(move.step.failed for move in moves):
        return "nothing to learn: what failed was the work itself, such as a test, not the use of a tool"
    if findings.review.correctness != "success":
        return "nothing to learn: no tool failed, and without a success its steps are no procedure"
    return "nothing to learn: no tool failed, no look-up was used, and its calls make no new procedure"
