"""Everything that the rules make of one run. It touches no database."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hardwon.learning import critic
from hardwon.learning.critic import Review
from hardwon.lessons.episodes import Episode, episodes
from hardwon.lessons.model import Judgement, Lesson
from hardwon.lessons.registry import KINDS
from hardwon.lessons.run import TRUSTED_SCOPES, Run
from hardwon.traces.model import Trace


@dataclass(frozen=True)
class Findings:
    run: Run
    episodes: list[Episode]
    review: Review
    judgement: Judgement

    @cached_property
    def lessons(self) -> list[Lesson[Any]]:
        return [
            lesson for view in self.run.views for kind in KINDS.values() for lesson in kind.find(view, self.judgement)
        ]


def distil(trace: Trace, trusted_scopes: Sequence[str] = TRUSTED_SCOPES) -> Findings:
    run = Run(trace, trusted_scopes)
    review = critic.review(run, episodes(run))
    is_smooth = not review.cut_off and not review.looping_steps
    return Findings(run, episodes(run), review, Judgement(critic.succeeded(review), review.basis == "given", is_smooth))


def recoveries(trace: Trace, trusted_scopes: Sequence[str]) -> list[Lesson[Any]]:
    """What a run that is still going has already shown: the errors that it got past."""
    lessons = (lesson for view in Run(trace, trusted_scopes).views for lesson in KINDS["error"].find(view, Judgement()))
    return [lesson for lesson in lessons if lesson.detail.fix]


def why_nothing(findings: Findings) -> str:
    """For a run that changed no card."""
    moves = findings.run.moves
    if any(KINDS[lesson.key.family].makes_cards for lesson in findings.lessons):
        return "no card yet: another task has to show the same"
    if not moves:
        return "nothing to learn: it has no tool calls"
    if any(move.error for move in moves):
        return "nothing to learn: its errors were this task's own slips, which no later task need meet"
    if any(move.step.failed for move in moves):
        return "nothing to learn: what failed was the work itself, such as a test, not the use of a tool"
    if findings.review.correctness != "success":
        return "nothing to learn: no tool failed, and without a success its steps are no procedure"
    return "nothing to learn: no tool failed, no look-up was used, and its calls make no new procedure"
