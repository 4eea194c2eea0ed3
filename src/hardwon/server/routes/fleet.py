"""Sync, erasure and retraction."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field, StrictInt

from hardwon.erasure.removal import RemovalReport
from hardwon.fleet import central
from hardwon.fleet.protocol import PULL_PATH, PUSH_PATH, PullAnswer, PullRequest, PushAnswer, PushRequest, encode
from hardwon.server.access import Admin, Caller, Writer
from hardwon.store import context_of

router = APIRouter(tags=["fleet"])


class RetractRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a mistyped `node` would widen the order to every node

    run: str | StrictInt | None = None
    node: str | None = None


class EraseRequest(RetractRequest):
    subject: str | StrictInt | None = None
    task: str | None = None
    tenant: str | None = Field(None, description="Erases the token's tenant, whose name this must repeat.")


@router.post(PULL_PATH, response_model=PullAnswer)
def pull(body: PullRequest, store: Writer, caller: Caller) -> Response:
    """Gives a sidecar the next page of the fleet's facts. Only an admin's orders reach other nodes' facts."""
    return _encoded(central.pull(context_of(store), body, is_admin=caller.may("admin")))


@router.post(PUSH_PATH, response_model=PushAnswer)
def push(body: PushRequest, store: Writer, caller: Caller) -> Response:
    """Takes the next page of a sidecar's facts."""
    return _encoded(central.push(context_of(store), body, is_admin=caller.may("admin")))


@router.post("/v1/erase")
def erase(body: EraseRequest, store: Admin) -> RemovalReport:
    """Destroys exactly one of a run, a subject, a task and the tenant. Sidecars follow when they next sync."""
    return store.erase(run=body.run, subject=body.subject, task=body.task, tenant=body.tenant, node=body.node)


@router.post("/v1/retract")
def retract(body: RetractRequest, store: Admin) -> RemovalReport:
    """Undoes all that a run or a node has taught. Sidecars follow when they next sync."""
    return store.retract(run=body.run, node=body.node)


def _encoded(answer: BaseModel) -> Response:
    return Response(encode(answer), media_type="application/json")
