"""Verdicts, and what a quorum makes of them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

from hardwon.decisions.codes import UNSTABLE, ReasonCode
from hardwon.errors import InvalidInput

VerdictStatus = Literal["passed", "failed", "inconclusive"]
QuorumOutcome = Literal["approved", "rejected", "undecided"]

VERDICT_UNITS = 1000
_USUAL_CODE = {True: ReasonCode.SCHEMA_OK, False: ReasonCode.UNKNOWN, None: ReasonCode.EVIDENCE_UNREACHABLE}


@dataclass(frozen=True)
class Verdict:
    """A verifier's answer. `passed` is None when it could not tell."""

    passed: bool | None
    _: KW_ONLY
    reason: str = ""
    score: float | None = None
    reason_codes: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if isinstance(self.passed, np.bool_):
            object.__setattr__(self, "passed", bool(self.passed))
        if not (self.passed is None or isinstance(self.passed, bool)) or not isinstance(self.reason, str):
            raise InvalidInput("A verdict is True, False or None, and its reason is a text.")
        if self.score is not None and not (isinstance(self.score, int | float | np.floating) and 0 <= self.score <= 1):
            raise InvalidInput(f"A verdict's score lies between 0 and 1, not at {self.score!r}.")
        if not all(isinstance(code, int) and 0 <= code < 2**16 for code in self.reason_codes):
            raise InvalidInput("A reason code is a whole number from 0 to 65535.")
        object.__setattr__(self, "reason_codes", tuple(map(int, self.reason_codes or [_USUAL_CODE[self.passed]])))

    @property
    def status(self) -> VerdictStatus:
        return "inconclusive" if self.passed is None else "passed" if self.passed else "failed"


@dataclass(frozen=True)
class Tally:
    """The verdicts on one candidate so far, and whether they approve or reject it."""

    outcome: QuorumOutcome
    approvals: int
    rejects: int
    inconclusive: int
    quorum_threshold: int


def tally(
    statuses: Iterable[VerdictStatus], quorum: int, seats: int, required: Sequence[VerdictStatus | None] = ()
) -> Tally:
    """A rejection takes a quorum too, and waits until the verifiers not yet heard could no longer approve.

    `required` holds what each required verifier has said, if anything. One failure among them is a rejection.
    """
    count = Counter(statuses)
    unheard = seats - count.total()
    outcome: QuorumOutcome = "undecided"
    if count["passed"] >= quorum and all(status == "passed" for status in required):
        outcome = "approved"
    elif "failed" in required or count["failed"] >= quorum > count["passed"] + unheard:
        outcome = "rejected"
    return Tally(outcome, count["passed"], count["failed"], count["inconclusive"], quorum)


def quality_earned(status: VerdictStatus, outcome: QuorumOutcome) -> int:
    if status == "inconclusive" or outcome == "undecided":
        return 0
    return VERDICT_UNITS if (status == "passed") == (outcome == "approved") else -VERDICT_UNITS


def stability_earned(reason_codes: Iterable[int]) -> int:
    return 0 if UNSTABLE.isdisjoint(reason_codes) else -VERDICT_UNITS
