"""What a sidecar and central say to each other.

Each side reads the other's event log. The reader keeps the cursor and commits it with what it covers, and a page is
taken only where the last one ended. So a lost, repeated or overtaken message changes nothing.

Versions may differ. A field that is added here needs a default that stands for a peer which does not send it.
"""

import json
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field

from hardwon.cards.retractions import Action, Kind, Retraction
from hardwon.errors import HardwonError
from hardwon.trust import Role

PULL_PATH = "/v1/sync/pull"
PUSH_PATH = "/v1/sync/push"

PAGE_EVENTS = 500
PAGE_BYTES = 1_000_000
PAGE_ORDERS = 500


class SyncError(HardwonError):
    """Central could not be reached, or refused. Nothing is lost: the next sync takes up where this one stopped."""


def encode(message: BaseModel) -> str:
    """As ASCII: one stored text with a lone surrogate, which UTF-8 cannot carry, would stop every sync at its page."""
    return json.dumps(message.model_dump(), default=datetime.isoformat)


def _plausible(moment: datetime) -> datetime:
    if not datetime(1000, 1, 1, tzinfo=UTC) < moment < datetime(9000, 1, 1, tzinfo=UTC):
        raise ValueError("the year is out of range")
    return moment


Time = Annotated[AwareDatetime, AfterValidator(_plausible)]
Id = Annotated[str, Field(pattern=r"^[0-9a-f]{1,64}$")]
IdOrNone = Annotated[str, Field(pattern=r"^[0-9a-f]{0,64}$")]
Cursor = Annotated[str, Field(pattern=r"^([0-9]{1,15}-[0-9a-f]{1,64})?$")]
Version = Annotated[str, Field(pattern=r"^[0-9A-Za-z.+-]{0,64}$")]
Seq = Annotated[int, Field(ge=0, lt=2**53)]


class Order(BaseModel):
    """A retraction on its way."""

    id: Id
    action: Action
    kind: Kind
    target: IdOrNone
    node: IdOrNone
    at: Time
    seq: Seq = 0
    """Its place in central's log."""

    def as_retraction(self) -> Retraction:
        return Retraction(**self.model_dump(exclude={"seq"}))


class Greeting(BaseModel):
    protocol: Literal[1] = 1
    version: Version = Field("", description="Changes with the kinds of fact that the sidecar knows.")
    node: Id
    key: Id = Field(description="The node's secret. The first request for a node binds the two.")
    tenant: str = Field(max_length=128, description="Only compared with the token's: cards' ids depend on it.")
    seen: Cursor = Field(description="How far the sidecar has read central's log.")


class PullRequest(Greeting):
    orders: list[Order] = Field([], max_length=PAGE_ORDERS, description="Carried out before the page is read.")


class PullAnswer(BaseModel):
    orders: list[Order]
    facts: list[Any]
    cursor: Cursor
    head: Seq
    more: bool
    restarted: bool = Field(description="`seen` is no place in this log, so the page is its first.")
    acknowledged: Cursor = Field(description="How far central has read the sidecar's log.")
    confined: list[Id] = Field(description="Orders that the token may not give for other nodes' facts.")
    version: Version = Field("", description="When it changes, the sidecar offers all that it has again.")
    role: Role = Field("write", description="What central takes from this token. When that grows, likewise.")
    now: Time | None = None


class PushRequest(Greeting):
    acknowledged: Cursor
    cursor: Cursor
    facts: list[Any] = Field(max_length=20 * PAGE_EVENTS)
    now: Time | None = Field(None, description="By the clock that dated the facts.")


class PushAnswer(BaseModel):
    accepted: bool = Field(description="False when the page was overtaken: pull, and read it again.")
    changed: int = 0
    skipped: list[str] = []
    version: Version = ""
