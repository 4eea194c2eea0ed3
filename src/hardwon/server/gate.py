"""What every request passes before it reaches a route: its token, its size, its turn and its idempotency key."""

import asyncio
from weakref import WeakValueDictionary

from anyio.lowlevel import RunVar
from anyio.to_thread import current_default_thread_limiter
from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hardwon.errors import HardwonError
from hardwon.ingest.checkouts import of_another_machine
from hardwon.server import bodies, idempotency
from hardwon.server import problems as errors
from hardwon.server.access import identify

_DATA_PATHS = ("/v1/", "/api/", "/mcp")
_ABOUT_THE_WIRE = (b"content-encoding", b"content-length", b"transfer-encoding")
_SHARES = 8

_shares: RunVar[WeakValueDictionary[str, asyncio.Semaphore]] = RunVar("shares")


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            with of_another_machine():
                await self._admit(request, send)
        except ClientDisconnect:
            return None
        except (HardwonError, HTTPException) as error:
            await (await errors.answer(request, error))(scope, receive, send)

    async def _admit(self, request: Request, send: Send) -> None:
        scope = request.scope
        is_data = scope["path"].removeprefix(scope.get("root_path", "")).startswith(_DATA_PATHS)
        caller = await identify(request) if is_data else None  # first, so that a stranger's body is never read
        body = await bodies.read(request, request.app.state.settings.max_body_bytes)
        kept = [header for header in scope["headers"] if header[0] not in _ABOUT_THE_WIRE]
        scope["headers"] = [*kept, (b"content-length", str(len(body)).encode())]
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive() -> Message:
            return unread.pop() if unread else await request.receive()

        async def handle(send: Send) -> None:
            await self._app(scope, receive, send)

        if caller is None:
            await handle(send)
            return
        async with _share_of(caller.tenant, request.app.state.settings.max_requests_per_tenant):
            if request.method != "GET" and idempotency.HEADER in request.headers:
                response = await idempotency.once(request, caller, body, handle)
                await response(scope, receive, send)
            else:
                await handle(send)


def _share_of(tenant: str, size: int) -> asyncio.Semaphore:
    """A request that waits for a tenant's lock holds a thread, so no tenant may have more than its share of those."""
    shares = _shares.get(None)
    if shares is None:
        _shares.set(shares := WeakValueDictionary())
        current_default_thread_limiter().total_tokens = size * _SHARES
    return shares.setdefault(tenant, asyncio.Semaphore(size))
