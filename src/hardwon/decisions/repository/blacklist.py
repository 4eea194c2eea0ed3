"""Answers that must not be given again."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import bindparam, or_, select

from hardwon.db.session import TENANT, Session
from hardwon.db.tables.decisions import blacklist, tasks
from hardwon.decisions.repository.mapping import build, narrowed, paged
from hardwon.decisions.repository.tasks import joined_to
from hardwon.decisions.results import BlacklistEntry
from hardwon.decisions.rows import BlacklistRow, TaskRow

_b = blacklist.c
_UNCLEARED = _b.cleared_at.is_(None)
STANDING = _UNCLEARED & or_(_b.expires_at.is_(None), _b.expires_at > bindparam("now"))
_OF_QUESTION = select(_b.candidate_hash, _b.at, _b.expires_at).where(
    _b.tenant == TENANT, _b.question == bindparam("question")
)
_HASHES = _OF_QUESTION.where(STANDING)
_ENDS = _OF_QUESTION.where(_UNCLEARED, _b.candidate_hash == bindparam("candidate_hash"))
_OF_TASK = select(blacklist).where(_b.tenant == TENANT, _b.task == bindparam("key")).order_by(_b.id)
_ENTRIES = (
    select(blacklist, *tasks.c["task_id", "task_type", "subject", "input_digest"])
    .join(tasks, joined_to(blacklist))
    .where(_b.tenant == TENANT)
    .order_by(_b.at.desc(), _b.id.desc())
)


def hashes(session: Session, question: str, now: datetime) -> list[str]:
    """Newest first, since a bundle drops them from the end."""
    rows = sorted(session.run(_HASHES, question=question, now=now), key=lambda row: row.at, reverse=True)
    return list(dict.fromkeys(row.candidate_hash for row in rows))


def lasts(session: Session, question: str, candidate_hash: str, until: datetime | None) -> bool:
    """Whether an entry already bars the answer until then. None stands for good."""
    ends = [row.expires_at for row in session.run(_ENDS, question=question, candidate_hash=candidate_hash)]
    return any(end is None or (until is not None and end >= until) for end in ends)


def add(session: Session, task: TaskRow, *rows: BlacklistRow) -> None:
    session.insert(blacklist, *({**vars(row), "task": task.key, "question": task.question} for row in rows))


def of_task(session: Session, key: str) -> list[BlacklistRow]:
    return [build(BlacklistRow, row) for row in session.rows(_OF_TASK, key=key)]


def entries(
    session: Session, now: datetime, page: Mapping[str, int], task_type: str | None, ended: bool
) -> list[BlacklistEntry]:
    statement = narrowed(_ENTRIES if ended else _ENTRIES.where(STANDING), (tasks.c.task_type, task_type))
    rows = session.rows(paged(statement), now=now, **page)
    return [build(BlacklistEntry, row, subject=row["subject"] or None) for row in rows]


def clear(session: Session, entry_id: str, node: str, now: datetime) -> list[BlacklistEntry] | None:
    """Clears every rejection of the entry's answer to the entry's question. None if there is no such entry."""
    named = session.get(blacklist, id=entry_id)
    if named is None:
        return None
    same = _ENTRIES.where(_UNCLEARED, _b.question == named["question"], _b.candidate_hash == named["candidate_hash"])
    rows = session.rows(same)
    for row in rows:
        session.update(blacklist, {"cleared_at": now, "cleared_by": node}, task=row["task"], id=row["id"])
    return [build(BlacklistEntry, row, subject=row["subject"] or None, cleared_at=now) for row in rows]


def touched_by(session: Session, node: str) -> list[str]:
    statement = select(_b.task).where(_b.tenant == TENANT, (_b.node == node) | (_b.cleared_by == node))
    return list(session.run(statement).scalars())


def delete(session: Session, key: str) -> None:
    session.delete(blacklist, task=key)
