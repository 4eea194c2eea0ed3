"""`store.traces`: the runs that are kept, with the critic's reviews."""

import builtins
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import TypeAdapter

from hardwon.context import Context
from hardwon.db.session import Session
from hardwon.errors import NotFound
from hardwon.learning import queue
from hardwon.learning.critic import Review
from hardwon.learning.llm import consultations
from hardwon.traces import repository
from hardwon.traces.model import Outcome, Trace

TraceStatus = Literal["pending", "learned", "parked"]


@dataclass(frozen=True)
class TraceRecord:
    """A stored run: how far learning has got with it, and what the critic made of it."""

    id: str
    title: str
    scopes: tuple[str, ...]
    status: TraceStatus
    outcome: Outcome | None
    """As given, else the critic's."""
    steps: int
    errors: int
    repeat_errors: int
    review: Review | None
    attempts: int
    last_error: str
    """Why the rules, or else the model, last failed on it."""
    started_at: datetime
    submitted_at: datetime
    trace: Trace | None = None
    """The redacted run itself. Listings leave it out."""
    model_state: consultations.State | None = None
    """None for a run that was learned without a model."""
    model_calls: int = 0
    work_failures: int = 0
    """Those of `errors` that are how the task went, such as a failing test, and no misuse of a tool."""
    error_lines: str = ""
    """What its errors said, one to a line, the tools' own first."""


_RECORD = TypeAdapter(TraceRecord)


class Traces:
    """`store.traces`: the runs that the store keeps."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def get(self, id: str) -> TraceRecord:
        """The run with this id, with its steps and its review. Raises `NotFound` if there is none."""
        with self._context.read() as session:
            row = repository.get(session, id)
            asked = consultations.get(session, id)
        if row is None:
            raise NotFound(f"There is no run {id!r}. It may be past its retention.")
        return _record(row, asked)

    def list(
        self,
        *,
        status: TraceStatus | None = None,
        outcome: Outcome | None = None,
        limit: int | None = 100,
        offset: int = 0,
    ) -> builtins.list[TraceRecord]:
        """The newest first."""
        with self._context.read() as session:
            return listed(session, repository.having(status=status, outcome=outcome), limit, offset)

    def retry(self, id: str) -> TraceRecord:
        """Puts a run that was parked, or that the model failed on, back in the queue."""
        queue.retry(self._context, id)
        return self.get(id)


def listed(session: Session, where: Sequence[Any], limit: int | None, offset: int) -> list[TraceRecord]:
    rows = repository.listing(session, where, limit, offset)
    asked = consultations.of_runs(session, [row["id"] for row in rows])
    return [_record(row, asked.get(row["id"])) for row in rows]


def _record(row: Mapping[Any, Any], asked: Mapping[Any, Any] | None) -> TraceRecord:
    fields = {**row, "trace": repository.as_trace(row) if "body" in row else None}
    if asked:
        fields |= {"model_state": asked["state"], "model_calls": asked["calls"]}
        fields["last_error"] = row["last_error"] or asked["error"]
    return _RECORD.validate_python(fields)
