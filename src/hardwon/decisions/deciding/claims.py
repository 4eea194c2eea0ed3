"""Who may work on a task. A hold lapses unless it is renewed, so a crash does not keep a task id for ever."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import datetime

from hardwon.context import Context
from hardwon.db import leases
from hardwon.db.session import Session, Transaction
from hardwon.decisions import checks
from hardwon.decisions.hashing import MILLISECOND, ms_between
from hardwon.decisions.memory.lookup import Matches
from hardwon.decisions.memory.questions import Question
from hardwon.decisions.options import Contract
from hardwon.decisions.repository import tasks
from hardwon.decisions.repository.tasks import Hold
from hardwon.decisions.rows import TaskRow, TaskState, task_key
from hardwon.decisions.secrecy import Scrubber
from hardwon.errors import Conflict, InvalidInput, NotFound

BY_STEPS = "steps"
"""Holds the tasks whose callers run their own loop, perhaps from several processes."""
STEPS_LEASE_MS = 7 * 86_400_000


class NotHeld(Conflict):
    """The task is finished, or somebody else is at work on it."""


def decided(session: Session, node: str, task_id: str, question: Question) -> TaskRow | None:
    """The task of this id, if it has its decision. An id never answers another question, least of all a stranger's."""
    known = tasks.named(session, task_id, node)
    for task in known:
        if question.is_that_of(task) and task.state == "finalized":
            return task
    if any(not question.is_that_of(task) and task.node == node for task in known):
        raise Conflict(f"Task {task_id!r} exists with another type, subject or inputs. Give this one a new id.")
    return None


def draft(context: Context, task_id: str, question: Question, matches: Matches, started_at: datetime) -> TaskRow:
    contract = matches.contract
    if not contract.panel:
        raise InvalidInput('A task needs a verifier. {"policy": PolicyVerifier()} checks the schema and policy alone.')
    if contract.quorum > len(contract.panel):
        raise InvalidInput(
            f"A quorum of {contract.quorum} is out of reach for {len(contract.panel)} verifiers. "
            "Add verifiers, or lower it: in the call, or by an advisory if one has set it."
        )
    return TaskRow(
        task_id=task_id,
        node=context.db.node,
        task_type=question.task_type,
        subject=question.subject,
        input_digest=question.input_digest,
        inputs=Scrubber(context.redact).value(question.inputs),
        contract=_without_secrets(contract, context),
        started_at=started_at,
        offered={one.decision.candidate_hash: one.key for one in matches.offers},
        guess=matches.guess,
        exact_hit_count=len(matches.exact),
        similar_hit_count=len(matches.hits) - len(matches.exact),
    )


def _without_secrets(contract: Contract, context: Context) -> Contract:
    params = Scrubber(context.redact).value(contract.options.policy_params)
    return contract.model_copy(update={"options": contract.options.model_copy(update={"policy_params": params})})


def is_taken(hold: Hold, now: datetime) -> bool:
    return leases.lasts(hold.until, now)


def claim(tx: Transaction, question: Question, task: TaskRow, holder: str) -> TaskRow | None:
    """Opens the task, in a new epoch if it failed before. None if it is decided, or in somebody's hands."""
    earlier, hold = tasks.get_with_hold(tx, task.key)
    if decided(tx, task.node, task.task_id, question) or is_taken(hold, tx.now):
        return None
    if earlier:
        spent = {
            name: getattr(earlier, name) for name in ("revision", "executor_calls", "cost_units", "verify_cost_units")
        }
        task = replace(task, epoch=earlier.epoch + 1, **spent)
    save(tx, task, holder)
    tx.record("TASK_CREATED", task.task_id, epoch=task.epoch, input_digest=task.input_digest)
    return task


@contextmanager
def holding(context: Context, task_id: str, holder: str) -> Iterator[tuple[Transaction, TaskRow]]:
    """A transaction on an open task. What the block changes in the task is saved with it."""
    checks.text(task_id, "A task id")
    with context.write() as tx:
        task, hold = tasks.get_with_hold(tx, task_key(context.db.node, task_id))
        if task is None:
            cause = "Open it with `begin` first." if holder == BY_STEPS else "It was erased while it was being decided."
            raise NotFound(f"There is no task {task_id!r}. {cause}")
        if hold.holder != holder:
            raise NotHeld(f"Task {task_id!r} is {'being decided elsewhere' if hold.holder else task.state}.")
        yield tx, task
        save(tx, task, holder)


def save(tx: Transaction, task: TaskRow, holder: str = "") -> None:
    task.revision += 1
    tasks.put(tx, task, _hold(task, holder, tx.now) if task.state == "open" else Hold())


def finish(task: TaskRow, state: TaskState, now: datetime) -> None:
    task.state, task.finished_at, task.latency_ms = state, now, ms_between(task.started_at, now)


def fail(tx: Transaction, task: TaskRow, error: str) -> None:
    finish(task, "failed", tx.now)
    task.error = error
    tx.record("TASK_FAILED", task.task_id, epoch=task.epoch)


def renewing(context: Context, task: TaskRow, holder: str) -> AbstractContextManager[None]:
    """Keeps the hold for as long as this process lives, however long the executor takes."""

    def renew() -> None:
        with context.append() as session:
            tasks.extend(session, task.key, _hold(task, holder, context.now()))

    return leases.renewing(renew, task.contract.options.lease_ms / 1000, f"task {task.task_id!r}")


def _hold(task: TaskRow, holder: str, now: datetime) -> Hold:
    lease_ms = STEPS_LEASE_MS if holder == BY_STEPS else task.contract.options.lease_ms
    return Hold(holder, now + lease_ms * MILLISECOND)
