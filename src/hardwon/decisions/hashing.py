"""Canonical JSON, its digests, and time as the wire counts it."""

import hashlib
import json
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic_core import to_jsonable_python

from hardwon.errors import InvalidInput

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)


def compact(value: Any, *, sort_keys: bool = True) -> bytes:
    return json.dumps(value, sort_keys=sort_keys, separators=(",", ":"), ensure_ascii=False, allow_nan=False).encode()


def hash_of(value: Any) -> str:
    """SHA-256 of compact JSON with sorted keys: WattSwarm's digest of a free-form value."""
    return hashlib.sha256(compact(value)).hexdigest()


def hash_of_record(fields: dict[str, Any]) -> str:
    """A typed record keeps the order of its fields; the free-form values in it are still sorted."""
    ordered = {name: json.loads(compact(value)) for name, value in fields.items()}
    return hashlib.sha256(compact(ordered, sort_keys=False)).hexdigest()


def as_json(value: Any, what: str) -> Any:
    """A plain copy, so that a fresh answer and one read back from the store are the same thing."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=to_jsonable_python).encode()
        # Also refuses nesting too deep for pydantic, which could be stored but never shown.
        return to_jsonable_python(json.loads(text))
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"{what} must be JSON, a dataclass or a pydantic model: {error}") from None


def to_ms(moment: datetime) -> int:
    return (moment - _EPOCH) // MILLISECOND


def from_ms(milliseconds: int) -> datetime:
    return _EPOCH + milliseconds * MILLISECOND


def ms_between(start: datetime, end: datetime) -> int:
    return max(0, (end - start) // MILLISECOND)


def after(start: datetime, ttl_ms: int | None) -> datetime | None:
    return None if ttl_ms is None else start + ttl_ms * MILLISECOND
