"""MCP over HTTP, behind the same tokens as the other routes."""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from hardwon.errors import HardwonError
from hardwon.server.access import store_of
from hardwon.store import Store

PATH = "/mcp"
_THIS_MACHINE = re.compile(r"https?://(?:localhost|127\.0\.0\.1|\[::1\])(?::\d{1,5})?", re.I)


class Endpoint:
    """Stateless, so that any server can answer any call, and no session outlives its token."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        state, origin = scope["app"].state, Headers(scope=scope).get("origin")
        if origin is not None and not _is_allowed(origin, state.settings.mcp_origins):
            raise HTTPException(403, "Pages of this origin may not use MCP. HARDWON_SERVER_MCP_ORIGINS allows others.")
        await state.mcp.handle_request(scope, receive, send)


def _is_allowed(origin: str, allowed: Sequence[str]) -> bool:
    """The Host header is no guide: a page that rebinds its name to this address sends its own name in both."""
    return bool(_THIS_MACHINE.fullmatch(origin)) or origin.lower() in (each.lower().rstrip("/") for each in allowed)


@asynccontextmanager
async def running(app: FastAPI) -> AsyncIterator[None]:
    from mcp.server.transport_security import TransportSecuritySettings  # slow to import

    from hardwon.integrations.mcp import build_server

    server = build_server(_store_for, check=app.state.settings.mcp_check)
    server.streamable_http_app(
        stateless_http=True,
        json_response=True,
        max_request_body_size=app.state.settings.max_body_bytes,
        # That would also check Host, to which proxies bring names of their own. `Endpoint` checks Origin.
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
