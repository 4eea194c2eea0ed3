"""Reads a request's body within a limit, however it is sent."""

import gzip
import io
import zlib

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from hardwon.errors import InvalidInput


async def read(request: Request, limit: int) -> bytes:
    encoding = request.headers.get("content-encoding", "identity").strip().lower()
    if encoding not in ("identity", "gzip", "deflate"):
        raise HTTPException(415, "Content-Encoding may be gzip or deflate.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal():
        _check(float(declared), limit)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        _check(len(body), limit)
    return bytes(body) if encoding == "identity" else await run_in_threadpool(unpacked, bytes(body), encoding, limit)


def unpacked(data: bytes, encoding: str, limit: int) -> bytes:
    """Never unpacks more than one byte past the limit."""
    try:
        if encoding == "gzip":
            body, whole = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1), True
        else:
            stream = zlib.decompressobj()
            body, whole = stream.decompress(data, limit + 1), stream.eof
    except (EOFError, zlib.error, gzip.BadGzipFile):
        body, whole = b"", False
    _check(len(body), limit)
    if not whole:
        raise InvalidInput(f"The body is not {encoding} data, or is cut off.")
    return body


def _check(size: float, limit: int) -> None:
    if size > limit:
        advice = "Send less at a time, or raise HARDWON_SERVER_MAX_BODY_BYTES."
        raise HTTPException(413, f"A body holds at most {limit:,} bytes, packed or unpacked. {advice}")
