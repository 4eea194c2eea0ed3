"""Reads runs from files and values."""

import gzip
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from hardwon.ids import digest
from hardwon.scopes import parse_scopes
from hardwon.traces.conversation import Conversation
from hardwon.traces.failure import FailureDetector, overruled
from hardwon.traces.formats import openai_chat
from hardwon.traces.model import Trace


@dataclass(frozen=True)
class Skipped:
    where: str
    reason: str

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}"


def read_traces(
    source: Any,
    *,
    messages_field: str | None = None,
    outcome_field: str | None = None,
    task_field: str | None = None,
    id_field: str | None = None,
    format: str | None = None,
    on_skip: Callable[[Skipped], None] | None = None,
    on_progress: Callable[[int], None] | None = None,
    detect_failure: FailureDetector | None = None,
) -> Iterator[Trace]:
    if isinstance(source, str | Path):
        with (gzip.open if str(source).endswith(".gz") else open)(source, "rt") as lines:
            source = [json.loads(line) for line in lines if line.strip()]
    if isinstance(source, list) and source and isinstance(source[0], dict) and "role" in source[0]:
        source = {"messages": source}
    for record in [source] if isinstance(source, dict | Trace) else source:
        if isinstance(record, Trace):
            yield record
            continue
        run = Conversation()
        for message in record["messages"]:
            openai_chat.read(message, run)
        trace = run.trace()
        yield replace(
            trace,
            id=str(record.get("id") or digest(record["messages"])),
            task=record.get("task") or trace.task,
            scopes=parse_scopes(record.get("scopes") or ()),
            outcome=record.get("outcome"),
            steps=tuple(overruled(step, detect_failure) for step in trace.steps),
            started_at=datetime.fromisoformat(record["started_at"]) if record.get("started_at") else None,
            recall_ids=tuple(record.get("recall_ids") or ()),
            subject=record.get("subject"),
            metadata=record.get("metadata") or {},
        )
