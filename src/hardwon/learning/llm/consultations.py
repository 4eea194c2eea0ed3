"""The SQL of the model's queue: a row for each run that was learned while a model was set."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import bindparam, func, select

from hardwon.db.chunks import in_chunks
from hardwon.db.leases import Leases
from hardwon.db.session import TENANT, Session, Transaction
from hardwon.db.tables.core import tenants
from hardwon.db.tables.model_calls import consultations
from hardwon.db.tables.runs import traces

Row = Mapping[Any, Any]
State = Literal["waiting", "reviewed", "skipped", "failed"]

MAX_CALLS = 2
"""For one run, until a person asks for it to be tried again."""

_C = consultations.c
_ITS_TRACE = select(traces.c.id).where(traces.c.tenant == _C.tenant, traces.c.id == _C.run)
_OURS = (_C.tenant == TENANT, _ITS_TRACE.exists())
_READY = (_C.state == "waiting", _ITS_TRACE.where(traces.c.status == "learned").exists())
_DUE = select(consultations).where(_C.tenant == TENANT, *_READY, _C.available_at <= bindparam("now"))
_NEXT = _DUE.order_by(_C.updated_at, _C.run).limit(1)
_ONE = _DUE.where(_C.run == bindparam("run"))
_TWIN = select(_C.run).where(_C.tenant == TENANT, _C.pattern == bindparam("pattern"), _C.state == "reviewed").limit(1)
_OF_RUNS = select(consultations).where(_C.tenant == TENANT, _C.run.in_(bindparam("runs", expanding=True)))
_LEASES = Leases(_C.run, _C.leased_by, _C.available_at)
_COUNTS = select(_C.state, func.count()).where(*_OURS).group_by(_C.state)
_LAST_ERROR = (
    select(_C.error)
    .where(*_OURS, _C.state.in_(("waiting", "failed")), _C.error != "")
    .order_by(_C.updated_at.desc())
    .limit(1)
)
_BATCH = 500


def get(session: Session, run: str) -> Row | None:
    return session.get(consultations, run=run)


def of_runs(session: Session, runs: Sequence[str]) -> dict[str, Row]:
    return {row["run"]: row for batch in in_chunks(runs, _BATCH) for row in session.rows(_OF_RUNS, runs=batch)}


def enter(tx: Transaction, run: str, pattern: str, *, routine: bool) -> None:
    """For a run that is new, or has grown. The calls that it has had still count."""
    old = get(tx, run)
    calls = old["calls"] if old else 0
    if old and calls >= MAX_CALLS:
        state: State = "failed" if old["error"] else "skipped"
        _put(tx, run, state, "", calls, old["error"])
    else:
        _put(tx, run, "skipped" if routine else "waiting", pattern, calls, "")


def reopen(tx: Transaction, run: str) -> None:
    _put(tx, run, "waiting", "", 0, "")


def due(session: Session, now: datetime, run: str | None = None) -> Row | None:
    """The run that has waited longest, or this one, if it may be claimed."""
    found = session.run(_NEXT, now=now) if run is None else session.run(_ONE, now=now, run=run)
    return found.mappings().first()


def has_reviewed_its_like(session: Session, row: Row) -> bool:
    return bool(row["pattern"]) and session.run(_TWIN, pattern=row["pattern"]).first() is not None


def claim(tx: Transaction, row: Row, until: datetime) -> str:
    """Counts the call that is about to be made, and returns the lease."""
    return _LEASES.take(tx, row["run"], until, calls=row["calls"] + 1, error="")


def move(tx: Transaction, run: str, lease: str, state: State, **values: str | int) -> bool:
    """False when the lease is no longer this one."""
    return _LEASES.release(tx, run, lease, tx.now, state=state, updated_at=tx.now, **values)


def postpone(tx: Transaction, until: datetime) -> None:
    """Holds back every run that waits and is not being worked on."""
    tx.update(consultations, {"available_at": until}, state="waiting", leased_by="")


def orphans(session: Session) -> list[tuple[str, str]]:
    """The runs and leases that this machine's dead processes hold."""
    return _LEASES.orphans(session, _C.state == "waiting")


def tenants_with_work(session: Session) -> set[str]:
    waiting = select(_C.run).where(_C.tenant == tenants.c.tenant, *_READY).exists()
    return set(session.connection.scalars(select(tenants.c.tenant).where(waiting)))


def counts(session: Session) -> dict[str, int]:
    return {state: count for state, count in session.run(_COUNTS)}  # noqa: C416 (a Result is not a mapping)


def last_error(session: Session) -> str | None:
    return session.run(_LAST_ERROR).scalar()


def prune(tx: Transaction) -> None:
    """Drops the rows of runs that are no longer kept."""
    tx.run(consultations.delete().where(_C.tenant == TENANT, ~_ITS_TRACE.exists()))


def _put(tx: Transaction, run: str, state: State, pattern: str, calls: int, error: str) -> None:
    row = {"run": run, "state": state, "pattern": pattern, "calls": calls, "error": error}
    tx.upsert(consultations, row | {"available_at": tx.now, "leased_by": "", "updated_at": tx.now})
