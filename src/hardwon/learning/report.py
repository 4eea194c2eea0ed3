"""What a call to `learn` or `submit` did."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from hardwon.cards.model import Change
from hardwon.ingest.reading import Skipped


@dataclass
class LearnReport:
    """What a call of `learn` did: how many runs it read, and how many cards they created or changed."""

    traces: int = 0
    """The runs that were new, or had grown."""
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    """Lessons that a card already told: only its support and freshness moved."""
    skipped: list[Skipped] = field(default_factory=list)
    """Each record that taught nothing, and why."""
    unreadable: list[Skipped] = field(default_factory=list)
    """Those of `skipped` that are faults in the input."""
    model_calls: int = 0
    model_failures: list[Skipped] = field(default_factory=list)
    """The runs that the model failed on, and why. Their rule-made cards have landed."""

    def count(self, changes: Iterable[Change]) -> None:
        for change in changes:
            self.created += change.action == "created"
            self.updated += change.action in ("updated", "removed")
            self.unchanged += change.action == "unchanged"

    def taught(self, run: str) -> None:
        """The model found a lesson in a run where the rules may have found none."""
        self.skipped[:] = [record for record in self.skipped if record.where != f"run {run}"]

    def refuse(self, record: Skipped) -> None:
        self.skipped.append(record)
        self.unreadable.append(record)


@dataclass
class Receipt:
    """What a call of `submit` stored."""

    ids: list[str] = field(default_factory=list)
    """The runs that are now stored, whether by this call or an earlier one."""
    queued: int = 0
    """How many of them were new, or had grown."""
    unreadable: list[Skipped] = field(default_factory=list)
