"""Decisions and their withdrawals."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import bindparam, exists, false, or_, select, true

from hardwon.db.direct import limited
from hardwon.db.session import TENANT, Session
from hardwon.db.tables.decisions import advisories, blacklist, decisions, tasks, withdrawals
from hardwon.decisions.memory.bundles import ArtifactRef
from hardwon.decisions.options import Contract
from hardwon.decisions.repository.blacklist import STANDING
from hardwon.decisions.repository.mapping import build, narrowed, paged
from hardwon.decisions.repository.tasks import joined_to
from hardwon.decisions.results import Decision, DecisionStatus
from hardwon.decisions.rows import DecisionRow, TaskRow, Withdrawal

SPACE = "decisions"


class Precedent(NamedTuple):
    key: str
    question: str
    terms: str
    decision: DecisionRow
    subject: str = ""
    inputs: Any = None
    """This and the subject are known only from `reusable_among`."""


class ExactHits(NamedTuple):
    found: list[Precedent]
    maybe_tuned: bool
    maybe_barred: bool


_d = decisions.c
UNEXPIRED = or_(_d.expires_at.is_(None), _d.expires_at > bindparam("now"))
BLACKLISTED = exists().where(
    blacklist.c.tenant == _d.tenant,
    blacklist.c.question == _d.question,
    blacklist.c.candidate_hash == _d.candidate_hash,
    STANDING,
)
_KEYS = select(_d.task).where(_d.tenant == TENANT)
_LIVE = select(decisions).where(_d.tenant == TENANT, UNEXPIRED)
_EXACT = (
    _LIVE.where(_d.question == bindparam("question"), _d.reusable == true(), _d.terms == bindparam("terms"))
    .where(~BLACKLISTED)
    .order_by(_d.finalized_at.desc())
)
_TUNED = exists().where(
    advisories.c.tenant == TENANT, advisories.c.policy_id == bindparam("policy_id"), advisories.c.tuned.is_not(None)
)
_BARRED = exists().where(blacklist.c.tenant == TENANT, blacklist.c.question == bindparam("question"), STANDING)
_FLAGGED = _EXACT.add_columns(_TUNED.label("tuned"), _BARRED.label("barred"))
_AMONG = (
    _LIVE.add_columns(tasks.c.subject, tasks.c.inputs)
    .join(tasks, joined_to(decisions))
    .where(_d.task.in_(bindparam("keys", expanding=True)))
)
_STATUSES = select(_d.status).where(_d.tenant == TENANT, _d.question == bindparam("question")).distinct()
_TWINS = _KEYS.where(_d.question == bindparam("question"), _d.candidate_hash == bindparam("candidate_hash"))
_REUSES = _KEYS.where(_d.source == bindparam("key"))
_EXPIRED = _KEYS.where(_d.status == "active", _d.expires_at <= bindparam("now")).limit(bindparam("limit"))
_QUIET = (
    _KEYS.where(_d.settled == false(), _d.window_end_at < bindparam("now"))
    .order_by(_d.window_end_at)
    .limit(bindparam("limit"))
)
_EMBEDDABLE = (
    select(_d.task, tasks.c.task_type, tasks.c.subject, tasks.c.inputs, tasks.c.contract)
    .join(tasks, joined_to(decisions))
    .where(_d.tenant == TENANT, _d.reusable == true(), tasks.c.inputs.is_not(None))
    .limit(bindparam("limit"))
)
_EMBEDDED_BY = _EMBEDDABLE.where(_d.embedder == bindparam("embedder"))
_EMBEDDERS = select(_d.embedder).distinct().where(_d.tenant == TENANT, _d.reusable == true())
_source = decisions.alias("source")
_SHOWN = (
    select(
        decisions,
        *tasks.c["task_type", "subject", "inputs", "input_digest", "policy_id", "node", "guess_use"],
        _source.c.task_id.label("reused_from"),
        BLACKLISTED.label("blacklisted"),
    )
    .select_from(decisions)
    .join(tasks, joined_to(decisions))
    .outerjoin(_source, (_source.c.tenant == _d.tenant) & (_source.c.task == _d.source))
    .where(_d.tenant == TENANT)
)
_SHOWN_ONE = _SHOWN.where(_d.task == bindparam("key"))
_WITHDRAWALS = (
    select(withdrawals)
    .where(withdrawals.c.tenant == TENANT, withdrawals.c.task == bindparam("key"))
    .order_by(withdrawals.c.node, withdrawals.c.status)
)


def _evidence(row: Mapping[Any, Any]) -> list[ArtifactRef]:
    return [ArtifactRef.model_validate(ref) for ref in row["evidence"]]


def _precedent(row: Mapping[Any, Any]) -> Precedent:
    return Precedent(row["task"], row["question"], row["terms"], build(DecisionRow, row, evidence=_evidence(row)))


def _shown(row: Mapping[Any, Any], now: datetime) -> Decision:
    lapsed = row["status"] == "active" and row["expires_at"] is not None and row["expires_at"] <= now
    return build(
        Decision,
        row,
        reused=row["source"] is not None,
        reused_similar=row["source"] is not None and row["guess_use"] == "offered",
        subject=row["subject"] or None,
        status="expired" if lapsed else row["status"],
        reusable=row["reusable"] and not lapsed and not row["blacklisted"],
        evidence=_evidence(row),
    )


def get(session: Session, key: str) -> DecisionRow | None:
    row = session.get(decisions, task=key)
    return None if row is None else _precedent(row).decision


def shown(session: Session, key: str, now: datetime) -> Decision | None:
    return next((_shown(row, now) for row in session.rows(_SHOWN_ONE, key=key, now=now)), None)


def listed(
    session: Session,
    now: datetime,
    page: Mapping[str, int],
    task_type: str | None,
    subject: str | None,
    status: DecisionStatus | None,
) -> list[Decision]:
    statement = narrowed(_SHOWN, (tasks.c.task_type, task_type), (tasks.c.subject, subject))
    active = _d.status == "active"
    by_status = {"active": active & UNEXPIRED, "expired": (_d.status == "expired") | (active & ~UNEXPIRED)}
    if status is not None:
        statement = statement.where(by_status.get(status, _d.status == status))
    statement = paged(statement.order_by(_d.finalized_at.desc(), _d.task_id.desc()))
    return [_shown(row, now) for row in session.rows(statement, now=now, **page)]


def exact(session: Session, question: str, contract: Contract, now: datetime, limit: int) -> ExactHits:
    """Also says whether tunings and a blacklist are worth asking for, so that the usual hit is one round trip."""
    keys = {"question": question, "terms": contract.terms, "policy_id": contract.options.policy}
    rows = session.fetch(limited(_FLAGGED, limit), now=now, **keys)
    return ExactHits([_precedent(row) for row in rows], not rows or rows[0]["tuned"], not rows or rows[0]["barred"])


def reusable_among(session: Session, keys: Sequence[str], now: datetime) -> dict[str, Precedent]:
    # Filtered here: given `reusable`, SQLite's planner may prefer that column's index to the primary key.
    rows = [row for row in session.rows(_AMONG, keys=keys, now=now) if row["reusable"]]
    return {row["task"]: _precedent(row)._replace(subject=row["subject"], inputs=row["inputs"]) for row in rows}


def any_called_wrong(session: Session, question: str) -> bool:
    return not {"withdrawn", "revoked"}.isdisjoint(session.run(_STATUSES, question=question).scalars())


def twins(session: Session, question: str, candidate_hash: str) -> list[str]:
    """The decisions that gave this answer to this question, fresh or reused."""
    return list(session.run(_TWINS, question=question, candidate_hash=candidate_hash).scalars())


def reuses_of(session: Session, key: str) -> list[str]:
    return list(session.run(_REUSES, key=key).scalars())


def expired(session: Session, now: datetime, limit: int) -> list[str]:
    return list(session.run(_EXPIRED, now=now, limit=limit).scalars())


def unsettled(session: Session, now: datetime, limit: int) -> list[str]:
    return list(session.run(_QUIET, now=now, limit=limit).scalars())


def embedders(session: Session) -> list[str]:
    """Those that made the vectors of reusable decisions; "" stands for decisions that have none."""
    return list(session.run(_EMBEDDERS).scalars())


def embedded_by(session: Session, embedder: str, limit: int) -> Sequence[Any]:
    return session.run(_EMBEDDED_BY, embedder=embedder, limit=limit).all()


def embedder_of(session: Session, key: str) -> str:
    row = session.get(decisions, task=key)
    return "" if row is None else str(row["embedder"])


def mark_embedded(session: Session, key: str, embedder: str) -> bool:
    return session.update(decisions, {"embedder": embedder}, task=key, reusable=True) > 0


def put(
    session: Session,
    task: TaskRow,
    decision: DecisionRow,
    *,
    status: DecisionStatus = "active",
    settled: bool = False,
    embedder: str = "",
) -> bool:
    """Returns whether the decision can be a hit."""
    reusable = status == "active" and decision.source is None and not decision.secret
    caches = {"question": task.question, "terms": task.contract.terms, "status": status, "settled": settled}
    row = {**vars(decision), **caches, "task": task.key, "evidence": [ref.to_wire() for ref in decision.evidence]}
    session.insert(decisions, {**row, "reusable": reusable, "embedder": embedder if reusable else ""})
    return reusable


def mark_ended(session: Session, key: str, status: DecisionStatus) -> None:
    session.update(decisions, {"status": status, "reusable": False, "embedder": ""}, task=key)


def mark_settled(session: Session, key: str) -> None:
    session.update(decisions, {"settled": True}, task=key)


def withdrawals_of(session: Session, key: str) -> list[Withdrawal]:
    return [build(Withdrawal, row) for row in session.rows(_WITHDRAWALS, key=key)]


def add_withdrawal(session: Session, key: str, withdrawal: Withdrawal) -> bool:
    return session.insert_if_new(withdrawals, {**vars(withdrawal), "task": key})


def withdrawn_by(session: Session, node: str) -> list[str]:
    statement = select(withdrawals.c.task).where(withdrawals.c.tenant == TENANT, withdrawals.c.node == node)
    return list(session.run(statement).scalars())


def delete(session: Session, key: str) -> None:
    session.delete(withdrawals, task=key)
    session.delete(decisions, task=key)
