"""A run's outcome, from the scores and feedback that tracing tools keep with it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ingest.fields import outcome_of
from hardwon.traces.model import Outcome
from hardwon.traces.values import as_text

# A score counts when its name says that it judges the whole run, and that more is better. "hallucination" and
# "retrieval_accuracy" do not.
_JUDGES = re.compile(
    r"correct(?:ness)?|accura(?:cy|te)|success(?:ful)?|pass(?:ed)?|(?:re)?solved|outcome|reward|feedback|thumbs?"
    r"|helpful(?:ness)?|complet(?:ed|ion)|match|vote|verdict"
)
_QUALIFIES = re.compile(r"user|human|task|goal|agent|run|answer|response|final|overall|exact|qa|is|was|score|up|fail")
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LABELS = {
    **dict.fromkeys(("correct", "good", "positive", "helpful", "up", "thumbs_up", "like", "👍"), True),
    **dict.fromkeys(("incorrect", "bad", "negative", "unhelpful", "down", "thumbs_down", "dislike", "👎"), False),
}


@dataclass(frozen=True)
class TraceScore:
    target: str | None
    """The id of the trace or the span that it judges."""
    name: str
    value: Any


class Scoreboard:
    """The scores of one source. A later one replaces an earlier one of the same name."""

    def __init__(self, scores: Iterable[TraceScore]) -> None:
        self._by_target: dict[str | None, dict[str, Any]] = defaultdict(dict)
        self._graded: set[str] = set()
        for score in scores:
            if score.value is not None:
                self._by_target[score.target][score.name] = score.value
                if isinstance(score.value, int | float) and score.value > 1:  # 1 may then be the worst of five stars
                    self._graded.add(score.name)

    def of(self, targets: Iterable[str]) -> dict[str, Any]:
        return {name: value for target in targets for name, value in self._by_target.get(target, {}).items()}

    def outcome(self, scores: dict[str, Any]) -> Outcome | None:
        """None unless those that count agree."""
        counted = (value for name, value in scores.items() if _judges_the_run(name) and name not in self._graded)
        outcomes = set(map(outcome_of_score, counted)) - {None}
        return outcomes.pop() if len(outcomes) == 1 else None


def outcome_of_score(value: Any) -> Outcome | None:
    with suppress(InvalidInput):
        return outcome_of(_LABELS.get(re.sub("[ -]", "_", as_text(value).strip().lower()), value))
    return None


def _judges_the_run(name: str) -> bool:
    words = [word.lower() for word in _WORDS.findall(name)]
    judging = [word for word in words if not _QUALIFIES.fullmatch(word)]
    return (bool(judging) and all(map(_JUDGES.fullmatch, judging))) or words == ["user", "score"]
