"""The revocations and the BAD feedback that stand against an answer to a question."""

from sqlalchemy import bindparam, or_, select

from hardwon.db.session import TENANT, Session
from hardwon.db.tables.decisions import decisions, withdrawals
from hardwon.decisions.repository.mapping import build
from hardwon.decisions.rows import Withdrawal
from hardwon.ids import digest

_d, _w, _of_source = decisions.c, withdrawals.c, withdrawals.alias("of_source").c
_INHERITED = select(_of_source.task).where(
    _of_source.tenant == _d.tenant, _of_source.task == _d.source, _of_source.node == _w.node, _of_source.at == _w.at
)
_AGAINST = (
    select(_w.node, _w.status, _w.reason, _w.at)
    .distinct()
    .select_from(decisions.join(withdrawals, (_w.tenant == _d.tenant) & (_w.task == _d.task)))
    .where(_d.tenant == TENANT, _d.question == bindparam("question"), _d.candidate_hash == bindparam("answer"))
    .where(or_(_d.status == "withdrawn", _d.status == "revoked"), _w.status != "expired", ~_INHERITED.exists())
)


def name_of(end: Withdrawal) -> str:
    """The same for every decision that one revocation has ended."""
    return digest(end.node, end.status, end.at.timestamp(), length=16)


def against(session: Session, question: str, candidate_hash: str) -> list[Withdrawal]:
    """Not those that a reuse has from its source, which may have answered another question."""
    found = (build(Withdrawal, row) for row in session.fetch(_AGAINST, question=question, answer=candidate_hash))
    return sorted(found, key=lambda end: (end.at, end.node, end.status))


def known_against(session: Session, question: str, candidate_hash: str) -> dict[str, list[str]]:
    """For a new decision's `reason_details`: it is made in spite of these, so they will not end it in another store."""
    names = sorted(set(map(name_of, against(session, question, candidate_hash))))
    return {"despite": names} if names else {}
