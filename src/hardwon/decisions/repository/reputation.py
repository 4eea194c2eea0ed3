"""Settlements and their payments. Reputation is the sum of those and of what verdicts earned."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Table, bindparam, func, literal, select, true, union_all

from hardwon.db.session import TENANT, Session
from hardwon.db.tables.decisions import balances, payments, settlements, verdicts
from hardwon.decisions.governance.signing import SignedFeedback
from hardwon.decisions.repository.mapping import Query, build, narrowed, paged
from hardwon.decisions.results import Reputation
from hardwon.decisions.rows import Balance, Payment, Settlement


def _earned(table: Table) -> Query:
    counted = literal(int(table is verdicts))
    columns = table.c["verifier", "quality", "stability", "at"]
    return select(*columns, counted.label("verdicts")).where(table.c.tenant == TENANT)


_e = union_all(_earned(verdicts), _earned(payments), _earned(balances)).subquery().c
_SUMS = ("quality", "stability", "verdicts")
_TOTALS = (
    select(_e.verifier, *(func.sum(_e[name]).label(name) for name in _SUMS), func.max(_e.at).label("last_updated_at"))
    .group_by(_e.verifier)
    .order_by(_e.verifier)
)
_PAYMENTS = (
    select(payments)
    .where(payments.c.tenant == TENANT, payments.c.task == bindparam("key"))
    .order_by(payments.c.verifier)
)
_GOOD_COUNT = select(func.count()).where(
    payments.c.tenant == TENANT, payments.c.verifier == bindparam("verifier"), payments.c.good == true()
)


def totals(session: Session, page: Mapping[str, int], verifiers: Sequence[str] | None = None) -> list[Reputation]:
    statement = _TOTALS if verifiers is None else _TOTALS.where(_e.verifier.in_(verifiers))
    rows = session.rows(paged(statement), **page)
    return [build(Reputation, row, **{name: int(row[name]) for name in _SUMS}) for row in rows]


def good_settlements(session: Session, verifier: str) -> int:
    return int(session.run(_GOOD_COUNT, verifier=verifier).scalar_one())


def settlement_of(session: Session, key: str) -> Settlement | None:
    row = session.get(settlements, task=key)
    if row is None:
        return None
    paid = [build(Payment, payment) for payment in session.rows(_PAYMENTS, key=key)]
    return build(
        Settlement, row, payments=paid, feedback=row["feedback"] and SignedFeedback.model_construct(**row["feedback"])
    )


def add_settlement(session: Session, key: str, settlement: Settlement) -> None:
    feedback = settlement.feedback and settlement.feedback.model_dump()
    shared = {"task": key, "at": settlement.at}
    session.insert(
        settlements, {**shared, "node": settlement.node, "outcome": settlement.outcome, "feedback": feedback}
    )
    good = settlement.outcome != "BAD"
    session.insert(payments, *({**shared, **vars(payment), "good": good} for payment in settlement.payments))


def take_back_quiet_pay(session: Session, key: str) -> None:
    if session.get(settlements, task=key, outcome="QUIET"):
        session.delete(payments, task=key)


def settled_by(session: Session, node: str) -> list[str]:
    statement = select(settlements.c.task).where(settlements.c.tenant == TENANT, settlements.c.node == node)
    return list(session.run(statement).scalars())


def delete_settlement(session: Session, key: str) -> None:
    session.delete(payments, task=key)
    session.delete(settlements, task=key)


def balances_of(session: Session, verifier: str | None = None) -> list[Balance]:
    statement = narrowed(select(balances).where(balances.c.tenant == TENANT), (balances.c.verifier, verifier))
    return [build(Balance, row) for row in session.rows(statement.order_by(balances.c.node, balances.c.verifier))]


def put_balance(session: Session, balance: Balance) -> None:
    session.upsert(balances, vars(balance))


def delete_balances(session: Session, node: str) -> int:
    return session.delete(balances, node=node)
