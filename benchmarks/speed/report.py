"""Figures, and how they stand against their targets."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_HOLDS = {"<": operator.lt, "<=": operator.le, ">=": operator.ge}


@dataclass(frozen=True)
class Row:
    measure: str
    figures: str
    value: float | None = None
    """What the target is about, usually a ratio."""
    target: tuple[str, float] | None = None

    @property
    def missed(self) -> bool:
        return self.target is not None and not _HOLDS[self.target[0]](self.value, self.target[1])

    def __str__(self) -> str:
        value = "" if self.value is None else f"{self.value:.3g}" if self.value < 1000 else f"{self.value:.0f}"
        target = "{} {:g}".format(*self.target) if self.target else ""
        verdict = "MISSED" if self.missed else "met" if self.target else ""
        return _line(self.measure, self.figures, value, target, verdict)


def _line(measure: str, figures: str, value: str, target: str, verdict: str) -> str:
    return f"{measure:<66} {figures:<34} {value:>7}  {target:<8} {verdict}".rstrip()


HEADING = _line("measure", "figures", "result", "target", "")


def ratio(measure: str, over: float, under: float, unit: str, target: tuple[str, float] | None = None) -> Row:
    return Row(measure, f"{over:,.2f} / {under:,.2f} {unit}", over / under, target)


def percentiles(milliseconds: Sequence[float]) -> str:
    return "p50 {:,.1f}, p99 {:,.1f} ms".format(*np.percentile(milliseconds, [50, 99]))
