"""OTLP over HTTP, in protobuf and in JSON."""

import json
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from hardwon.errors import InvalidInput
from hardwon.ingest.formats.otlp import spans_in
from hardwon.server import backlog
from hardwon.server.access import Reader, Writer
from hardwon.server.problems import OTLP_PATH, PROTOBUF, media_type
from hardwon.server.routes.common import Page, Paging, RawBody, Settings, takes
from hardwon.server.spans import assembling, receiving, repository
from hardwon.server.spans.repository import SpanTrace, Status
from hardwon.store import context_of

router = APIRouter(tags=["otlp"])

_JSON = "application/json"
_TAKES_SPANS = takes(
    {
        _JSON: {"type": "object", "properties": {"resourceSpans": {"type": "array", "items": {"type": "object"}}}},
        PROTOBUF: {"type": "string", "format": "binary"},
    }
)


@router.post(OTLP_PATH, openapi_extra=_TAKES_SPANS)
def export_spans(store: Writer, request: Request, body: RawBody, settings: Settings) -> Response:
    """Answers once the spans are durable. Those that are refused are counted in `partialSuccess`."""
    kind = media_type(request)
    spans = list(spans_in(_document(kind, body)))
    backlog.require_room(context_of(store), settings.max_pending)
    answer = ExportTraceServiceResponse()
    if refused := receiving.receive(context_of(store), settings, spans):
        answer.partial_success.rejected_spans = refused.total()
        answer.partial_success.error_message = "; ".join(refused)
    content = answer.SerializeToString() if kind == PROTOBUF else json.dumps(MessageToDict(answer))
    return Response(content, media_type=kind)


@router.get(OTLP_PATH)
def list_traces(store: Reader, paging: Paging, status: Status | None = None) -> Page[SpanTrace]:
    """The traces whose spans are kept, the newest first."""
    with context_of(store).read() as session:
        return paging.of(repository.listing, session=session, status=status)


@router.post(OTLP_PATH + "/{trace_id}/retry")
def retry_trace(store: Writer, trace_id: str) -> SpanTrace:
    """Has a parked trace assembled again."""
    return assembling.retry(context_of(store), trace_id)


def _document(kind: str, body: bytes) -> Any:
    if kind not in (PROTOBUF, _JSON):
        raise HTTPException(415, f"OTLP is sent as {PROTOBUF} or {_JSON}.")
    try:
        document = json.loads(body) if kind == _JSON else MessageToDict(ExportTraceServiceRequest.FromString(body))
    except (DecodeError, ValueError, RecursionError):
        raise InvalidInput(f"The body is not an OTLP export request in {kind}.") from None
    if document and not (isinstance(document, dict) and document.keys() & {"resourceSpans", "resource_spans"}):
        raise InvalidInput("The body has no 'resourceSpans'. Runs in other formats go to /v1/runs.")
    return document
