"""What a model's verdict changes in the rules' reading of a run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from hardwon.cards.lessons import Lesson
from hardwon.learning.critic import GUESSES, Review
from hardwon.learning.distil import Findings
from hardwon.learning.llm.reply import Verdict


@dataclass(frozen=True)
class Opinion:
    """It is kept inside the stored review: there it is erased with its run, and `relearn` finds it."""

    verdict: Verdict
    rejections: list[str]
    """Why proposals were not applied."""

    def as_kept(self) -> dict[str, Any]:
        return {"model": {"verdict": self.verdict.model_dump(), "rejections": self.rejections}}

    @classmethod
    def kept_in(cls, review: Mapping[str, Any] | None) -> "Opinion | None":
        kept = (review or {}).get("model")
        return cls(Verdict(**kept["verdict"]), kept["rejections"]) if kept else None


def amended(findings: Findings, opinion: Opinion | None) -> Findings:
    """A given outcome stands. A model's word can take the rules' evidence away, but never adds to it."""
    if opinion is None:
        return findings
    review, verdict = findings.review, opinion.verdict
    decides = review.basis != "given" and verdict.correctness != "unknown"
    if decides:
        review = replace(review, correctness=verdict.correctness, basis="model", notes=observations(review))
    notes = (f"The model's verdict is {verdict.correctness}: {verdict.reason}", *review.notes, *opinion.rejections)
    review = replace(review, complete=verdict.complete, quality=(verdict.quality - 1) / 4, notes=notes)
    if review.correctness != "failure":
        return replace(findings, review=review)
    lessons = [_distrusted(lesson) for lesson in findings.lessons if lesson.key.family != "procedure"]
    return replace(findings, review=review, lessons=lessons)


def observations(review: Review) -> tuple[str, ...]:
    """The rules' notes without their guess at the outcome, which a model would only be swayed by."""
    return tuple(note for note in review.notes if note not in GUESSES.values())


def _distrusted(lesson: Lesson) -> Lesson:
    return replace(lesson, detail={**lesson.detail, "trusted": False}) if lesson.key.family == "error" else lesson
