"""Figures, how they stand against their targets, and the tables of docs/performance.md."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

Target = tuple[str, float]

_HOLDS = {"<": operator.lt, "<=": operator.le, ">=": operator.ge}
_WORDS = {"<": "under {:g}", "<=": "{:g} or less", ">=": "{:g} or more"}


@dataclass(frozen=True)
class Row:
    measure: str
    figures: str
    value: float | None = None
    """What the target is about, usually a ratio."""
    target: Target | None = None

    @property
    def missed(self) -> bool:
        return self.target is not None and not _HOLDS[self.target[0]](self.value, self.target[1])

    def __str__(self) -> str:
        value = "" if self.value is None else f"{self.value:.3g}" if self.value < 1000 else f"{self.value:,.0f}"
        cells = [self.measure, self.figures, value]
        if self.target:
            cells += [_WORDS[self.target[0]].format(self.target[1]), "**missed**" if self.missed else "met"]
        return f"| {' | '.join(cells)} |"


def tables(rows: Sequence[Row]) -> str:
    """In Markdown: the rows that have a target, and then the rest."""
    judged = ["| Measure | Figures | Result | Target | |", "|---|---|---|---|---|", *(r for r in rows if r.target)]
    others = ["| Measure | Figures | Result |", "|---|---|---|", *(row for row in rows if not row.target)]
    return "\n".join(map(str, [*judged, "", *others]))


def ratio(measure: str, over: float, under: float, unit: str, target: Target | None = None) -> Row:
    digits = 0 if min(over, under) >= 50 else 1 if min(over, under) >= 5 else 2
    return Row(measure, f"{over:,.{digits}f} / {under:,.{digits}f} {unit}".rstrip(), over / under, target)


def percentiles(milliseconds: Sequence[float]) -> str:
    return "p50 {:,.1f}, p99 {:,.1f} ms".format(*np.percentile(milliseconds, [50, 99]))
