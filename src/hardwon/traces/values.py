"""Turns any Python value into text or JSON that both databases can store."""

import ast
import dataclasses
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, time
from enum import Enum
from typing import Any

from hardwon.traces.limits import MAX_DEPTH

_SURROGATE = re.compile("[\ud800-\udfff]")
_CUT = "..."
_LONGEST_PRINTED = 20_000
_MAX_BITS = 14_000  # Python refuses to print an integer of more than 4,300 digits


def clean(text: str) -> str:
    """Without NUL, which PostgreSQL refuses, and without half characters, which UTF-8 cannot hold."""
    text = text.replace("\0", "")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def json_safe(value: Any, _parents: tuple[int, ...] = ()) -> Any:
    """A copy made of JSON's types only. A cycle, or nesting past the limit, is cut short."""
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, str):
        return clean(str(value))
    if isinstance(value, int) and value.bit_length() > _MAX_BITS:
        return _CUT
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if len(_parents) >= MAX_DEPTH or id(value) in _parents:
        return _CUT
    parents = (*_parents, id(value))
    if isinstance(value, Mapping):
        return {clean(str(key)): json_safe(item, parents) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_safe(item, parents) for item in value]
    return json_safe(_simplified(value), parents)


def _simplified(value: Any) -> Any:
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value).decode(errors="replace")
    if isinstance(value, BaseException):
        return f"{type(value).__name__}: {value}".removesuffix(": ")
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, date | time):
        return value.isoformat()
    if hasattr(type(value), "model_dump"):
        return value.model_dump(by_alias=True)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    # A finished subprocess, and the responses of HTTP clients.
    for names in (("returncode", "stdout", "stderr"), ("status_code", "text")):
        if all(hasattr(value, name) for name in names):
            return {name: getattr(value, name) for name in names}
    return str(value)


def as_text(value: Any) -> str:
    value = json_safe(value)
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def parsed(value: Any) -> Any:
    """The object or array that a JSON text holds. Anything else comes back as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return json.loads(value, strict=False)
        except (ValueError, RecursionError):
            return value
    return value


def parsed_or_printed(text: str) -> Any:
    """Also reads what `str()` makes of a Python dict, which is what many loggers record."""
    if text.startswith("{'") and len(text) < _LONGEST_PRINTED:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return json_safe(ast.literal_eval(text))
    return parsed(text)


def as_arguments(value: Any) -> dict[str, Any]:
    value = json_safe(parsed_or_printed(value) if isinstance(value, str) else value)
    if isinstance(value, dict):
        return value
    return {} if value is None or value == "" else {"input": value}


def as_dict(value: Any) -> dict[str, Any]:
    """For optional parts of a record: one that is absent, or is not an object, has no fields."""
    return value if isinstance(value, dict) else {}


def dicts_in(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def first(record: Mapping[str, Any], *names: str) -> Any:
    """The value under the first of these names that has one."""
    return next((record[name] for name in names if record.get(name) not in (None, "")), None)


def too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        containers = {
            id(item): item
            for parent in level
            if isinstance(parent, dict | list)
            for item in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(item, dict | list)
        }
        if not containers:
            return False
        level = list(containers.values())
    return True
