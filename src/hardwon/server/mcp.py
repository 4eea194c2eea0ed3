"""MCP over HTTP, behind the same tokens as the other routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from starlette.types import Receive, Scope, Send

from hardwon.errors import HardwonError
from hardwon.server.access import store_of
from hardwon.store import Store

PATH = "/mcp"


class Endpoint:
    """Stateless, so that any server can answer any call, and no session outlives its token."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await scope["app"].state.mcp.handle_request(scope, receive, send)


@asynccontextmanager
async def running(app: FastAPI) -> AsyncIterator[None]:
    from mcp.server.transport_security import TransportSecuritySettings  # slow to import

    from hardwon.integrations.mcp import build_server

    server = build_server(_store_for)
    server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        max_request_body_size=app.state.settings.max_body_bytes,
        # A page that rebinds a name to this address still has no token, and proxies bring names of their own.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    app.state.mcp = server.session_manager
    async with server.session_manager.run():
        yield


def _store_for(ctx: Any, /, *, write: bool) -> Store:
    request: Request = ctx.request_context.request
    try:
        return store_of(request, request.state.principal, "write" if write else "read")
    except HTTPException as refusal:
        raise HardwonError(refusal.detail) from None
