"""The loop's calls."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from functools import partial
from typing import Any, Self, TypeVar

import httpx2

from hardwon.client.cards import Cards, Traces
from hardwon.client.decisions import Decisions
from hardwon.client.memory import RemoteMemory
from hardwon.client.transport import TooLarge, Transport
from hardwon.client.wire import RUNS_MEDIA_TYPE, encode_run
from hardwon.context import system_clock
from hardwon.errors import InvalidInput
from hardwon.ingest.failure import FailureDetector, make_step
from hardwon.ingest.reading import Skipped
from hardwon.learning.report import LearnReport, Receipt
from hardwon.learning.service import runs_in
from hardwon.live.guard import Guard
from hardwon.live.task import Task
from hardwon.privacy.redaction import redact
from hardwon.recall.model import Feedback, Recall
from hardwon.scopes import parse_scopes
from hardwon.store import DEFAULT_K
from hardwon.traces.model import Outcome, Trace
from hardwon.traces.values import clean
from hardwon.upkeep.status import StoreStatus

Total = TypeVar("Total", LearnReport, Receipt)

_BATCH_BYTES = 2**20
_BATCH_RUNS = 100

Batch = list[tuple[str, bytes]]


class Client:
    """A store behind a server. The token decides the tenant. Threads may share one client."""

    def __init__(
        self,
        url: str = "http://127.0.0.1:8765",
        *,
        token: str | None = None,
        timeout_seconds: float = 60,
        retries: int = 3,
        deadline_seconds: float = 5,
        detect_failure: FailureDetector | None = None,
        http_client: httpx2.Client | None = None,
    ) -> None:
        """`token` defaults to HARDWON_TOKEN. An `http_client` brings its own TLS and timeouts, and stays open."""
        secret = os.environ.get("HARDWON_TOKEN", "") if token is None else token
        self._server = Transport(url, secret, timeout=timeout_seconds, retries=retries, http=http_client)
        self._guard, self._detect_failure = Guard(deadline_seconds), detect_failure
        self.cards, self.traces, self.decisions = Cards(self._server), Traces(self._server), Decisions(self._server)

    def task(
        self,
        task: str,
        *,
        scopes: Iterable[str] = (),
        id: str | None = None,
        subject: str | None = None,
        metadata: dict[str, Any] | None = None,
        k: int = DEFAULT_K,
        budget_tokens: int = 600,
    ) -> Task:
        """Starts a live run. Inside it, a server that is down or slow costs a warning, not the run."""
        given = parse_scopes(scopes)
        recall = partial(self.recall, task, scopes=given, k=k, budget_tokens=budget_tokens)
        trace = Trace(id or "", str(task), given, started_at=system_clock(), subject=subject, metadata=metadata or {})
        memory = RemoteMemory(self._server, self.recall_error, self.submit)
        return Task(trace, memory, self._guard, recall, self._detect_failure)

    def learn(
        self, source: Any, *, scopes: Iterable[str] = (), outcome: Outcome | None = None, **reading: Any
    ) -> LearnReport:
        """Learns from runs; their cards can be recalled when it returns. A path is read here, not on the server."""
        report = LearnReport()
        reading.setdefault("detect_failure", self._detect_failure)
        for batch in _batches(runs_in(source, scopes, outcome, report.refuse, **reading)):
            self._send("/v1/learn", batch, report, report.refuse)
        return report

    def submit(
        self,
        source: Any,
        *,
        scopes: Iterable[str] = (),
        outcome: Outcome | None = None,
        replace: bool = False,
        **reading: Any,
    ) -> Receipt:
        """Returns once the runs are durable on the server. Its workers learn from them."""
        receipt = Receipt()
        reading.setdefault("detect_failure", self._detect_failure)
        for batch in _batches(runs_in(source, scopes, outcome, receipt.unreadable.append, **reading)):
            self._send("/v1/runs", batch, receipt, receipt.unreadable.append, replace=replace)
        return receipt

    def recall(
        self,
        task: str,
        *,
        scopes: Iterable[str] = (),
        k: int = DEFAULT_K,
        budget_tokens: int = 600,
        all_scopes: bool = False,
        record: bool = True,
    ) -> Recall:
        """The cards for a task, as a prompt."""
        options = {"k": k, "budget_tokens": budget_tokens, "all_scopes": all_scopes, "record": record}
        text = clean(task) if isinstance(task, str) else task
        return self._server.ask(Recall, "/v1/recall", task=text, scopes=parse_scopes(scopes), **options)

    def recall_error(
        self,
        tool: str,
        error: Any,
        *,
        arguments: Any = None,
        scopes: Iterable[str] = (),
        budget_tokens: int = 150,
        recall_id: str | None = None,
        record: bool = True,
    ) -> Recall:
        """What is known about an error. Pass the task's `recall_id`, so that a held-out task gets no hint either."""
        step = make_step(tool, arguments, error=error)
        call = {"tool": step.tool, "error": step.result, "arguments": step.arguments}
        options = {"budget_tokens": budget_tokens, "recall_id": recall_id, "record": record}
        return self._server.ask(Recall, "/v1/recall-error", **call, scopes=parse_scopes(scopes), **options)

    def feedback(self, recall_id: str, *, success: bool) -> Feedback:
        """Scores the cards that a recall showed. A repeat changes nothing."""
        if success not in (True, False):
            raise InvalidInput(f"success is True or False, not {success!r}.")
        return self._server.write(Feedback, "/v1/feedback", recall_id=recall_id, success=bool(success))

    def status(self) -> StoreStatus:
        return self._server.get(StoreStatus, "/v1/status")

    def close(self) -> None:
        """Waits for the runs that tasks are still sending."""
        self._guard.close()
        self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, path: str, batch: Batch, total: Total, refuse: Callable[[Skipped], None], **query: Any) -> None:
        content = b"[" + b",".join(encoded for _, encoded in batch) + b"]"
        try:
            part = self._server.send(
                type(total), "POST", path, query=query, content=content, media_type=RUNS_MEDIA_TYPE, once=True
            )
        except TooLarge as error:
            if len(batch) == 1:
                return refuse(Skipped(f"run {redact(batch[0][0])}", str(error)))
            for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
                self._send(path, half, total, refuse, **query)
        else:
            for field in fields(total):
                so_far = getattr(total, field.name)
                so_far += getattr(part, field.name)  # lists grow in place: the reader is adding to them too
                setattr(total, field.name, so_far)


def _batches(runs: Iterable[Trace]) -> Iterator[Batch]:
    batch: Batch = []
    size = 0
    for run in runs:
        batch.append((run.id, encode_run(run)))
        size += len(batch[-1][1])
        if size >= _BATCH_BYTES or len(batch) == _BATCH_RUNS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
