"""What has been erased or retracted, and must not come back."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import bindparam, func, select

from hardwon.db.direct import Query
from hardwon.db.session import TENANT, Session, Transaction
from hardwon.db.tables.fleet import retractions

Action = Literal["erase", "retract"]
Kind = Literal["run", "task", "subject", "all"]
Reach = Literal["unsent", "fleet", "local"]

EVENT = "RETRACTION_RECORDED"


@dataclass(frozen=True, kw_only=True)
class Retraction:
    """An order to take facts back. Erasing also destroys the traces, recalls and wording behind them."""

    id: str
    action: Action
    kind: Kind
    target: str
    """From `target_of`; "" for the kind `all`."""
    node: str
    """Confines it to one node's facts; "" does not."""
    at: datetime

    def covers(self, node: str) -> bool:
        return self.node in ("", node)

    @property
    def erases_tenant(self) -> bool:
        return (self.action, self.kind, self.node) == ("erase", "all", "")


_r = retractions.c
_ALL = select(*(_r[name] for name in Retraction.__dataclass_fields__)).where(_r.tenant == TENANT).order_by(_r.seq)
_OF_TARGET = _ALL.where(_r.target == bindparam("target"), _r.node.in_([bindparam("node"), ""])).order_by(None)
_NAMED = _ALL.where(_r.id == bindparam("id"), _r.node.in_([bindparam("node"), ""]))
_OF_REACH = _ALL.where(_r.reach == bindparam("reach")).limit(bindparam("limit"))
_LATEST = select(func.coalesce(func.max(_r.seq), 0)).where(_r.tenant == TENANT)
_SHARED = retractions.update().where(_r.tenant == TENANT, _r.seq > 0)


def target_of(tenant: str, kind: str, value: str) -> str:
    """Tells whether a given id is the one that was meant, without being it. Cheap, as finding it tries every id."""
    return hashlib.sha256(f"{tenant}\n{kind}\n{value}".encode(errors="replace")).hexdigest()[:32]


def is_retracted(session: Session, node: str, run: str) -> bool:
    return bool(naming(session, node, "run", run))


def naming(session: Session, node: str, kind: str, value: str) -> list[Retraction]:
    return _found(session, _OF_TARGET, target=target_of(session.tenant, kind, value), node=node)


def of_subject(session: Session, node: str, subject: str) -> list[Retraction]:
    """The erasures that cover a node's runs of the subject with this digest: its own, and the tenant's."""
    found = [*_found(session, _OF_TARGET, target="", node=node), *naming(session, node, "subject", subject)]
    return [order for order in found if order.action == "erase"]


def is_known(session: Session, retraction: Retraction) -> bool:
    """Also when it is known in a wider form than this."""
    return bool(_found(session, _NAMED, id=retraction.id, node=retraction.node))


def get(session: Session, id: str, node: str) -> Retraction | None:
    return next((found for found in _found(session, _NAMED, id=id, node=node) if found.node == node), None)


def add(tx: Transaction, retraction: Retraction, reach: Reach) -> None:
    seq = tx.record(EVENT, retraction.id, node=retraction.node)
    tx.upsert(retractions, {**vars(retraction), "seq": seq, "reach": reach})


def add_unshared(tx: Transaction, retraction: Retraction) -> None:
    """For one that only repeats, for the learner's sake, what a wider one says to the fleet."""
    tx.insert_if_new(retractions, {**vars(retraction), "seq": 0, "reach": "fleet"})


def of_reach(session: Session, reach: Reach, limit: int = 2**31 - 1) -> list[Retraction]:
    return _found(session, _OF_REACH, reach=reach, limit=limit)


def set_reach(tx: Transaction, retraction: Retraction, reach: Reach) -> None:
    tx.update(retractions, {"reach": reach}, id=retraction.id, node=retraction.node)


def send_all_again(tx: Transaction) -> None:
    tx.run(_SHARED.values(reach="unsent"))


def keep_only_the_widest(tx: Transaction) -> None:
    """For when the tenant is erased. Those that name nobody are remembered, so as not to be carried out twice."""
    tx.run(retractions.delete().where(_r.tenant == TENANT, _r.kind != "all"))
    tx.run(_SHARED.values(seq=0, reach="fleet"))


def latest_seq(session: Session) -> int:
    return int(session.run(_LATEST).scalar_one())


def _found(session: Session, statement: Query, **parameters: Any) -> list[Retraction]:
    return [Retraction(**row) for row in session.fetch(statement, **parameters)]
