"""Suggested changes of policy. An admin's private key never comes here: only the signature that it made."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import Response

from hardwon.decisions.governance import in_force
from hardwon.decisions.rows import AdvisoryStatus
from hardwon.errors import Conflict, InvalidInput
from hardwon.server.dashboard import paging
from hardwon.server.dashboard.paging import PageNumber
from hardwon.server.dashboard.session import Admin, Reader, Visit

router = APIRouter()

Text = Annotated[str, Form()]


@router.get("/advisories")
def listing(visit: Reader, status: AdvisoryStatus | None = None, page: PageNumber = 1) -> Response:
    found = paging.fetch(visit.store.decisions.advisories.list, page, status=status)
    return _page(visit, 200, advisories=found, status=status, refused=None)


@router.post("/advisories/approve")
def approve(visit: Admin, id: Text, admin: Text = "", signature: Text = "") -> Response:
    advisories, pasted = visit.store.decisions.advisories, signature.strip()
    step = partial(advisories.approve, id, admin_node_id=admin, signature=pasted)
    return _take(visit, id, step, advisories.get(id).signature == pasted, "signed", admin=admin, signature=signature)


@router.post("/advisories/apply")
def apply(visit: Admin, id: Text, policy_hash: Text) -> Response:
    advisories = visit.store.decisions.advisories
    return _take(
        visit, id, partial(advisories.apply, id, policy_hash=policy_hash), advisories.get(id).in_effect, "apply"
    )


@router.post("/advisories/reject")
def reject(visit: Admin, id: Text, reason: Text = "") -> Response:
    advisories = visit.store.decisions.advisories
    is_done = advisories.get(id).status == "rejected"
    return _take(visit, id, partial(advisories.reject, id, reason=reason), is_done, "reject", reason=reason)


def _take(visit: Visit, id: str, step: Callable[[], object], is_done: bool, done: str, **typed: str) -> Response:
    """A form that is sent twice finds its step done. One that is refused comes back, with its advisory alone."""
    try:
        if not is_done:
            step()
    except (Conflict, InvalidInput) as error:
        alone = paging.cut([visit.store.decisions.advisories.get(id)], 1)
        refused = {"problem": str(error), **typed}
        return _page(visit, 409 if isinstance(error, Conflict) else 400, advisories=alone, status="", refused=refused)
    return visit.redirect("/advisories", done=done)


def _page(visit: Visit, status_code: int, **values: object) -> Response:
    with visit.context.read() as session:
        settings = in_force.settings(session)
    admins = visit.store.decisions.advisories.admins()
    return visit.page(
        "advisories.html", status_code=status_code, path="/advisories", admins=admins, in_force=settings, **values
    )
