"""The events that tell of a change in a card's facts. Sync and erasure both find their way by them."""

from typing import Any

EVIDENCE, EVIDENCE_WITHDRAWN = "EVIDENCE_RECORDED", "EVIDENCE_WITHDRAWN"
OUTCOME, OUTCOME_WITHDRAWN = "OUTCOME_RECORDED", "OUTCOME_WITHDRAWN"
REVISED, MARKED = "CARD_REVISED", "CARD_MARKED"
KINDS = frozenset({EVIDENCE, EVIDENCE_WITHDRAWN, OUTCOME, OUTCOME_WITHDRAWN, REVISED, MARKED})


def is_written(revision: Any) -> bool:
    """Whether someone wrote it, which makes it a fact. Every node works out the learner's wording for itself."""
    return bool(revision["author"] == "person" or revision["family"] == "note")
