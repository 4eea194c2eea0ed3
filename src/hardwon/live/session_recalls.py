"""The SQL that ties recalls to a session whose hooks run as separate processes."""

from collections.abc import Sequence

from sqlalchemy import bindparam, select

from hardwon.cards.recalls import Row
from hardwon.context import Context
from hardwon.db.session import TENANT, Session
from hardwon.db.tables.runs import recalls
from hardwon.db.totals import TASKS

_OF_RUN = select(recalls).where(recalls.c.tenant == TENANT, recalls.c.run == bindparam("run")).order_by(recalls.c.id)
_IF_UNCOUNTED = recalls.update().where(
    recalls.c.tenant == TENANT, recalls.c.id == bindparam("recall"), recalls.c.counted.is_(None)
)


def of_run(session: Session, run: str) -> Sequence[Row]:
    """The oldest first."""
    return session.rows(_OF_RUN, run=run)


def attach(context: Context, id: str, run: str, *, randomised: bool) -> None:
    """Without the tenant's lock, unless the recall has been counted in the moment since it was made."""
    changes = {"run": run} if randomised else {"run": run, "randomised": False}
    with context.append() as session:
        if session.run(_IF_UNCOUNTED, recall=id, **changes).rowcount:
            return
    with context.write() as tx:
        TASKS.reopen(tx, id)
        tx.update(recalls, changes, id=id)
