"""Takes secrets, and what no run is made of, out of spans before they are stored."""

import json
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from typing import Any

from hardwon.ingest.spans.conventions import is_about_an_agent
from hardwon.ingest.spans.model import Span
from hardwon.privacy.redaction import redact_value
from hardwon.traces.values import parsed, too_deep

SUBJECT = "hardwon.subject"
_IDS = ("trace_id", "span_id", "parent_id")


def cleaned(spans: Sequence[Span], redact: Callable[[str], str]) -> list[Span]:
    """One trace's spans are redacted together, so a secret that is recognised in one leaves the others too."""
    plain = [_needed(span) for span in spans]
    opened = deepcopy(plain)
    for attributes in _attribute_maps(opened):
        attributes.update({name: _opened(value) for name, value in attributes.items()})
    redacted: list[Span] = redact_value(opened, redact)
    for given, before, after in zip(*map(_attribute_maps, (plain, opened, redacted)), strict=True):
        for name in given.keys() & after.keys():
            if name == SUBJECT or after[name] == before[name]:  # a subject is erased by its exact name
                after[name] = given[name]
            elif isinstance(given[name], str) and not isinstance(after[name], str):
                after[name] = json.dumps(after[name], ensure_ascii=False)
    return [clean | {name: span[name] for name in _IDS} for span, clean in zip(spans, redacted, strict=True)]


def _needed(span: Span) -> Span:
    """Of an HTTP or database span, only its place in the tree matters."""
    kept = {**span, "resource": _ours(span["resource"])}
    if any(map(is_about_an_agent, (span, *span["events"]))):
        return kept
    return {**kept, "name": "", "status_message": "", "events": [], "attributes": _ours(span["attributes"])}


def _ours(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if name.startswith("hardwon.")}


def _attribute_maps(spans: Sequence[Span]) -> Iterator[dict[str, Any]]:
    for span in spans:
        yield span["resource"]
        yield from (holder["attributes"] for holder in (span, *span["events"]))


def _opened(value: Any) -> Any:
    """Arguments travel as JSON text, and a key such as `password` is best recognised as a key."""
    inner = parsed(value)
    return value if too_deep(inner) else inner
