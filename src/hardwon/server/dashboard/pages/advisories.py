"""Suggested changes of policy. An admin's private key never comes here: only the signature that it made."""

from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import Response

from hardwon.decisions.rows import AdvisoryStatus
from hardwon.server.dashboard import paging
from hardwon.server.dashboard.paging import PageNumber
from hardwon.server.dashboard.session import Admin, Reader

router = APIRouter()

Text = Annotated[str, Form()]


@router.get("/advisories")
def listing(visit: Reader, status: AdvisoryStatus | None = None, page: PageNumber = 1) -> Response:
    advisories = visit.store.decisions.advisories
    found = paging.fetch(advisories.list, page, status=status)
    return visit.page("advisories.html", advisories=found, status=status, admins=advisories.admins())


@router.post("/advisories/approve")
def approve(visit: Admin, id: Text, admin: Text, signature: Text) -> Response:
    visit.store.decisions.advisories.approve(id, admin_node_id=admin, signature=signature.strip())
    return visit.redirect("/advisories", done="approve")


@router.post("/advisories/apply")
def apply(visit: Admin, id: Text, policy_hash: Text) -> Response:
    visit.store.decisions.advisories.apply(id, policy_hash=policy_hash)
    return visit.redirect("/advisories", done="apply")


@router.post("/advisories/reject")
def reject(visit: Admin, id: Text, reason: Text = "") -> Response:
    visit.store.decisions.advisories.reject(id, reason=reason)
    return visit.redirect("/advisories", done="reject")
