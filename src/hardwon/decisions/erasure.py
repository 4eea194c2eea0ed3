"""Removes a subject, a task or a node's contribution, inside the caller's transaction. Each returns a count of tasks.

Reputation is a sum over what is left, so it follows by itself. The caller keeps erased records from being sent again.
"""

from hardwon.context import Context
from hardwon.db.session import Transaction
from hardwon.decisions import dossiers
from hardwon.decisions.repository import advisories, blacklist, decisions, lookups, reputation, tasks
from hardwon.errors import InvalidInput


def erase_subject(context: Context, tx: Transaction, subject_digest: str) -> int:
    if not subject_digest:
        raise InvalidInput("Erasing a subject needs its digest; an empty one would match every task that has none.")
    return _erase(context, tx, subject=subject_digest)


def erase_task(context: Context, tx: Transaction, task_id: str) -> int:
    """Every node's task of that id. Tasks that reused its answer are tasks of their own, and stay."""
    return _erase(context, tx, task_id=task_id)


def retract_node(context: Context, tx: Transaction, node: str) -> int:
    """Its tasks and advisories, and what it did to other nodes' tasks: withdrawals, settlements and blacklisting."""
    erased = _erase(context, tx, node=node)
    touched = {*decisions.withdrawn_by(tx, node), *reputation.settled_by(tx, node), *blacklist.touched_by(tx, node)}
    for key in sorted(touched):
        if dossier := dossiers.load(tx, key):
            dossiers.store(context, tx, dossiers.without_node(dossier, node), dossier)
            tx.record("TASK_AMENDED", dossier.task.task_id, retracted=node)
    if count := advisories.delete_from(tx, node) + reputation.delete_balances(tx, node):
        tx.record("GOVERNANCE_RETRACTED", node, count=count)
    return erased + len(touched)


def _erase(context: Context, tx: Transaction, **equal: str) -> int:
    keys = tasks.keys(tx, **equal)
    dossiers.delete(context, tx, keys)
    lookups.delete(tx, **equal)
    if keys:
        tx.record("TASKS_ERASED", *equal.values(), by=next(iter(equal)), count=len(keys))
    return len(keys)
