"""Runs, and their division into those that have a trait and those that lack it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from hardwon.lessons.contrast.chance import Cell
from hardwon.lessons.contrast.conduct import Conduct
from hardwon.lessons.contrast.traits import Trait


@dataclass(frozen=True)
class Witness:
    """One run."""

    conduct: Conduct
    failed: bool
    task: str
    started_at: datetime

    def shows(self, trait: Trait) -> bool:
        if trait[0] == "without":
            return ("after", trait[1], "") not in self.conduct.traits
        return trait in self.conduct.traits


@dataclass(frozen=True)
class Split:
    """The runs with a trait and those without, the newest first. A task counts once on each side, by its latest run."""

    these: list[Witness]
    others: list[Witness]

    @classmethod
    def by(cls, traits: Sequence[Trait], runs: Sequence[Witness]) -> "Split":
        sides: tuple[dict[str, Witness], dict[str, Witness]] = ({}, {})
        for run in runs:
            sides[not any(map(run.shows, traits))].setdefault(run.task, run)
        return cls(*(list(side.values()) for side in sides))

    @cached_property
    def tallies(self) -> tuple[Cell, Cell]:
        return Cell.of(run.failed for run in self.these), Cell.of(run.failed for run in self.others)

    @property
    def successes(self) -> list[Conduct]:
        """The runs that show what to do instead."""
        return [run.conduct for run in self.others if not run.failed]
