"""What a model's verdict changes in the rules' reading of a run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from hardwon.learning.critic import GUESSES, Review
from hardwon.learning.distil import Findings
from hardwon.learning.llm.reply import Assessment
from hardwon.lessons.model import Judgement


@dataclass(frozen=True)
class Opinion:
    """It is kept inside the stored review: there it is erased with its run, and `relearn` finds it."""

    verdict: Assessment
    rejections: list[str]
    """Why proposals were not applied."""

    def as_kept(self) -> dict[str, Any]:
        return {"model": {"verdict": self.verdict.model_dump(), "rejections": self.rejections}}

    @classmethod
    def kept_in(cls, review: Mapping[str, Any] | None) -> "Opinion | None":
        kept = (review or {}).get("model")
        return cls(Assessment(**kept["verdict"]), kept["rejections"]) if kept else None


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
    is_overruled = review.correctness == "failure" and findings.judgement.success is not False
    return replace(findings, review=review, judgement=Judgement(False) if is_overruled else findings.judgement)


def observations(review: Review) -> tuple[str, ...]:
    """The rules' notes without their guess at the outcome, which a model would only be swayed by."""
    return tuple(note for note in review.notes if note not in GUESSES.values())
