"""Who may assert what. A fact from another store is only a claim by whoever sends it, be that by sync or by import."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from enum import Enum
from typing import Literal, get_args

from hardwon.errors import InvalidInput

Role = Literal["write", "curator", "admin", "central"]
"""Each includes the ones before it. A write token is a curator unless the store is in `approve` mode."""


class Claim(Enum):
    """Every kind of claim: how a refusal names it, and the least role that may make it."""

    EVIDENCE = ("evidence", "write")
    OUTCOME = ("an outcome", "write")
    MODEL_NOTE = ("a model's note", "write")
    ARCHIVING = ("archiving a card", "write")
    DECISION = ("a decision", "write")
    SETTLEMENT = ("a settlement", "write")
    REVOCATION = ("a revocation", "write")
    BLACKLISTING = ("a blacklist entry", "write")
    SUGGESTION = ("a new advisory", "write")
    OWN_ORDER = ("erasing or retracting its own facts", "write")

    INSTRUCTION = ("an instruction", "curator")
    SUCCESSION = ("giving a card the edits, marks and outcomes of another", "curator")
    WORDING = ("a person's words", "curator")
    CURATION = ("approving, pinning or restoring a card, or archiving a pinned one", "curator")

    HEARSAY = ("speaking for another node", "admin")
    UNVERIFIED_DECISION = ("a decision without verifiers", "admin")
    CLEARING = ("clearing another node's blacklist entry", "admin")
    RULING = ("approving, applying or rejecting an advisory", "admin")
    BALANCE = ("reputation from another system", "admin")
    FLEET_ORDER = ("erasing or retracting other nodes' facts", "admin")

    def __init__(self, what: str, role: Role) -> None:
        self.what, self.role = what, role


class Refused(InvalidInput):
    """The sender may not assert this, or it does not hold up. It is raised before anything of the fact is written."""


def includes(role: Role, other: Role) -> bool:
    return get_args(Role).index(role) >= get_args(Role).index(other)


@dataclass(frozen=True)
class Sender:
    role: Role
    node: str = ""
    """A sidecar's; "" for central and for an import."""
    skew: timedelta = timedelta()
    """How far its clock is ahead of this store's, if it has said."""
    may_relay: Callable[[str], bool] = field(default=lambda node: False)
    """Whether it may pass on that node's facts although its role is too weak for hearsay."""

    @property
    def is_central(self) -> bool:
        return self.role == "central"

    def may(self, claim: Claim) -> bool:
        return includes(self.role, claim.role)

    def may_name(self, node: str) -> bool:
        return node == self.node or self.may(Claim.HEARSAY) or self.may_relay(node)

    def require(self, claim: Claim, node: str | None = None) -> None:
        """`node` is the one in whose name the claim is made."""
        if not self.may(claim):
            mode = " while central is in approve mode" if claim.role == "curator" else ""
            raise Refused(f"{claim.what} takes an admin token{mode}. Repeat it at central")
        if node is not None and not self.may_name(node):
            raise Refused(f"{Claim.HEARSAY.what} takes an admin token, and this is {claim.what} of node {node}")


CENTRAL = Sender("central")
IMPORTER = Sender("admin")
"""Importing takes an admin's token, or access to the database."""
