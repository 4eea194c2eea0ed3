"""Stores spans, which come late, twice and in any order."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta

from hardwon.cards.retractions import is_retracted
from hardwon.context import Context
from hardwon.db.session import Transaction
from hardwon.ingest.protocol import Unread
from hardwon.ingest.spans.model import Span
from hardwon.learning.intake import subject_digest
from hardwon.server.settings import ServerSettings
from hardwon.server.spans import repository
from hardwon.server.spans.cleaning import SUBJECT, cleaned
from hardwon.traces import repository as runs
from hardwon.traces.values import as_text

_HEX_ID = re.compile(r"[0-9a-f]{16}|[0-9a-f]{32}")


def receive(context: Context, settings: ServerSettings, spans: Sequence[Span | Unread]) -> Counter[str]:
    """Returns, once the spans are durable, how many were refused for each reason."""
    refused: Counter[str] = Counter()
    by_trace: dict[str, dict[str, Span]] = defaultdict(dict)
    for span in spans:
        if isinstance(span, Unread):
            refused["an id is missing or zero, or a time is not in nanoseconds"] += 1
        elif all(_HEX_ID.fullmatch(span[name]) for name in ("trace_id", "span_id", "parent_id") if span[name]):
            by_trace[span["trace_id"]][span["span_id"]] = span
        else:
            refused["an id is not 16 or 32 hex digits"] += 1
    batches = {id: cleaned(list(found.values()), context.redact) for id, found in by_trace.items()}
    with context.write() as tx:
        for id, batch in batches.items():
            if reason := _add(context, tx, settings, id, batch):
                refused[reason] += len(batch)
    return refused


def _add(context: Context, tx: Transaction, settings: ServerSettings, id: str, batch: list[Span]) -> str | None:
    """The reason, if the spans are refused."""
    row = repository.get(tx, id)
    if is_retracted(tx, context.db.node, id):
        return "the run was erased or retracted"
    if row is None and any(runs.state(tx, id)):  # a run made of these few would replace the whole one
        return "the run is stored, and its other spans are no longer kept"
    known = repository.span_ids(tx, id) if row else set()
    new = [span for span in batch if span["span_id"] not in known]
    if len(known) + len(new) > settings.max_spans_per_trace:
        return f"a trace holds at most {settings.max_spans_per_trace:,} spans"
    if new:
        _store(tx, settings, row or repository.open_trace(tx, id), new)
    return None


def _store(tx: Transaction, settings: ServerSettings, row: repository.Row, new: list[Span]) -> None:
    repository.add_spans(tx, new)
    root_seen_at = row["root_seen_at"] or (tx.now if any(span["parent_id"] is None for span in new) else None)
    wait = settings.span_grace_seconds if root_seen_at else settings.span_quiet_seconds
    named = [value for span in new for part in ("resource", "attributes") if (value := span[part].get(SUBJECT))]
    repository.change(
        tx,
        row["id"],
        status="waiting",
        **({"attempts": 0} if row["status"] == "parked" else {}),  # a new span may be the one that was missing
        spans=row["spans"] + len(new),
        subject=subject_digest(as_text(named[-1])) if named else row["subject"],
        root_seen_at=root_seen_at,
        last_seen_at=tx.now,
        due_at=tx.now + timedelta(seconds=wait),
    )
