"""What one run shows, and what many such sightings add up to.

A lesson's detail is already free of private values: it is stored, outlives its trace, and may be sent to other nodes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Generic, Protocol, Self, TypeVar

from hardwon.ids import digest
from hardwon.lessons.labels import Author, Kind
from hardwon.traces.model import Outcome

LEARNER_VERSION = 2
LENT = "lent:"
"""Starts the signature of a general lesson that is made of what single scopes showed."""

DetailT = TypeVar("DetailT")


@dataclass(frozen=True)
class LessonKey:
    scope: str
    family: str
    """The kind of lesson. An error's card is a pitfall until a fix is known and a recovery after, in one family."""
    signature: str

    def card_id(self, tenant: str) -> str:
        return digest(tenant, self.scope, self.family, self.signature, length=16)

    @classmethod
    def of(cls, row: Mapping[Any, Any]) -> "LessonKey":
        return cls(row["scope"], row["family"], row["signature"])


@dataclass(frozen=True)
class Judgement:
    """How a run ended, as far as is known."""

    success: bool | None = None
    is_given: bool = False
    is_smooth: bool = False
    """Whether it was neither cut off nor went in circles."""


@dataclass(frozen=True)
class Lesson(Generic[DetailT]):
    key: LessonKey
    detail: DetailT
    steps: tuple[int, ...]
    lent_by: str = ""
    """Sets it apart from the card's other evidence: the scope that lent it to `general`, or its kind's own tag."""


@dataclass(frozen=True)
class Sighting(Generic[DetailT]):
    """One row of a card's evidence."""

    detail: DetailT
    task: str
    """A digest. Tasks of the same words are no independent witnesses."""
    started_at: datetime


@dataclass(frozen=True, kw_only=True)
class Facts:
    """What recall and crediting need to know of a card beyond its words. A kind adds its own."""

    tool: str = ""
    topic: tuple[str, ...] = ()
    """Words of the tasks that it came from."""
    held: str = ""
    """Why it waits for a person."""
    replaces: str = ""
    """Where a model has reworded it, a digest of the rules' words."""
    recommends: tuple[str, ...] = ()
    """The calls that it tells the agent to make."""
    seen_at: tuple[datetime, ...] = ()
    """When different tasks last needed it."""
    wasted: float = 0
    """The calls that a run loses without it."""

    def without_advice(self) -> Self:
        """For a card whose words now advise something else: what still holds of the problem."""
        return replace(self, recommends=())


FactsT = TypeVar("FactsT", bound=Facts)


@dataclass(frozen=True)
class Advice:
    kind: Kind
    outcome: Outcome
    text: str
    stance: str
    """What is being advised. Outcomes count towards a stance, so reversed advice starts afresh."""
    tally: str = ""
    facts: Facts | None = None
    error_shape: str = ""
    """By this, an error finds the cards that may answer it."""
    retires: str = ""
    """A call that other cards must stop recommending."""
    author: Author = "learner"
    watches: str = ""
    """The form of call that it may object to."""


@dataclass(frozen=True)
class Guess:
    """What the evidence suggests and does not prove. It is never served."""

    text: str
    reason: str


@dataclass(frozen=True)
class Group:
    """Runs that went the same way, each with an account of what it showed."""

    runs: Sequence[tuple[Sighting[Any], str]]
    label: str = ""
    remark: str = ""


@dataclass(frozen=True)
class Explanation:
    groups: Sequence[Group]
    control: str = ""
    """What the evidence was held against."""


@dataclass(frozen=True)
class Retirement:
    """A call that stopped working, and the one that took its place."""

    old: str
    new: str
    action: str
    at: datetime


class Surroundings(Protocol):
    """What else a card's scope knows. Each answer costs a query."""

    def retirements(self) -> Sequence[Retirement]: ...

    def bans(self) -> Sequence[str]:
        """The commands that the operator has forbidden."""

    def sightings(self, family: str, signature: str) -> Sequence[Sighting[Any]]: ...


class Alone:
    """The surroundings of a lesson that is considered on its own."""

    def retirements(self) -> Sequence[Retirement]:
        return ()

    def bans(self) -> Sequence[str]:
        return ()

    def sightings(self, family: str, signature: str) -> Sequence[Sighting[Any]]:
        return ()


@dataclass(frozen=True)
class RecentRuns:
    """A scope's latest runs: how many, and when the first of them began."""

    count: int = 0
    since: datetime | None = None


@dataclass(frozen=True)
class Offer(Generic[FactsT]):
    """A learned card that competes for a place in a prompt."""

    id: str
    facts: FactsT
    support: int
    similarity: float
    is_relevant: bool
    """Whether it reads like the task, as against only being of its scope."""
    is_trusted: bool
    is_flagged: bool
    recent: RecentRuns
    task: str = ""
    rider: str = ""
    """Words that its line gains in this prompt, in place of another card's line."""
