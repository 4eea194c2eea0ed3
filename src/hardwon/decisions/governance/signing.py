"""Ed25519 keys, and the two things that are signed with them: feedback and approvals."""

import hashlib
import re
import time
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, Protocol, Self, runtime_checkable

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from hardwon.decisions import checks
from hardwon.decisions.hashing import compact, to_ms
from hardwon.errors import InvalidInput

_KEY = re.compile(r"(?:ed25519:)?([0-9a-f]{64})")


def parse_key(text: str, what: str = "A public key") -> str:
    if match := isinstance(text, str) and _KEY.fullmatch(text.strip().lower()):
        return match[1]
    raise InvalidInput(f"{what} is 64 hex digits, with or without 'ed25519:'. `hardwon keys new` makes one.")


def is_signed(message: str, signature: str, public_key: str) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key)).verify(bytes.fromhex(signature), message.encode())
    except (InvalidSignature, ValueError):
        return False
    return True


@runtime_checkable
class Decided(Protocol):
    """What feedback needs to know of a `Decision`."""

    @property
    def task_id(self) -> str: ...
    @property
    def epoch(self) -> int: ...
    @property
    def tenant(self) -> str: ...
    @property
    def final_commit_hash(self) -> str: ...


class SignedFeedback(BaseModel):
    """An authority's signed word on whether a decision was good or bad. `SigningKey.feedback` makes one.

    It is bound if it names its tenant and its decision. WattSwarm's form names neither.
    """

    model_config = ConfigDict(frozen=True)

    task_id: checks.Name
    epoch: int = Field(ge=0)
    outcome: Literal["GOOD", "BAD"]
    reason: str
    signed_by: str
    signature: str = Field(pattern=r"^[0-9a-fA-F]{128}$")
    timestamp: int
    tenant: checks.Name | None = Field(default=None, exclude_if=checks.is_none)
    final_commit_hash: checks.Name | None = Field(default=None, exclude_if=checks.is_none)
    reason_digest: checks.Name | None = Field(default=None, exclude_if=checks.is_none)
    """Only in a kept copy whose reason was redacted: the digest of the reason that was signed."""

    _check_reason = field_validator("reason")(checks.reason)

    @model_validator(mode="after")
    def _check_binding(self) -> Self:
        if (self.tenant is None) != (self.final_commit_hash is None):
            raise ValueError("name both the tenant and the decision's final_commit_hash, or neither")
        return self

    @property
    def is_bound(self) -> bool:
        return self.final_commit_hash is not None

    @property
    def message(self) -> str:
        if not self.is_bound:
            return f"{self.task_id}|{self.epoch}|{self.outcome}|{self.reason}|{self.timestamp}"
        about = [self.tenant, self.task_id, self.epoch, self.final_commit_hash]
        return compact(["TASK_FEEDBACK_REPORTED", *about, self.outcome, self._signed_reason, self.timestamp]).decode()

    def with_reason(self, redacted: str) -> Self:
        """The copy to keep. A bound one still verifies."""
        digest = self._signed_reason if self.is_bound and redacted != self.reason else self.reason_digest
        return self.model_copy(update={"reason": redacted, "reason_digest": digest})

    @property
    def _signed_reason(self) -> str:
        return self.reason_digest or hashlib.sha256(self.reason.encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class SigningKey:
    """A private key, as the 64 hex digits of its seed. The store never sees it."""

    seed: str = field(repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", parse_key(self.seed, "A private key"))

    @classmethod
    def generate(cls) -> "SigningKey":
        """Makes a new random key."""
        return cls(Ed25519PrivateKey.generate().private_bytes_raw().hex())

    @property
    def public_key(self) -> str:
        """The key to pass as `authority_pubkey`, or to register as an admin's."""
        return self._key().public_key().public_bytes_raw().hex()

    def sign(self, message: str) -> str:
        """The Ed25519 signature of a message, such as an advisory's `approval_message`."""
        return self._key().sign(message.encode(errors="replace")).hex()

    def feedback(
        self,
        task_id: str | Decided,
        outcome: Literal["GOOD", "BAD"],
        *,
        reason: str = "",
        epoch: int = 1,
        at: datetime | None = None,
        tenant: str | None = None,
        final_commit_hash: str | None = None,
    ) -> SignedFeedback:
        """Signed feedback. Pass the `Decision` itself, and the signature counts for no other decision or tenant.

        With a task id, pass the decision's `epoch`, `tenant` and `final_commit_hash`. Without the last two, the
        signature has WattSwarm's form, which counts for any task of that id that names this key.
        """
        if isinstance(task_id, Decided):
            epoch, tenant, final_commit_hash = task_id.epoch, task_id.tenant or tenant, task_id.final_commit_hash
            task_id = task_id.task_id
        checks.aware(at)
        with checks.validating("Bad feedback"):
            unsigned = SignedFeedback(
                task_id=task_id,
                epoch=epoch,
                outcome=outcome,
                reason=reason,
                signed_by=self.public_key,
                signature="0" * 128,
                timestamp=to_ms(at) if at else time.time_ns() // 1_000_000,
                tenant=tenant,
                final_commit_hash=final_commit_hash,
            )
        return unsigned.model_copy(update={"signature": self.sign(unsigned.message)})

    def _key(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(self.seed))
