"""Who is calling, and the view of the store that they get. The tenant comes from the token alone."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer

from hardwon.server.tokens import Principal, Role, authenticate
from hardwon.store import Store, context_of

_bearer = HTTPBearer(auto_error=False, description="From `hardwon tokens create`.")
Bearer = Annotated[object, Depends(_bearer)]


async def identify(request: Request) -> Principal:
    """Looks the token up once for each request."""
    principal: Principal | None = getattr(request.state, "principal", None)
    if principal is None:
        given = await _bearer(request)
        if given:
            principal = await run_in_threadpool(authenticate, request.app.state.store, given.credentials)
        if principal is None:
            cause = "The token is unknown or revoked." if given else "Send the header `Authorization: Bearer TOKEN`."
            raise HTTPException(401, f"{cause} `hardwon tokens create` makes a token.", {"WWW-Authenticate": "Bearer"})
        request.state.principal = principal
    return principal


async def _caller(request: Request, _documented: Bearer) -> Principal:
    return await identify(request)


Caller = Annotated[Principal, Depends(_caller)]


def store_of(request: Request, caller: Principal, role: Role) -> Store:
    if not caller.may(role):
        raise HTTPException(403, f"This needs a token with the {role} role, and this one has {caller.role}.")
    store: Store = request.app.state.store
    return store.for_tenant(caller.tenant)


def curating_role(store: Store) -> Role:
    """A person's words are served without review, so in `approve` mode an agent's token must not pass for one's."""
    return "admin" if context_of(store).settings.mode == "approve" else "write"


@dataclass(frozen=True)
class Needs:
    role: Role

    async def __call__(self, request: Request, _documented: Bearer) -> Store:
        return store_of(request, await identify(request), self.role)


Reader = Annotated[Store, Depends(Needs("read"))]
Writer = Annotated[Store, Depends(Needs("write"))]
Admin = Annotated[Store, Depends(Needs("admin"))]


async def _curating(request: Request, caller: Caller, store: Writer) -> Store:
    return store_of(request, caller, curating_role(store))


Curator = Annotated[Store, Depends(_curating)]
