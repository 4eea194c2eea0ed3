"""Identifiers: derived from content where two nodes must agree on them, random otherwise."""

import hashlib
import json
import secrets
import time
import unicodedata
from contextlib import suppress

from hardwon.errors import InvalidInput

_canonical = json.JSONEncoder(sort_keys=True, default=str).encode


def digest(*parts: object, length: int = 24) -> str:
    return hashlib.sha256(_canonical(parts).encode()).hexdigest()[:length]


def as_name(value: object) -> str:
    """A user's name for a run or a subject, which may be a number or a UUID, as the text that is stored."""
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    return "" if whole is None else unicodedata.normalize("NFC", str(whole)).strip()


def subject_digest(subject: object) -> str:
    """How a subject stands in every table; "" for nobody."""
    return digest(name) if (name := as_name(subject)) else ""


def spellings(value: object) -> list[object]:
    """The name, and each form in which it may have been stored by a version that kept names as they were given."""
    name = as_name(value)
    found: list[object] = [name, value, unicodedata.normalize("NFD", name)]
    with suppress(ValueError):
        found += [int(name)] if str(int(name)) == name else []
    return list({digest(one): one for one in found}.values())


def checked_id(id: object) -> str:
    """Catches a record that was passed for its id."""
    if not isinstance(id, str):
        raise InvalidInput(f"An id is text, not a {type(id).__name__}. For a record, pass its `id`.")
    return id


def new_id() -> str:
    """Random, behind a time prefix that keeps inserts at the end of an index."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(8)}"
