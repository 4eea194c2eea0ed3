"""The loop's calls."""

import os
from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, Self

import httpx2

from hardwon.budgets import ERROR_TOKENS, MOST_CARDS, TASK_TOKENS
from hardwon.client.batches import send_runs
from hardwon.client.cards import Cards, Traces
from hardwon.client.decisions import Decisions
from hardwon.client.memory import RemoteMemory
from hardwon.client.transport import Transport
from hardwon.client.wire import WAITED_HEADER, outline
from hardwon.context import system_clock
from hardwon.db.waits import Patience
from hardwon.errors import InvalidInput
from hardwon.ingest.failure import FailureDetector, make_step
from hardwon.learning.report import LearnReport, Receipt
from hardwon.learning.service import runs_in
from hardwon.live.guard import Guard
from hardwon.live.spool import Spool
from hardwon.live.task import Task
from hardwon.privacy.redaction import redact
from hardwon.recall.check import checked_steps
from hardwon.recall.model import Feedback, Recall
from hardwon.scopes import parse_scopes
from hardwon.traces.model import Outcome, Step, Trace
from hardwon.traces.values import clean
from hardwon.tuning import SPOOL_MAX_BYTES
from hardwon.upkeep.status import StoreStatus


class Client:
    """Talks to `hardwon serve`, with the calls of `Store`. The token decides the tenant. Threads may share one.

    Like a store, it also has `cards`, `traces` and `decisions`.
    """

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
        spool_path: str | Path | None = None,
        spool_max_bytes: int = SPOOL_MAX_BYTES,
    ) -> None:
        """Makes a client for the server at `url`.

        Args:
            token: By default, that in `HARDWON_TOKEN`.
            timeout_seconds: For one attempt.
            retries: After a broken connection, a 429 or a passing 503, with backoff. Writes carry an idempotency key.
            deadline_seconds: Inside `task`, a server that is slower or down gives an empty prompt and a warning.
            detect_failure: As for `Store`.
            http_client: One with your own certificates, proxy and timeouts. It stays open.
            spool_path: A folder for the tasks' runs that the server did not take. By default, `HARDWON_SPOOL_PATH`.
            spool_max_bytes: The most that this folder may hold.
        """
        secret = os.environ.get("HARDWON_TOKEN", "") if token is None else token
        self._server = Transport(url, secret, timeout=timeout_seconds, retries=retries, http=http_client)
        self._guard, self._detect_failure = Guard(deadline_seconds), detect_failure
        self.cards, self.traces, self.decisions = Cards(self._server), Traces(self._server), Decisions(self._server)
        self._deadline, self._spool = deadline_seconds, None
        if path := spool_path or os.environ.get("HARDWON_SPOOL_PATH"):
            whose = [url.rstrip("/"), secret.strip()]  # only the token says which tenant the runs are for
            self._spool = Spool(
                path, whose, max_bytes=spool_max_bytes, deliver=self._deliver, redact=redact, clock=system_clock
            )
            self._spool.wake()

    def task(
        self,
        task: str,
        *,
        scopes: Iterable[str] = (),
        id: str | None = None,
        subject: str | None = None,
        metadata: dict[str, Any] | None = None,
        k: int = MOST_CARDS,
        budget_tokens: int = TASK_TOKENS,
    ) -> Task:
        """Starts a live run. Inside it, a server that is down or slow costs a warning, not the run."""
        given = parse_scopes(scopes)
        recall = partial(self.recall, task, scopes=given, k=k, budget_tokens=budget_tokens)
        trace = Trace(id or "", str(task), given, started_at=system_clock(), subject=subject, metadata=metadata or {})
        memory = RemoteMemory(self._server, self.recall_error, self.check, self.submit)
        keep = partial(self._spool.keep, "") if self._spool else None
        return Task(trace, memory, self._guard, recall, self._detect_failure, keep)

    def learn(
        self, source: Any, *, scopes: Iterable[str] = (), outcome: Outcome | None = None, **reading: Any
    ) -> LearnReport:
        """Learns from runs; their cards can be recalled when it returns. A path is read here, not on the server."""
        report = LearnReport()
        reading.setdefault("detect_failure", self._detect_failure)
        runs = runs_in(source, scopes, outcome, report.refuse, **reading)
        send_runs(self._server, "/v1/learn", runs, report, report.refuse)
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
        runs = runs_in(source, scopes, outcome, receipt.unreadable.append, **reading)
        send_runs(self._server, "/v1/runs", runs, receipt, receipt.unreadable.append, query={"replace": replace})
        return receipt

    def recall(
        self,
        task: str,
        *,
        scopes: Iterable[str] = (),
        k: int = MOST_CARDS,
        budget_tokens: int = TASK_TOKENS,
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
        budget_tokens: int = ERROR_TOKENS,
        recall_id: str | None = None,
        record: bool = True,
    ) -> Recall:
        """What is known about an error. Pass the task's `recall_id`, so that a held-out task gets no hint either."""
        step = make_step(tool, arguments, error=error)
        call = {"tool": step.tool, "error": step.result, "arguments": step.arguments}
        options = {"budget_tokens": budget_tokens, "recall_id": recall_id, "record": record}
        return self._server.ask(Recall, "/v1/recall-error", **call, scopes=parse_scopes(scopes), **options)

    def check(
        self,
        tool: str,
        arguments: Any = None,
        *,
        scopes: Iterable[str] = (),
        task: str = "",
        earlier: Iterable[Step] = (),
        recall_id: str | None = None,
        record: bool = True,
    ) -> Recall:
        """Before a call runs: the cards that object to it. The prompt is empty unless one does.

        `task` is all that the user has said, and `earlier` the run's steps so far. Pass the task's `recall_id`, so
        that a held-out task is not stopped either.
        """
        step = make_step(tool, arguments)
        steps = [outline(before, step) for before in checked_steps(task, earlier)]
        call = {"tool": step.tool, "arguments": step.arguments, "task": clean(task), "earlier": steps}
        options = {"scopes": parse_scopes(scopes), "recall_id": recall_id, "record": record}
        return self._server.ask(Recall, "/v1/check", **call, **options)

    def feedback(self, recall_id: str, *, success: bool) -> Feedback:
        """Scores the cards that a recall showed. A repeat changes nothing."""
        if success not in (True, False):
            raise InvalidInput(f"success is True or False, not {success!r}.")
        return self._server.write(Feedback, "/v1/feedback", recall_id=recall_id, success=bool(success))

    def status(self) -> StoreStatus:
        """Counts the cards and runs, and says what work is waiting."""
        return self._server.get(StoreStatus, "/v1/status")

    def close(self) -> None:
        """Waits for the runs that tasks are still sending, unless the server keeps them waiting past the deadline."""
        patience = Patience(self._deadline)
        self._guard.close(patience)
        if self._spool:
            self._spool.close(patience)
        self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _deliver(self, _tenant: str, run: Trace, waited: timedelta) -> Receipt:
        receipt, headers = Receipt(), {WAITED_HEADER: f"{waited.total_seconds():.3f}"}
        send_runs(self._server, "/v1/runs", [run], receipt, receipt.unreadable.append, headers=headers)
        return receipt
