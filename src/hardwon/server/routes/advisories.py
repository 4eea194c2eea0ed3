"""Advisories. The keys that may approve them are registered on the command line only, so no token can add its own."""

from typing import Any

from fastapi import APIRouter

from hardwon.decisions.governance.advisories import Advisory
from hardwon.decisions.options import DEFAULT_POLICY
from hardwon.decisions.results import Admin as Signer
from hardwon.decisions.rows import AdvisoryStatus
from hardwon.server.access import Admin, Reader, Writer
from hardwon.server.routes.common import Input, Page, Paging, Reason

router = APIRouter(prefix="/v1", tags=["advisories"])


class Suggestion(Input):
    changes: dict[str, Any]
    reason: str
    policy_id: str = DEFAULT_POLICY
    task_type: str | None = None
    advisory_id: str | None = None


class Signature(Input):
    admin_node_id: str
    signature: str


class Applying(Input):
    policy_hash: str | None = None


@router.get("/advisories")
def list_advisories(store: Reader, paging: Paging, status: AdvisoryStatus | None = None) -> Page[Advisory]:
    return paging.of(store.decisions.advisories.list, status=status)


@router.post("/advisories")
def create_advisory(store: Writer, suggestion: Suggestion) -> Advisory:
    return store.decisions.advisories.create(**dict(suggestion))


@router.get("/advisories/{advisory_id:path}")
def get_advisory(store: Reader, advisory_id: str) -> Advisory:
    return store.decisions.advisories.get(advisory_id)


@router.post("/advisories/{advisory_id:path}/approve")
def approve_advisory(store: Admin, advisory_id: str, signed: Signature) -> Advisory:
    """`signature` is a registered key's, over the advisory's `approval_message`."""
    return store.decisions.advisories.approve(advisory_id, **dict(signed))


@router.post("/advisories/{advisory_id:path}/apply")
def apply_advisory(store: Admin, advisory_id: str, which: Applying | None = None) -> Advisory:
    return store.decisions.advisories.apply(advisory_id, **dict(which or {}))


@router.post("/advisories/{advisory_id:path}/reject")
def reject_advisory(store: Admin, advisory_id: str, why: Reason | None = None) -> Advisory:
    return store.decisions.advisories.reject(advisory_id, **dict(why or {}))


@router.get("/admins")
def list_admins(store: Reader, paging: Paging) -> Page[Signer]:
    """The keys that may approve an advisory."""
    return paging.cut(store.decisions.advisories.admins())
