"""Identifiers: derived from content where two nodes must agree on them, random otherwise."""

import hashlib
import json
import secrets
import time

from hardwon.errors import InvalidInput


def digest(*parts: object, length: int = 24) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:length]


def checked_id(id: object) -> str:
    """Catches a record that was passed for its id."""
    if not isinstance(id, str):
        raise InvalidInput(f"An id is text, not a {type(id).__name__}. For a record, pass its `id`.")
    return id


def new_id() -> str:
    """Random, behind a time prefix that keeps inserts at the end of an index."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(8)}"
