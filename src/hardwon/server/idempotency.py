"""A request that is repeated with its `Idempotency-Key` gets the first answer, from whichever server."""

import asyncio
import hmac
import json
import logging
import os
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import Message, Send

from hardwon.context import Context
from hardwon.db import leases
from hardwon.errors import Conflict, InvalidInput, StorageError
from hardwon.server import answers
from hardwon.server.tokens import Principal
from hardwon.store import context_of

log = logging.getLogger("hardwon.server")

HEADER = "Idempotency-Key"
MAX_KEY_LENGTH = 255
WAIT_SECONDS = 30
_NONCE_BYTES = 12

Handler = Callable[[Send], Awaitable[None]]


class _Seal:
    """An answer may hold users' text or a new token, so it is encrypted under what only the caller has."""

    def __init__(self, token: str, key: str) -> None:
        self._secret = hmac.digest(token.encode(), key.encode(), "sha256")
        self._cipher = AESGCM(hmac.digest(self._secret, b"answer", "sha256"))
        self.id = hmac.digest(self._secret, b"id", "sha256").hex()

    def fingerprint(self, request: Request, body: bytes) -> str:
        line = json.dumps([request.method, request.scope["path"], request.query_params.multi_items()])
        return hmac.digest(self._secret, line.encode() + body, "sha256").hex()

    def close(self, response: Response) -> bytes:
        nonce, head = os.urandom(_NONCE_BYTES), json.dumps(dict(response.headers)).encode()
        return nonce + self._cipher.encrypt(nonce, b"\n".join([head, response.body]), None)

    def open(self, status: int, sealed: bytes) -> Response:
        head, _, body = self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None).partition(b"\n")
        return Response(body, status, {**json.loads(head), "idempotent-replayed": "true"})


async def once(request: Request, caller: Principal, body: bytes, handle: Handler) -> Response:
    key = request.headers[HEADER]
    if not 0 < len(key) <= MAX_KEY_LENGTH:
        raise InvalidInput(f"An {HEADER} is 1 to {MAX_KEY_LENGTH} characters, such as a UUID.")
    context: Context = context_of(request.app.state.store.for_tenant(caller.tenant))
    seal, lease = _Seal(request.headers["authorization"].split()[-1], key), leases.new_lease()
    row = await _claim_or_await(context, seal.id, seal.fingerprint(request, body), lease)
    if row["holder"] != lease:
        return seal.open(row["status"], row["answer"])
    renewing, response = asyncio.create_task(_keep_renewing(context, seal.id, lease)), None
    try:
        response = await _captured(handle)
    finally:
        renewing.cancel()
        if response and response.status_code < 500 and response.status_code != 429:
            hours = request.app.state.settings.idempotency_hours
            await _if_possible(answers.keep, context, seal.id, lease, response.status_code, seal.close(response), hours)
        else:
            await _if_possible(answers.release, context, seal.id, lease)
    return response


async def _claim_or_await(context: Context, id: str, fingerprint: str, lease: str) -> Mapping[Any, Any]:
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        row = await run_in_threadpool(answers.claim, context, id, fingerprint, lease)
        if row["request"] != fingerprint:
            raise Conflict(f"This {HEADER} was used for another request. Give each request a key of its own.")
        if row["holder"] == lease or row["status"] is not None:
            return row
        if time.monotonic() >= deadline:
            raise HTTPException(409, "The first request with this key is still running.", {"Retry-After": "1"})
        await asyncio.sleep(0.2)


async def _keep_renewing(context: Context, id: str, lease: str) -> None:
    while True:
        await asyncio.sleep(answers.LEASE.total_seconds() / leases.RENEWALS)
        await _if_possible(answers.renew, context, id, lease)


async def _if_possible(call: Callable[..., None], *arguments: Any) -> None:
    """The request itself has been carried out, and its caller must hear so."""
    try:
        await run_in_threadpool(call, *arguments)
    except StorageError as error:
        log.warning("An idempotency key could not be updated: %s", error)


async def _captured(handle: Handler) -> Response:
    messages: list[Message] = []

    async def collect(message: Message) -> None:
        messages.append(message)

    await handle(collect)
    start, *parts = messages
    return Response(b"".join(part.get("body", b"") for part in parts), start["status"], Headers(raw=start["headers"]))
