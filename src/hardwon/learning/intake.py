"""Makes a run ready to store: cleaned, dated, and joined with what is already known of it."""

import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from hardwon.context import Context
from hardwon.db import forks
from hardwon.errors import Conflict
from hardwon.ids import as_name, digest
from hardwon.ids import subject_digest as subject_digest
from hardwon.privacy.redaction import redact_trace
from hardwon.traces import repository
from hardwon.traces.model import Step, Trace

MAX_KEPT_CHARACTERS = 20_000
"""Of one result or message. Errors and answers stand at the ends of a long output, so the middle goes."""


class _Ticker:
    """Tells apart runs that arrive while the clock stands still, since their order decides which advice is current."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._ticks: dict[datetime, int] = {}

    def after(self, reading: datetime) -> datetime:
        with forks.held_off(), self._lock:
            ticks = self._ticks.pop(reading, -1) + 1
            self._ticks = dict([*self._ticks.items(), (reading, ticks)][-16:])  # stores may have clocks of their own
            return reading + timedelta(microseconds=ticks)


_ticker = _Ticker()


def arrival(context: Context) -> datetime:
    return _ticker.after(context.now())


def named(trace: Trace) -> Trace:
    """With its id and subject as they are stored."""
    id = trace.id if isinstance(trace.id, str) else as_name(trace.id)
    return replace(trace, id=id, subject=as_name(trace.subject) or None)


def cleaned(context: Context, trace: Trace) -> Trace:
    return trimmed(trace, context.redact)


def trimmed(trace: Trace, redact: Callable[[str], str], limit: int = MAX_KEPT_CHARACTERS) -> Trace:
    """Redacted first, since half a secret would not be recognised."""
    trace = named(trace)
    redacted = redact_trace(trace, redact)
    return replace(
        redacted,
        subject=trace.subject,
        task=clipped(redacted.task, limit),
        steps=tuple(replace(step, result=step.result and clipped(step.result, limit)) for step in redacted.steps),
        messages=tuple(replace(message, text=clipped(message.text, limit)) for message in redacted.messages),
    )


def clipped(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = limit // 2 - 10
    return f"{text[:half]}\n[...]\n{text[-half:]}"


def joined(known: Trace, arriving: Trace) -> Trace:
    """A run that returns longer, or with a late outcome, adds only what is new."""
    if _was_read_by_an_older_reader(known, arriving):
        known = replace(known, task="", steps=(), messages=(), scopes=_without_guessed_repository(known, arriving))
    pairs = list(zip(known.steps, arriving.steps, strict=False))
    if any((old.tool, old.arguments) != (new.tool, new.arguments) for old, new in pairs):
        raise Conflict("a run with this id is already stored, with other steps; give each run an id of its own")
    longer = max(known.steps, arriving.steps, key=len)
    return replace(
        known,
        task=known.task or arriving.task,
        scopes=tuple(dict.fromkeys(known.scopes + arriving.scopes)),
        outcome=arriving.outcome or known.outcome,
        steps=(*(_answered(old, new) for old, new in pairs), *longer[len(pairs) :]),
        messages=max(known.messages, arriving.messages, key=len),
        recall_ids=tuple(dict.fromkeys(known.recall_ids + arriving.recall_ids)),
        subject=known.subject or arriving.subject,
        metadata=known.metadata | arriving.metadata,
    )


def superseded(known: Trace, arriving: Trace) -> Trace:
    """For a run that was pieced together again, such as from spans that came late."""
    return replace(arriving, started_at=arriving.started_at or known.started_at)


def _was_read_by_an_older_reader(known: Trace, arriving: Trace) -> bool:
    """Today's readers of coding agents note the checkout's root. The first release read other steps from such logs."""
    return "root" in arriving.metadata and "root" not in known.metadata and known.started_at == arriving.started_at


def _without_guessed_repository(known: Trace, arriving: Trace) -> tuple[str, ...]:
    """That reader put the name of the session's folder first, before any scopes that the user gave."""
    return (
        known.scopes[1:]
        if arriving.scopes and known.scopes[:1] and known.scopes[0].startswith("repo:")
        else known.scopes
    )


def _answered(old: Step, new: Step) -> Step:
    return new if old.result is None else old


def pending_row(trace: Trace, now: datetime) -> dict[str, Any]:
    body = repository.as_body(trace)
    return {
        "id": trace.id,
        "digest": digest(body),
        "title": " ".join(trace.task[:400].split())[:200],
        "scopes": trace.scopes,
        "subject": subject_digest(trace.subject),
        "steps": len(trace.steps),
        "errors": sum(step.failed for step in trace.steps),
        "repeat_errors": 0,
        "outcome": trace.outcome,
        "review": None,
        "status": "pending",
        "attempts": 0,
        "available_at": now,
        "leased_by": "",
        "last_error": "",
        "started_at": trace.started_at,
        "submitted_at": now,
        "body": body,
    }
