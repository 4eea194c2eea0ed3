"""One shape for every error."""

import json
import logging
from collections.abc import Mapping
from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTracePartialSuccess
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from hardwon.decisions.exceptions import NoQuorum
from hardwon.errors import Conflict, HardwonError, InvalidInput, NotFound, StorageError

log = logging.getLogger("hardwon.server")

OTLP_PATH = "/v1/traces"
PROTOBUF = "application/x-protobuf"

_STATUS_OF = {InvalidInput: 400, NotFound: 404, Conflict: 409, NoQuorum: 409}
_FAULTS_SHOWN = 5


class Failure(BaseModel):
    """The header `Hardwon-Error` names the class that the library would have raised."""

    ok: Literal[False]
    error: str


def busy(message: str) -> HTTPException:
    return HTTPException(429, message, {"Retry-After": "2"})


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def install(app: FastAPI) -> None:
    for kind in (HardwonError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, answer)


async def answer(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _response(request, error.status_code, str(error.detail), error.headers or {})
    if isinstance(error, RequestValidationError):
        faults = map(_explain, error.errors()[:_FAULTS_SHOWN])
        hint = ". Send Content-Type: application/json." if isinstance(error.body, bytes) else ""
        error = InvalidInput("; ".join(faults) + hint)
    if not isinstance(error, HardwonError):
        log.error("A request failed", exc_info=error)
        return _response(request, 500, "The server failed. Its log has the cause, under this X-Request-Id.", {})
    headers = {"Hardwon-Error": type(error).__name__}
    if isinstance(error, StorageError):
        log.error("The database failed: %s", error)  # where it is, is no business of a caller's
        return _response(request, 503, "The database is unavailable. Try again.", {**headers, "Retry-After": "1"})
    status = next((status for kind, status in _STATUS_OF.items() if isinstance(error, kind)), 503)
    return _response(request, status, str(error), headers)


def _explain(fault: Mapping[str, Any]) -> str:
    """Without the offending value, which may be secret."""
    if fault["type"] == "json_invalid":
        return f"The body is not JSON: {fault['ctx']['error']}, at character {fault['loc'][-1]}"
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"


def _response(request: Request, status: int, message: str, headers: Mapping[str, str]) -> Response:
    message = message.encode(errors="replace").decode()
    body = {"ok": False, "error": message}
    if request.method == "POST" and request.scope["path"].endswith(OTLP_PATH):
        # OTLP wants a google.rpc.Status. Its `message` is field 2, as `error_message` is, which saves a dependency.
        if media_type(request) == PROTOBUF:
            as_status = ExportTracePartialSuccess(error_message=message)
            return Response(as_status.SerializeToString(), status, headers, PROTOBUF)
        body["message"] = message
    return Response(json.dumps(body), status, headers, "application/json")
