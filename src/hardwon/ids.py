"""Identifiers: derived from content where two nodes must agree on them, random otherwise."""

import hashlib
import json
import secrets
import time


def digest(*parts: object, length: int = 24) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:length]


def new_id() -> str:
    """Random, behind a time prefix that keeps inserts at the end of an index."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(8)}"
