"""Tasks and their verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Table, bindparam, case, func, select

from hardwon.db.leases import Leases
from hardwon.db.session import TENANT, Session
from hardwon.db.tables.decisions import tasks, verdicts
from hardwon.decisions import checks
from hardwon.decisions.options import Contract
from hardwon.decisions.repository.mapping import Query, build, narrowed, paged
from hardwon.decisions.results import TaskRecord, TaskType
from hardwon.decisions.rows import SimilarAnswer, TaskRow, VerdictRecord
from hardwon.errors import NotFound


class Hold(NamedTuple):
    holder: str = ""
    until: datetime | None = None


def joined_to(table: Table) -> ColumnElement[bool]:
    return (tasks.c.tenant == table.c.tenant) & (tasks.c.task == table.c.task)


_GUESS = [field.name for field in fields(SimilarAnswer)]
_ALL = select(tasks).where(tasks.c.tenant == TENANT)
_NAMED = _ALL.where(tasks.c.task_id == bindparam("task_id"))
_KEYS = select(tasks.c.task).where(tasks.c.tenant == TENANT).order_by(tasks.c.task)
_INPUTS = _KEYS.add_columns(tasks.c.inputs).where(tasks.c.task.in_(bindparam("keys", expanding=True)))
_LATEST_INPUTS = (
    select(tasks.c.inputs)
    .where(tasks.c.tenant == TENANT, tasks.c.task_type == bindparam("task_type"))
    .order_by(tasks.c.started_at.desc())
    .limit(bindparam("limit"))
)
_TRIALS = (
    select(*tasks.c["guess_lead", "guess_use", "guess_right"])
    .where(tasks.c.tenant == TENANT, tasks.c.guess_series == bindparam("series"), tasks.c.guess_seq.is_not(None))
    .where(tasks.c.node == bindparam("node"))
    .order_by(tasks.c.guess_seq.desc())
    .limit(bindparam("limit"))
)
_LAPSED = _ALL.where(tasks.c.held_until < bindparam("now")).limit(bindparam("limit"))
_RECORDS = select(*(c for c in tasks.c if c.name not in ("inputs", "contract", "offered"))).where(
    tasks.c.tenant == TENANT
)
_TYPES = paged(
    select(
        tasks.c.task_type,
        func.count().label("tasks"),
        func.count(case((tasks.c.state == "finalized", 1))).label("decisions"),
        func.count(case((tasks.c.reused, 1))).label("reused"),
        func.max(tasks.c.started_at).label("last_started_at"),
    )
    .where(tasks.c.tenant == TENANT)
    .group_by(tasks.c.task_type)
    .order_by(tasks.c.task_type)
)
_VERDICTS = (
    select(verdicts)
    .where(verdicts.c.tenant == TENANT, verdicts.c.task == bindparam("task"))
    .order_by(verdicts.c.epoch, verdicts.c.at, verdicts.c.candidate_hash, verdicts.c.verifier)
)


def _task(row: Mapping[Any, Any]) -> TaskRow:
    guess = SimilarAnswer(**{name: row[f"guess_{name}"] for name in _GUESS}) if row["guess_series"] else None
    contract = Contract.model_validate(row["contract"])
    return build(TaskRow, row, contract=contract, guess=guess, source_subject=row["source_subject"] or "")


def get(session: Session, key: str) -> TaskRow | None:
    row = session.get(tasks, task=key)
    return None if row is None else _task(row)


def get_with_hold(session: Session, key: str) -> tuple[TaskRow | None, Hold]:
    row = session.get(tasks, task=key)
    return (None, Hold()) if row is None else (_task(row), Hold(row["holder"], row["held_until"]))


def named(session: Session, task_id: str, node: str) -> list[TaskRow]:
    """Each node may have a task of this id. The first is the one that is meant: decided, this node's, oldest."""
    found = map(_task, session.rows(_NAMED, task_id=task_id))
    return sorted(found, key=lambda task: (task.state != "finalized", task.node != node, task.started_at, task.node))


def require(session: Session, task_id: str, node: str) -> TaskRow:
    checks.text(task_id, "A task id")
    if found := named(session, task_id, node):
        return found[0]
    raise NotFound(f"There is no task {task_id!r}. `hardwon decisions tasks` lists them.")


def put(session: Session, task: TaskRow, hold: Hold) -> None:
    derived: dict[str, Any] = {
        "task": task.key,
        "policy_id": task.contract.options.policy,
        "contract": task.contract.model_dump(),
    }
    plain = {name: value for name, value in vars(task).items() if name != "guess"}
    derived |= {f"guess_{name}": task.guess and getattr(task.guess, name) for name in _GUESS}
    session.upsert(tasks, {**plain, **derived, "holder": hold.holder, "held_until": hold.until})


def extend(session: Session, key: str, hold: Hold) -> None:
    Leases(tasks.c.task, tasks.c.holder, tasks.c.held_until).renew(session, key, hold.holder, hold.until)


def inputs_of(session: Session, keys: Sequence[str]) -> dict[str, Any]:
    return {row.task: row.inputs for row in session.run(_INPUTS, keys=keys)}


def latest_inputs(session: Session, task_type: str, limit: int) -> list[Any]:
    return list(session.run(_LATEST_INPUTS, task_type=task_type, limit=limit).scalars())


def trials(session: Session, series: str, node: str, limit: int) -> Sequence[Any]:
    """The lead, use and result of the latest guesses that this node held against its executor, oldest first."""
    return session.run(_TRIALS, series=series, node=node, limit=limit).all()[::-1]


def lapsed(session: Session, now: datetime, limit: int) -> list[TaskRow]:
    return [_task(row) for row in session.rows(_LAPSED, now=now, limit=limit)]


def keys(session: Session, **equal: str | None) -> list[str]:
    """A subject's tasks include those of others that reused its answers."""
    found = _keys(session, equal)
    if subject := equal.get("subject"):
        found += _keys(session, {**equal, "subject": None, "source_subject": subject})
    return found


def _keys(session: Session, equal: Mapping[str, str | None]) -> list[str]:
    return list(session.run(narrowed(_KEYS, *((tasks.c[name], value) for name, value in equal.items()))).scalars())


def records(session: Session, page: Mapping[str, int], **equal: str | None) -> list[TaskRecord]:
    statement = narrowed(_RECORDS, *((tasks.c[name], value) for name, value in equal.items()))
    rows = session.rows(paged(statement.order_by(tasks.c.started_at.desc(), tasks.c.task_id.desc())), **page)
    return [build(TaskRecord, row, subject=row["subject"] or None) for row in rows]


def _finished(statement: Query, since: datetime | None, until: datetime | None) -> Query:
    return statement.where(
        tasks.c.tenant == TENANT,
        tasks.c.latency_ms.is_not(None),
        *([] if since is None else [tasks.c.started_at >= since]),
        *([] if until is None else [tasks.c.started_at < until]),
    )


def samples(session: Session, task_type: str | None, since: datetime | None, until: datetime | None) -> Sequence[Any]:
    """What metrics need of each finished task, oldest first."""
    names = (
        "started_at state latency_ms exact_hit_count similar_hit_count reuse_attempts reused executor_calls cost_units"
        " guess_use guess_right guess_gate_open"
    )
    statement = _finished(select(*(tasks.c[name] for name in names.split())), since, until)
    return session.run(narrowed(statement, (tasks.c.task_type, task_type)).order_by(tasks.c.started_at)).all()


def reuse_results(session: Session, since: datetime) -> Sequence[Any]:
    """Of each task that tried reuse: its type and policy, when it finished, its attempts and its rejections."""
    columns = tasks.c["task_type", "policy_id", "finished_at", "reuse_attempts", "reuse_rejections"]
    return session.run(_finished(select(*columns), since, None).where(tasks.c.reuse_attempts > 0)).all()


def types(session: Session, page: Mapping[str, int]) -> list[TaskType]:
    return [build(TaskType, row) for row in session.rows(_TYPES, **page)]


def verdicts_of(session: Session, key: str) -> list[VerdictRecord]:
    return [build(VerdictRecord, row) for row in session.rows(_VERDICTS, task=key)]


def verdicts_on(session: Session, task: TaskRow, candidate_hash: str) -> dict[str, VerdictRecord]:
    """By verifier, in the task's current epoch."""
    found = verdicts_of(session, task.key)
    return {v.verifier: v for v in found if (v.epoch, v.candidate_hash) == (task.epoch, candidate_hash)}


def put_verdicts(session: Session, key: str, records: Sequence[VerdictRecord]) -> None:
    session.upsert(verdicts, *({**vars(record), "task": key} for record in records))


def delete(session: Session, key: str) -> None:
    session.delete(verdicts, task=key)
    session.delete(tasks, task=key)
