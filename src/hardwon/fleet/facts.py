"""The facts that cards are computed from, as they travel. Nothing from another store is written unchecked."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, model_validator

from hardwon.cards.model import Kind
from hardwon.errors import InvalidInput
from hardwon.fleet.protocol import Id, IdOrNone, Time
from hardwon.lessons.model import Alone, LessonKey, Sighting
from hardwon.lessons.registry import KINDS
from hardwon.scopes import parse_scope
from hardwon.traces.model import Outcome

MAX_DETAIL_BYTES = 100_000
_MAX_TEXT = 20_000


def _indexable(text: str) -> str:
    if len(text.encode()) > 1000:  # PostgreSQL refuses an index entry of more than about 2,700 bytes
        raise ValueError("it is longer than 1,000 bytes")
    return text


def _scope(text: str) -> str:
    parse_scope(text)
    return text


def _family(text: str) -> str:
    if text != "note" and text not in KINDS:
        raise ValueError("this version knows no such kind of lesson")
    return text


Key = Annotated[str, AfterValidator(_indexable)]
Count = Annotated[int, Field(ge=0, le=10**9)]


class OfLesson(BaseModel):
    """It names no card: the receiver derives the id, so the two cannot disagree."""

    scope: Annotated[str, AfterValidator(_scope)]
    family: Annotated[str, AfterValidator(_family)]
    signature: Key

    @property
    def lesson(self) -> LessonKey:
        return LessonKey(self.scope, self.family, self.signature)


class Evidence(OfLesson):
    fact: Literal["evidence"] = "evidence"
    node: Id
    run: Key
    steps: list[Count] = Field(max_length=10_000)
    detail: dict[str, Any]
    task: Key
    subject: IdOrNone
    lent_by: Key
    started_at: Time
    recorded_at: Time

    @model_validator(mode="after")
    def _check_detail(self) -> Self:
        if self.family not in KINDS:
            raise ValueError(f"a {self.family} has no evidence")
        if len(json.dumps(self.detail, ensure_ascii=False).encode()) > MAX_DETAIL_BYTES:
            raise ValueError(f"its detail is larger than {MAX_DETAIL_BYTES:,} bytes")
        kind = KINDS[self.family]
        detail = kind.details.validate_json(json.dumps(self.detail), strict=True)
        kind.advise([Sighting(detail, task, self.started_at) for task in "ab"], Alone())
        return self


class EvidenceWithdrawn(BaseModel):
    fact: Literal["evidence_withdrawn"] = "evidence_withdrawn"
    card: Id
    node: Id
    run: Key


class Score(BaseModel):
    fact: Literal["outcome"] = "outcome"
    card: Id
    recall: Id
    node: Id
    run: Key
    subject: IdOrNone
    stance: Key
    success: bool
    usual_percent: int = Field(ge=0, le=100)
    at: Time


class ScoreWithdrawn(BaseModel):
    fact: Literal["outcome_withdrawn"] = "outcome_withdrawn"
    card: Id
    recall: Id
    node: Id


class Wording(OfLesson):
    """A revision that cannot be computed from evidence: a person's, or a note that a model wrote."""

    fact: Literal["revision"] = "revision"
    id: Id
    parent: IdOrNone
    version: int = Field(ge=1, le=10**9)
    author: Literal["person", "model"]
    node: Id
    kind: Kind
    outcome: Outcome
    text: str = Field(min_length=1, max_length=_MAX_TEXT)
    stance: Key
    at: Time


class Mark(BaseModel):
    fact: Literal["mark"] = "mark"
    card: Id
    name: str = Field(
        pattern=r"^(archived|pinned|approved|handed_back|undone:(approved|archived)|succeeds:[0-9a-f]{16})$"
    )
    value: str = Field(max_length=_MAX_TEXT)
    at: Time


class DecisionRecord(BaseModel):
    fact: Literal["decision"] = "decision"
    record: dict[str, Any]


Fact = Evidence | EvidenceWithdrawn | Score | ScoreWithdrawn | Wording | Mark | DecisionRecord
_FACT: TypeAdapter[Fact] = TypeAdapter(Annotated[Fact, Field(discriminator="fact")])


@cache
def vocabulary() -> dict[str, list[str]]:
    """For each field that says what kind a fact is, the values that this version knows."""
    return {
        "fact": [shape.model_fields["fact"].default for shape in get_args(Fact)],
        "family": sorted([*KINDS, "note"]),
        "name": ["approved", "archived", "handed_back", "pinned", "succeeds", "undone"],
        "kind": sorted(get_args(Kind)),
    }


def parse(given: Any) -> Fact:
    for field, known in vocabulary().items() if isinstance(given, dict) else ():
        if isinstance(value := given.get(field), str) and value.partition(":")[0] not in known:
            raise InvalidInput(f"this version does not know {value!r:.40}. It is sent again after an upgrade")
    return _FACT.validate_python(given)


def on_the_wire(shape: type[Fact], row: Mapping[Any, Any]) -> dict[str, Any]:
    """Unchecked, so that a row which the receiver will refuse cannot stop the sender."""
    values = {name: row[name] for name in shape.model_fields if name != "fact"}
    times = {name: value.isoformat() for name, value in values.items() if hasattr(value, "isoformat")}
    return {"fact": shape.model_fields["fact"].default, **values, **times}


def as_row(fact: Fact, tenant: str) -> dict[str, Any]:
    row = fact.model_dump(exclude={"fact"})
    return row | {"card": fact.lesson.card_id(tenant)} if isinstance(fact, OfLesson) else row
