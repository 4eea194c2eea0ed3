"""The store: wires the parts together, and is the one door that every face goes through."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, Self

from hardwon import parts
from hardwon.budgets import ERROR_TOKENS, MOST_CARDS, TASK_TOKENS
from hardwon.cards import indexing, repository
from hardwon.cards.model import as_card
from hardwon.context import Context, system_clock
from hardwon.db.database import Database
from hardwon.db.waits import Patience
from hardwon.errors import InvalidInput
from hardwon.ids import checked_id
from hardwon.learning import backlog
from hardwon.live.guard import Guard
from hardwon.privacy import redaction
from hardwon.recall.model import Feedback, Recall
from hardwon.recall.prompt import four_characters_each
from hardwon.recall.service import TaskRecaller
from hardwon.scopes import parse_scopes
from hardwon.search.embedder import Embedder, OnnxEmbedder
from hardwon.search.service import Search
from hardwon.traces.model import Outcome, Step, Trace
from hardwon.tuning import load_settings
from hardwon.upkeep import mode
from hardwon.upkeep.background import Background


class Store:
    """Everything that hardwon has learned, in a SQLite file or a PostgreSQL database.

    Threads and processes may share one. Close it when you are done, or use it in a `with` block.
    """

    def __init__(
        self,
        location: str | Path = "hardwon.db",
        *,
        tenant: str = "default",
        clock: Callable[[], datetime] = system_clock,
        embedder: Embedder | None = None,
        redact: Callable[[str], str] | None = None,
        detect_failure: Callable[[Step], bool | None] | None = None,
        count_tokens: Callable[[str], int] = four_characters_each,
        learner_model: object = None,
        **settings: Any,
    ) -> None:
        """Opens the store, and creates it if need be.

        Args:
            location: A file's path, or a `postgresql://` URL.
            tenant: The partition to work in. Nothing is read or learned across tenants.
            clock: Returns the time, with its zone.
            embedder: Turns texts into vectors, in place of the default local model.
            redact: Removes further secrets from a text. It runs after the built-in redaction.
            detect_failure: Says whether a step failed, or returns None to keep the built-in verdict.
            count_tokens: Measures a text against a recall's `budget_tokens`.
            learner_model: A pydantic-ai model, or its name, that reviews runs and proposes cards.
            **settings: The fields of `Settings`. Those left out are read from `HARDWON_` environment variables.
        """
        chosen = load_settings(settings)
        search = Search(embedder or OnnxEmbedder(chosen.embedder_path))
        clean = redaction.redact if redact is None else lambda text: redact(redaction.redact(text))
        model = chosen.learner_model if learner_model is None else learner_model
        database = Database(location, migrate=chosen.auto_migrate)
        self._detect_failure, self._count_tokens = detect_failure, count_tokens
        self._background, self._guard = Background(), Guard(chosen.deadline_seconds)
        self._is_view = False
        try:
            self._context = Context(
                database, search, mode.applied(chosen, database), tenant, clock, clean, model or None
            )
            if learner_model:  # one from the environment is checked when it is needed: the check is a slow import
                parts.check_model(self._context)
            self._spool = self._open_spool()
            self._resume()
        except BaseException:
            database.close()
            raise
        self._periodic_sync = parts.PeriodicSync(self._context) if chosen.central_url else None

    @property
    def tenant(self) -> str:
        """The name of the tenant that this object reads and writes."""
        return self._context.tenant

    @property
    def settings(self) -> parts.Settings:
        """The settings in effect, from keywords, the environment and the defaults."""
        return parts.as_model(self._context.settings)

    @property
    def cards(self) -> parts.Cards:
        """Reads, writes and curates the cards."""
        return parts.Cards(self._context)

    @property
    def traces(self) -> parts.Traces:
        """Reads the stored runs."""
        return parts.Traces(self._context)

    @property
    def decisions(self) -> parts.Decisions:
        """Decides tasks, and reuses verified answers."""
        return parts.Decisions(self._context)

    def for_tenant(self, name: str) -> Self:
        """The same store as another tenant sees it. It shares the connections, and closing it leaves them open."""
        view = copy(self)
        view._context, view._is_view = replace(self._context, tenant=name), True
        return view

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
    ) -> parts.Task:
        """Starts recording a live run, and recalls its cards. Use the result in a `with` block.

        Inside it, a store that is down or slow causes a logged warning, and the agent goes on.

        Args:
            task: What the agent was asked to do.
            scopes: Where the run's lessons hold, such as `["db:orders"]`.
            id: The run's id. By default it gets a new one.
            subject: Whose data the run holds, so that it can be erased.
            metadata: Kept with the run.
            k: The most cards in the prompt.
            budget_tokens: The most tokens in the prompt.
        """
        given = parse_scopes(scopes)
        recall = partial(self.recall, task, scopes=given, k=k, budget_tokens=budget_tokens)
        started_at = parts.arrival(self._context)
        trace = Trace(id or "", str(task), given, started_at=started_at, subject=subject, metadata=metadata or {})
        return self._task(trace, recall)

    def _task(self, trace: Trace, recall: Callable[[], Recall], *, replace: bool = False) -> parts.Task:
        memory = parts.LocalMemory(self._recaller, partial(self.submit, replace=replace))
        keep = partial(self._spool.keep, self.tenant) if self._spool else None
        return parts.Task(trace, memory, self._guard.of(self.tenant), recall, self._detect_failure, keep)

    def learn(
        self, source: Any, *, scopes: Iterable[str] = (), outcome: Outcome | None = None, **reading: Any
    ) -> parts.LearnReport:
        """Learns from recorded runs. Their cards can be recalled when it returns.

        Args:
            source: A file, a folder, a record, a `Trace`, or anything else that `read_traces` takes.
            scopes: Added to each run's own scopes.
            outcome: How the runs ended. It overrules their own outcomes.
            **reading: Options of `read_traces`.
        """
        report = parts.LearnReport()
        reading.setdefault("detect_failure", self._detect_failure)
        runs = parts.learning.runs_in(source, scopes, outcome, report.refuse, **reading)
        parts.learning.learn(self._context, runs, report)
        self._background.wake_if_sweep_due(self._context)
        return report

    def submit(
        self,
        source: Any,
        *,
        scopes: Iterable[str] = (),
        outcome: Outcome | None = None,
        replace: bool = False,
        **reading: Any,
    ) -> parts.Receipt:
        """Like `learn`, but returns as soon as the runs are safely stored. Learning follows in the background.

        A run that is already stored gains what is new in it; with `replace`, this version takes its place.
        """
        receipt = parts.Receipt()
        reading.setdefault("detect_failure", self._detect_failure)
        runs = parts.learning.runs_in(source, scopes, outcome, receipt.unreadable.append, **reading)
        parts.learning.submit(self._context, runs, receipt, supersede=replace)
        self._background.wake(self._context)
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
        """The cards for a task, as a prompt.

        Args:
            task: What the agent is asked to do.
            scopes: The scopes whose cards apply. General cards are added when they read like the task.
            k: The most cards in the prompt.
            budget_tokens: The most tokens in the prompt.
            all_scopes: Whether similar cards of other scopes may appear too.
            record: With False, the recall only looks: it has no id for feedback, and is never withheld.
        """
        recaller = TaskRecaller(self._context, self._count_tokens)
        found = recaller.for_task(task, scopes, k=k, budget=budget_tokens, all_scopes=all_scopes, record=record)
        self._background.wake_if_sweep_due(self._context)
        return found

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
        recaller = self._recaller
        arm = recaller.arm_after(recall_id) if record else None
        return recaller.for_step(parts.make_step(tool, arguments, error=error), scopes, budget=budget_tokens, arm=arm)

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
        recaller = self._recaller
        arm = partial(recaller.arm_after, recall_id) if record else None
        return recaller.for_call(parts.make_step(tool, arguments), scopes, task, earlier, arm=arm)

    def feedback(self, recall_id: str, *, success: bool) -> Feedback:
        """Scores a recall's cards by how the run that was given them ended. A repeat changes nothing."""
        if success not in (True, False):
            raise InvalidInput(f"success is True or False, not {success!r}.")
        with self._context.write() as tx:
            rows = parts.outcomes.settle_by_feedback(self._context, tx, checked_id(recall_id), bool(success))
        return Feedback(rows is not None, [as_card(row, needs_approval=False) for row in rows or ()])

    def record_outcome(self, run_id: str, *, success: bool) -> None:
        """Says how a stored run ended, however much later. It overrules the critic, and the run is learned again."""
        if success not in (True, False):
            raise InvalidInput(f"success is True or False, not {success!r}.")
        self._await_live_runs(self.tenant)  # the run may have ended only just now
        self.learn(Trace(self.traces.get(checked_id(run_id)).id, outcome="success" if success else "failure"))

    def sweep(self) -> parts.SweepReport:
        """Archives misleading, harmful and stale cards, applies retention and settles decisions."""
        return parts.sweep(self._context)

    def relearn(self) -> parts.LearnReport:
        """Rebuilds the cards from the kept runs. Edits, marks and scores follow each lesson to its new card."""
        return parts.relearning.relearn(self._context)

    def reindex(self) -> int:
        """Embeds whatever has no vector of the present embedder, and returns how many cards and decisions that was."""
        return indexing.reindex(self._context) + self.decisions.reindex()

    def status(self) -> parts.StoreStatus:
        """Counts the cards and runs, and says what work is waiting."""
        return parts.status(self._context)

    def report(self, *, scope: str | None = None, since: datetime | None = None) -> parts.Report:
        """Compares the tasks that were shown cards with those in the holdout."""
        return parts.report(self._context, scope=scope, since=since)

    def sync(self) -> parts.SyncReport:
        """Exchanges lessons, outcomes and decisions with the central server now. It also happens by itself."""
        return parts.sync_once(self._context)

    def erase(
        self,
        *,
        run: str | int | None = None,
        subject: str | int | None = None,
        task: str | None = None,
        tenant: str | None = None,
        node: str | None = None,
    ) -> parts.RemovalReport:
        """Destroys the data of one run, subject, decision task or tenant, here and in the stores that sync with it.

        `node` confines it to what came from that node. As a safeguard, `tenant` must repeat this store's own tenant.
        """
        self._await_live_runs(self.tenant)  # a live run that has just ended may be the one that is meant
        return parts.ordering.erase(self._context, run=run, subject=subject, task=task, tenant=tenant, node=node)

    def retract(self, *, run: str | int | None = None, node: str | None = None) -> parts.RemovalReport:
        """Undoes all that a run or a node has taught, here and in the stores that sync with this one. Traces stay."""
        self._await_live_runs(self.tenant)
        return parts.ordering.retract(self._context, run=run, node=node)

    def flush(self) -> None:
        """Waits until the submitted runs are learned. With `background=False`, it learns them itself."""
        whose = self.tenant if self._is_view else None
        self._await_live_runs(whose)
        self._background.wait(tenant=whose)
        parts.queue.release_orphans(self._context)
        parts.queue.drain(self._context)

    def close(self) -> None:
        """Waits for the background work and closes the connections.

        If the database does not answer, it stops waiting after `deadline_seconds`.
        """
        if self._is_view:
            return
        patience = Patience(self._context.settings.deadline_seconds)
        self._guard.close(patience)
        if self._spool:
            self._spool.close(patience)
        self._background.wait(patience)
        if self._periodic_sync:
            self._periodic_sync.close(patience)
        self._context.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _recaller(self) -> parts.Recaller:
        return parts.Recaller(self._context, self._count_tokens)

    def _await_live_runs(self, tenant: str | None) -> None:
        """One tenant's, or all."""
        (self._guard if tenant is None else self._guard.of(tenant)).wait()
        if self._spool:
            self._spool.send(tenant)

    def _open_spool(self) -> parts.Spool | None:
        def deliver(tenant: str, run: Trace, waited: timedelta) -> parts.Receipt:
            view = self.for_tenant(tenant)
            return view.submit(parts.not_erased(view._context, [run], waited), detect_failure=None)

        context = self._context
        path, limit = context.settings.spool_path, context.settings.spool_max_bytes
        if path is None:
            return None
        return parts.Spool(
            path, context.db.name, max_bytes=limit, deliver=deliver, redact=context.redact, clock=context.now
        )

    def _resume(self) -> None:
        """Picks up what a crash left, for any tenant."""
        with self._context.read() as session:
            tenants = backlog.tenants_with_work(session)
            if repository.unembedded(session, 1):
                tenants.add(self.tenant)
        for tenant in tenants:
            self._background.wake(replace(self._context, tenant=tenant))
        if self._spool:
            self._spool.wake()


def in_mode(store: Store, mode: str) -> Store:
    """A view that shows what the store would do in another mode. Like `context_of`, it is for hardwon's own faces."""
    view = store.for_tenant(store.tenant)
    view._context = replace(view._context, settings=view._context.settings.but(mode=mode))
    return view


def context_of(store: Store) -> Context:
    """The door for hardwon's own faces, which call the jobs directly. It is no part of the public API."""
    return store._context
