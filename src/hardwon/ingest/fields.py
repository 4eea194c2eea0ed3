"""The fields of a run besides its steps: id, outcome, scopes and time, however they are spelled."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from hardwon.errors import InvalidInput
from hardwon.ids import digest
from hardwon.ingest.conversation import quoted, text_of
from hardwon.privacy.redaction import redact
from hardwon.scopes import parse_scopes
from hardwon.traces.limits import MAX_ID_LENGTH
from hardwon.traces.model import Outcome, Trace
from hardwon.traces.values import as_text, json_safe

_OUTCOMES: dict[str, Outcome | None] = {
    **dict.fromkeys(
        ("success", "succeeded", "successful", "pass", "passed", "ok", "resolved", "true", "yes"), "success"
    ),
    **dict.fromkeys(("failure", "failed", "fail", "error", "unresolved", "false", "no"), "failure"),
    **dict.fromkeys(("", "unknown", "none", "null", "nan"), None),
}
_MILLISECONDS_FROM = 10**11


@dataclass(frozen=True)
class FieldNames:
    """Where a record keeps its parts, as dotted paths. None is the plain format's own name."""

    messages: str | None = None
    outcome: str | None = None
    task: str | None = None
    id: str | None = None


PLAIN_NAMES = FieldNames()


def at_path(record: Any, path: str) -> Any:
    if isinstance(record, dict) and path in record:
        return record[path]
    value = record
    for name in path.split("."):
        if isinstance(value, dict) and name in value:
            value = value[name]
        elif isinstance(value, list) and name.isdecimal() and int(name) < len(value):
            value = value[int(name)]
        else:
            raise InvalidInput(f"the record has no field {path!r}; its fields are {field_list(record)}")
    return value


def field_list(record: dict[str, Any]) -> str:
    return ", ".join(quoted(name) for name in list(record)[:8]) or "none"


def with_fields(trace: Trace, record: dict[str, Any], names: FieldNames = PLAIN_NAMES) -> Trace:
    """A run with whatever its record says about it, in the plain format's fields or in those that the user named."""

    def field(option: str | None, default: str) -> Any:
        return at_path(record, option) if option else record.get(default)

    metadata = record.get("metadata") or {}
    if not isinstance(metadata, dict):
        raise InvalidInput("metadata is not an object")
    return replace(
        trace,
        id=_name(field(names.id, "id"), "the id") or trace.id,
        task=text_of(field(names.task, "task")) or trace.task,
        outcome=outcome_of(field(names.outcome, "outcome")),
        scopes=scopes_of(record.get("scopes")) or trace.scopes,
        started_at=_started_at(record.get("started_at")) or trace.started_at,
        recall_ids=names_in(record.get("recall_ids"), "recall_ids"),
        subject=_name(record.get("subject"), "the subject") or None,
        metadata=trace.metadata | json_safe(metadata),
    )


def with_named_fields(trace: Trace, record: dict[str, Any], names: FieldNames) -> Trace:
    """Only the fields that the user named, since another format may mean something else by the plain format's."""
    if names.id:
        trace = replace(trace, id=_name(at_path(record, names.id), "the id") or trace.id)
    if names.task:
        trace = replace(trace, task=text_of(at_path(record, names.task)) or trace.task)
    return replace(trace, outcome=outcome_of(at_path(record, names.outcome))) if names.outcome else trace


def with_id(trace: Trace) -> Trace:
    """A verdict or scopes that arrive later must not make another run of it, so they are no part of the hash."""
    if trace.id:
        return trace if len(str(trace.id)) <= MAX_ID_LENGTH else replace(trace, id=digest(trace.id))
    said = [digest(message.role, message.text) for message in trace.messages]
    done = [digest(step.tool, step.arguments, step.result) for step in trace.steps]
    return replace(trace, id=digest(trace.task, trace.started_at, trace.subject, said, done))


def outcome_of(value: Any) -> Outcome | None:
    """A reward between 0 and 1 is partial credit, which is neither outcome."""
    text = as_text(value).strip().lower()
    if text in _OUTCOMES:
        return _OUTCOMES[text]
    try:
        reward = float(text)
    except ValueError:
        raise InvalidInput(f"the outcome {quoted(value)} is not success, failure, true, false or a number") from None
    return "success" if reward >= 1 else "failure" if reward <= 0 else None


def scopes_of(value: Any) -> tuple[str, ...]:
    scopes = names_in(value, "scopes")
    try:
        return parse_scopes(scopes)
    except InvalidInput:
        parse_scopes(map(redact, scopes))  # the same complaint, without a secret in it
        raise InvalidInput("a scope is too long or holds a control character") from None


def names_in(value: Any, what: str) -> tuple[str, ...]:
    names = (_name(item, f"an item of {what}") for item in (value if isinstance(value, list) else [value]))
    return tuple(dict.fromkeys(name for name in names if name))


def moment(value: Any) -> datetime | None:
    """From ISO 8601, or from seconds or milliseconds since 1970. A time without a zone is in UTC."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, str):
            time = datetime.fromisoformat(as_text(value).strip())
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        if type(value) in (int, float):
            return datetime.fromtimestamp(value / 1000 if value > _MILLISECONDS_FROM else value, UTC)
    return None


def _started_at(value: Any) -> datetime | None:
    time = moment(value)
    if time is None and value not in (None, ""):
        raise InvalidInput(f"started_at is {quoted(value)}; write it as in 2026-01-31T09:30:00Z")
    return time


def _name(value: Any, what: str) -> str:
    if isinstance(value, dict | list):
        raise InvalidInput(f"{what} is not a text or a number")
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
