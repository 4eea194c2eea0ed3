"""Removes all that a node contributed to decision memory, inside the caller's transaction.

Reputation is a sum over what is left, so it follows by itself. The caller keeps erased records from being sent again.
"""

from hardwon.context import Context
from hardwon.db.session import Transaction
from hardwon.decisions.exchange import dossiers
from hardwon.decisions.repository import advisories, blacklist, decisions, lookups, reputation, tasks


def retract_node(context: Context, tx: Transaction, node: str) -> None:
    """Its tasks and advisories, and what it did to other nodes' tasks: withdrawals, settlements and blacklisting."""
    keys = tasks.keys(tx, node=node)
    dossiers.delete(context, tx, keys)
    lookups.delete(tx, node=node)
    if keys:
        tx.record("TASKS_ERASED", node, by="node", count=len(keys))
    touched = {*decisions.withdrawn_by(tx, node), *reputation.settled_by(tx, node), *blacklist.touched_by(tx, node)}
    for key in sorted(touched):
        if dossier := dossiers.load(tx, key):
            dossiers.store(context, tx, dossiers.without_node(dossier, node), dossier)
            tx.record("TASK_AMENDED", dossier.task.task_id, retracted=node)
    if count := advisories.delete_from(tx, node) + reputation.delete_balances(tx, node):
        tx.record("GOVERNANCE_RETRACTED", node, count=count)
