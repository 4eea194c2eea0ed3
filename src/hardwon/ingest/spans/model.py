"""A span, in the one shape that every export is unwrapped into."""

import base64
import re
from datetime import UTC, datetime, timedelta
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ingest.conversation import quoted
from hardwon.ingest.fields import moment
from hardwon.traces import limits
from hardwon.traces.values import as_text

Span = dict[str, Any]
"""Plain JSON, since the server stores it. `new_span` gives the fields."""

_HEX_ID = re.compile(r"(?:0x)?([0-9a-fA-F]{16}|[0-9a-fA-F]{32})")
_BASE64_ID = re.compile(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==")
_NUMBER = re.compile(r"[0-9]{1,19}(?:\.[0-9]{1,9})?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR_1973_NS = 10**17


def new_span(
    ids: tuple[Any, Any, Any],
    name: Any,
    times: tuple[int, int],
    attributes: dict[str, Any],
    *,
    error: bool = False,
    status_message: Any = None,
    events: list[dict[str, Any]] | None = None,
    resource: dict[str, Any] | None = None,
) -> Span:
    """From the ids of its trace, itself and its parent, and its start and end. An event has `name` and `attributes`."""
    trace_id, span_id, parent_id = map(id_of, ids)
    if not trace_id or not span_id:
        raise InvalidInput(f"the span {quoted(name)} has a trace id or span id that is missing or zero")
    return {
        "trace_id": trace_id,
        "span_id": span_id,
        "parent_id": parent_id,
        "name": as_text(name),
        "start_ns": times[0],
        "end_ns": times[1],
        "error": error,
        "status_message": as_text(status_message),
        "attributes": attributes,
        "resource": resource or {},
        "events": events or [],
    }


def id_of(value: Any) -> str | None:
    """OTLP/JSON spells ids in hex, but protobuf's own JSON mapping, which many exports use, in base64."""
    text = as_text(value)
    if _BASE64_ID.fullmatch(text):
        text = base64.b64decode(text).hex()
    text = found[1].lower() if (found := _HEX_ID.fullmatch(text)) else text[: limits.MAX_ID_LENGTH]
    return text if text.strip("0") else None


def nanoseconds(value: Any) -> int:
    """From ISO 8601, or from a count since 1970, whose size tells its unit. No time is 0."""
    text = as_text(int(value) if isinstance(value, float) and value.is_integer() else value or 0)
    if _NUMBER.fullmatch(text):
        count = float(text) if "." in text else int(text)
        time = int(next((count * unit for unit in (1, 10**3, 10**6) if count * unit >= _YEAR_1973_NS), count * 10**9))
    else:
        time = (found - _EPOCH) // timedelta(microseconds=1) * 1000 if (found := moment(text)) else -1
    if not 0 <= time < 2**63:
        raise InvalidInput(f"a span's time is {quoted(value)}, which is neither ISO 8601 nor a count since 1970")
    return time


def overlap(one: Span, other: Span) -> bool:
    return bool(one["start_ns"] < other["end_ns"] and other["start_ns"] < one["end_ns"])
