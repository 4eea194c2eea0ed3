"""The SQL that ties recalls to a session whose hooks run as separate processes."""

from collections.abc import Sequence

from sqlalchemy import bindparam, select

from hardwon.cards.recalls import Row
from hardwon.db.session import TENANT, Session
from hardwon.db.tables.runs import recalls

_OF_RUN = select(recalls).where(recalls.c.tenant == TENANT, recalls.c.run == bindparam("run")).order_by(recalls.c.id)


def of_run(session: Session, run: str) -> Sequence[Row]:
    """The oldest first."""
    return session.rows(_OF_RUN, run=run)


def attach(session: Session, id: str, run: str, *, randomised: bool) -> None:
    session.update(recalls, {"run": run} if randomised else {"run": run, "randomised": False}, id=id)
