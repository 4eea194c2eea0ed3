"""Who is calling, and the view of the store that they get. The tenant comes from the token alone."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from hardwon.server.tokens import Principal, Role, authenticate, create_token, revoke_token
from hardwon.store import Store

__all__ = ["Admin", "Caller", "Principal", "Reader", "Writer", "authenticate", "create_token", "revoke_token"]


def _caller(
    request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
) -> Principal:
    principal = given and authenticate(request.app.state.store, given.credentials)
    if not principal:
        raise HTTPException(401, "A token is needed.", {"WWW-Authenticate": "Bearer"})
    return principal


Caller = Annotated[Principal, Depends(_caller)]


def _store_for(role: Role) -> Callable[..., Store]:
    def view(request: Request, caller: Caller) -> Store:
        if not caller.may(role):
            raise HTTPException(403, f"This needs the {role} role.")
        store: Store = request.app.state.store
        return store.for_tenant(caller.tenant)

    return view


Reader = Annotated[Store, Depends(_store_for("read"))]
Writer = Annotated[Store, Depends(_store_for("write"))]
Admin = Annotated[Store, Depends(_store_for("admin"))]
