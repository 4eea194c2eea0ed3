"""`decide`: look up, reuse or explore, verify, finalise."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from typing import Any

from hardwon.context import Context
from hardwon.db.session import Transaction
from hardwon.decisions.deciding import claims, ledger, verifiers
from hardwon.decisions.deciding.quorum import Verdict
from hardwon.decisions.deciding.requests import (
    Candidate,
    ExecuteRequest,
    Rejection,
    Stage,
    VerifyRequest,
    as_candidate,
    wire_contract,
)
from hardwon.decisions.deciding.verifiers import Deadlines
from hardwon.decisions.exceptions import CandidateRefused, ExecutorFailed, NoQuorum
from hardwon.decisions.hashing import ms_between
from hardwon.decisions.memory import lookup, neighbours
from hardwon.decisions.memory.lookup import Matches
from hardwon.decisions.memory.questions import Question
from hardwon.decisions.output_models import typed
from hardwon.decisions.repository import blacklist, tasks
from hardwon.decisions.results import Decision
from hardwon.decisions.rows import TaskRow, VerdictRecord, task_key
from hardwon.decisions.secrecy import Scrubber
from hardwon.errors import Conflict, NotFound, StorageError
from hardwon.ids import new_id
from hardwon.search.embedder import Vector

Executor = Callable[[ExecuteRequest], Any]

_LONGEST_PAUSE_SECONDS = 0.25
_GRACE_SECONDS, _REUSE_GRACE_SECONDS = 1.0, 0.2
# Not the verifier's fault, so without the code that costs it stability.
_OUT_OF_REUSE_TIME = Verdict(None, reason="reuse_verify_time_ms ran out")


def decide(
    context: Context, task_id: str, question: Question, executor: Executor, panel: verifiers.Verifiers
) -> Decision:
    while True:
        if decision := _wait_for_turn(context, task_id, question):
            return decision
        started_at, holder = context.now(), new_id()
        matches = lookup.find(context, question, task_id)
        draft = claims.draft(context, task_id, question, matches, started_at)
        with context.write() as tx:
            task = claims.claim(tx, question, draft, holder)
        if task:
            # A caller that stalled past its lease has lost the task to another, whose decision it then waits for.
            with suppress(claims.NotHeld), claims.renewing(context, task, holder):
                return _Run(context, question, matches, task, holder, executor, panel).decide()


def _wait_for_turn(context: Context, task_id: str, question: Question) -> Decision | None:
    """The task's decision if it has one or gets one; None as soon as nobody is at work on it."""
    deadline, pause = time.monotonic() + question.options.wait_ms / 1000, 0.005
    while True:
        with context.read() as session:
            if task := claims.decided(session, context.db.node, task_id, question):
                return ledger.decision_of(context, session, task)
            _, hold = tasks.get_with_hold(session, task_key(context.db.node, task_id))
        if not claims.is_taken(hold, context.now()):
            return None
        if hold.holder == claims.BY_STEPS:
            raise Conflict(f"Task {task_id!r} was opened with `begin`. Finalize or abandon it first.")
        if time.monotonic() >= deadline:
            raise Conflict(f"Task {task_id!r} is still being decided elsewhere. Ask again, or raise wait_ms.")
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


class _Run:
    """One epoch of one task, in the hands of the caller that claimed it."""

    def __init__(
        self,
        context: Context,
        question: Question,
        matches: Matches,
        task: TaskRow,
        holder: str,
        executor: Executor,
        panel: verifiers.Verifiers,
    ) -> None:
        self._context, self._question, self._matches, self._task = context, question, matches, task
        self._holder, self._executor, self._panel = holder, executor, panel
        self._options = matches.contract.options
        self._scrub = Scrubber(context.redact, None if question.inputs == task.inputs else question.inputs)
        self._rejections: list[Rejection] = []
        self._unsaved: Counter[str] = Counter()
        self._execution_id = new_id()
        self._executions = 0

    def decide(self) -> Decision:
        try:
            lookup.record(self._context, self._question, self._matches, self._task.task_id, bool(self._task.offered))
            return self._reuse() or self._explore()
        except BaseException as error:
            # If even this fails, the hold lapses; the caller must hear of the first fault, not the second.
            with suppress(claims.NotHeld, NotFound, StorageError), self._writing() as (tx, task):
                claims.fail(tx, task, self._scrub.note(str(error) or type(error).__name__))
            raise

    def _reuse(self) -> Decision | None:
        for found in self._matches.offers:
            if self._reuse_ms_left() <= 0:
                break
            self._unsaved["reuse_attempts"] += 1
            candidate = Candidate(found.decision.output, evidence_refs=tuple(found.decision.evidence))
            if self._options.reuse_via_executor:
                candidate = self._execute("DECIDE")
            if decision := self._try(candidate, reusing=candidate.candidate_hash in self._task.offered):
                return decision
        return None

    def _explore(self) -> Decision:
        if self._matches.exact:
            self._look_for_seeds()
        for _ in range(self._options.topk):
            if decision := self._try(self._execute(self._matches.stage), reusing=False):
                return decision
        tried = " ".join(f"[{n}] {rejection.reason}" for n, rejection in enumerate(self._rejections, 1))
        raise NoQuorum(f"Task {self._task.task_id!r} has no quorum, so nothing was decided. Candidates: {tried}")

    def _look_for_seeds(self) -> None:
        with self._context.read() as session:
            barred = blacklist.hashes(session, self._question.key, self._context.now())
        self._matches = lookup.find_similar(self._context, self._question, self._matches.contract, barred)
        self._unsaved["similar_hit_count"] += len(self._matches.hits)
        lookup.record(self._context, self._question, self._matches, self._task.task_id)

    def _execute(self, stage: Stage) -> Candidate:
        task, inputs = self._task, deepcopy(self._question.inputs)
        self._execution_id = new_id()
        self._executions += 1
        self._unsaved.update(executor_calls=1, cost_units=verifiers.declared_cost(self._executor))
        request = ExecuteRequest(
            task_id=task.task_id,
            execution_id=self._execution_id,
            task_type=task.task_type,
            inputs=inputs,
            stage=stage,
            attempt=self._executions,
            seed_bundle=deepcopy(self._matches.bundle),
            rejections=tuple(self._rejections),
            task_contract=wire_contract(
                task.task_id, task.task_type, inputs, deepcopy(self._matches.contract), self._context.now()
            ),
        )
        try:
            with self._timing("explore_ms"):
                return as_candidate(verifiers.awaited(self._executor(request)))
        except Exception as error:
            cause = self._scrub.note(f"{type(error).__name__}: {error}")
            raise ExecutorFailed(f"The executor failed on task {task.task_id!r}. {cause}") from error

    def _try(self, candidate: Candidate, *, reusing: bool) -> Decision | None:
        try:
            self._verify(candidate, reusing)
            if reusing and self._reuse_ms_left() < 0:
                return None
            vector = None if reusing else self._vector()
            with self._writing() as (tx, task):
                return ledger.finalize(
                    self._context, tx, task, candidate, reused=reusing, vector=vector, scrub=self._scrub
                )
        except CandidateRefused as refusal:
            reason = self._scrub.note(str(refusal))
            self._rejections.append(Rejection(candidate.output, candidate.candidate_hash, reason))
            return None

    def _verify(self, candidate: Candidate, reusing: bool) -> None:
        """Raises unless a quorum approves. An answer that comes again goes only to those who could not tell."""
        with self._context.read() as session:
            ledger.admit(session, self._task, candidate, self._context.now())
            heard = tasks.verdicts_on(session, self._task, candidate.candidate_hash)
        typed(self._question.output_model, candidate.output)
        names = [name for name in self._panel if name not in heard or heard[name].status == "inconclusive"]
        if names and ledger.count(self._task, heard).outcome == "undecided":
            verdicts = self._ask(names, candidate, heard, reusing)
            with self._writing() as (tx, task):
                heard = ledger.record_verdicts(tx, task, candidate.candidate_hash, verdicts, self._scrub)
        if ledger.count(self._task, heard).outcome != "approved":
            raise CandidateRefused(f"It had {ledger.describe(self._task, heard)}.")

    def _ask(
        self, names: list[str], candidate: Candidate, heard: Mapping[str, VerdictRecord], reusing: bool
    ) -> dict[str, Verdict]:
        context, inputs, model = self._context, self._question.inputs, self._question.output_model
        request = VerifyRequest(
            self._execution_id, inputs, candidate, self._options, context.db.node, context.now(), model
        )
        patience = self._patience(partial(ledger.is_settled, self._task, heard, names), reusing)
        with self._timing("verify_ms"):
            return verifiers.ask({name: self._panel[name] for name in names}, request, patience)

    def _patience(self, is_settled: Callable[[Mapping[str, Verdict]], bool], reusing: bool) -> Deadlines | None:
        """Once the outcome is settled, the rest are heard only for their reputation. Reuse has less time for that."""
        if self._options.verifier_timeout_ms is None:
            return None
        seconds, left = self._options.verifier_timeout_ms / 1000, self._reuse_ms_left() / 1000
        if not reusing:
            return Deadlines(seconds, verifiers.TIMED_OUT, is_settled, lambda taken: max(_GRACE_SECONDS, taken))
        seconds, silence = (left, _OUT_OF_REUSE_TIME) if left < seconds else (seconds, verifiers.TIMED_OUT)
        return Deadlines(seconds, silence, is_settled, lambda taken: min(_REUSE_GRACE_SECONDS, (left - taken) / 2))

    def _vector(self) -> Vector | None:
        """An executor that was sent an Exact hit may answer afresh, before the inputs have been embedded."""
        task, probe = self._task, self._matches.probe
        if self._matches.exact:
            probe = neighbours.probe(self._context, task.task_type, task.pool, task.inputs)
        return probe.to_store if probe else None

    def _reuse_ms_left(self) -> int:
        return self._options.reuse_verify_time_ms - ms_between(self._task.started_at, self._context.now())

    @contextmanager
    def _timing(self, counter: str) -> Iterator[None]:
        start = self._context.now()
        try:
            yield
        finally:
            self._unsaved[counter] += ms_between(start, self._context.now())

    @contextmanager
    def _writing(self) -> Iterator[tuple[Transaction, TaskRow]]:
        with claims.holding(self._context, self._task.task_id, self._holder) as (tx, task):
            for counter, amount in self._unsaved.items():
                setattr(task, counter, getattr(task, counter) + amount)
            yield tx, task
        self._unsaved.clear()
