"""What one run shows, and what many such sightings add up to.

A lesson's detail is already free of private values: it is stored, outlives its trace, and may be sent to other nodes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from hardwon.cards.model import Author, Kind
from hardwon.ids import digest
from hardwon.traces.call import Language
from hardwon.traces.model import Outcome

LEARNER_VERSION = 1

BY_USE = "use"
"""Lends evidence to a look-up that the run did not make: a statement that worked shows that its columns exist."""

# An error's card is a pitfall until a fix is known and a recovery after, so the two kinds are one family.
Family = Literal["error", "lookup", "procedure", "insight", "note"]


@dataclass(frozen=True)
class LessonKey:
    scope: str
    family: Family
    signature: str

    def card_id(self, tenant: str) -> str:
        return digest(tenant, self.scope, self.family, self.signature, length=16)

    @classmethod
    def of(cls, row: Mapping[Any, Any]) -> "LessonKey":
        return cls(row["scope"], row["family"], row["signature"])


class Fix(TypedDict):
    kind: Literal["arguments", "before", "call", "rename", "retry"]
    key: str
    """Equal for fixes that are the same advice, however they are worded."""
    say: str
    """The subject of a sentence that ends in "worked"."""
    call: NotRequired[str]
    """The shape of the call that it recommends."""
    action: NotRequired[str]


class ErrorDetail(TypedDict):
    tool: str
    language: Language
    action: str
    call: str
    quotation: str
    shape: str
    names: list[str]
    fix: Fix | None
    in_vain: list[Fix]
    """What was tried and met the error again."""
    surveys: list[str]
    """The kinds of look-up that were made on the way to the fix."""
    gone: bool
    """Whether the error says that the call does not exist, or exists no more."""
    trusted: bool
    """False when the run as a whole failed."""
    wasted: int
    """The calls that were spent on the error."""
    topic: list[str]


class LookupDetail(TypedDict):
    tool: str
    language: Language
    survey: str
    about: list[str]
    call: str
    used: list[str]
    offered: list[str]
    """Short hashes of the names in the answer, in order: enough to see that it changed, not to read it.

    Empty when the run did not ask, but only used the names.
    """
    missing: NotRequired[list[str]]
    """Names that the run tried, and that turned out not to exist."""
    topic: list[str]


class ProcedureStep(TypedDict):
    action: str
    call: str


class ProcedureDetail(TypedDict):
    tool: str
    steps: list[ProcedureStep]
    verified: bool
    """Whether the run's success was given, not inferred."""
    topic: list[str]


@dataclass(frozen=True)
class Lesson:
    key: LessonKey
    detail: Mapping[str, Any]
    steps: tuple[int, ...]
    lent_by: str = ""
    """Where second-hand evidence comes from: the scope whose lesson is also entered under `general`, or `BY_USE`."""


@dataclass(frozen=True)
class Sighting:
    """One row of a card's evidence."""

    detail: Any
    task: str
    started_at: datetime


@dataclass(frozen=True)
class Retirement:
    """A call that stopped working, and the one that took its place."""

    old: str
    new: str
    action: str
    at: datetime


@dataclass(frozen=True)
class Advice:
    kind: Kind
    outcome: Outcome
    text: str
    stance: str
    """What is being advised. Outcomes count towards a stance, so reversed advice starts afresh."""
    tally: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    """What recall and crediting need to know beyond the text."""
    error_shape: str = ""
    retires: str = ""
    author: Author = "learner"
