"""A revocation or BAD feedback ends an answer to a question wherever it was given, and every reuse of it.

That includes decisions that arrive afterwards. Only one that was made in the knowledge of the end escapes it, which the
decision itself says, so no two clocks are compared.
"""

from collections.abc import Iterable

from hardwon.context import Context
from hardwon.db.session import Transaction
from hardwon.decisions.exchange.dossiers import Dossier
from hardwon.decisions.memory import withdrawal
from hardwon.decisions.repository import decisions, ends, tasks
from hardwon.decisions.rows import DecisionRow, TaskRow, Withdrawal
from hardwon.trust import Sender


def spread(context: Context, tx: Transaction, now: Dossier, before: Dossier | None, sender: Sender) -> None:
    """For a dossier that has just been stored: what stands against its answer ends it, and its new ends end others."""
    task, decision = now.task, now.decision
    is_new = not (before and before.decision)
    if decision is None:
        return
    ender = _Ender(context, tx, sender)
    if is_new:
        ender.end(task.key, ends.against(tx, task.question, decision.candidate_hash))
        ender.pass_on(decision.source, [task.key])
    if brought := _brought(tx, now, before, decision.source):
        for key in decisions.twins(tx, task.question, decision.candidate_hash):
            ender.end(key, brought)
        ender.pass_on(task.key, decisions.reuses_of(tx, task.key))


def _brought(tx: Transaction, now: Dossier, before: Dossier | None, source: str | None) -> list[Withdrawal]:
    """Not what a reuse has from its source: that has been spread already, and is about the source's question."""
    new = [end for end in now.withdrawals if end.status != "expired" and not (before and end in before.withdrawals)]
    inherited = set(map(ends.name_of, decisions.withdrawals_of(tx, source))) if new and source else set()
    return [end for end in new if ends.name_of(end) not in inherited]


def escapes(task: TaskRow, decision: DecisionRow, end: Withdrawal) -> bool:
    """The first release did not say what it knew, but a node did know of its own earlier revocations."""
    known = decision.reason_details.get("despite")
    is_named = isinstance(known, list) and ends.name_of(end) in known
    return is_named or (end.node == task.node and end.at < decision.finalized_at)


class _Ender:
    def __init__(self, context: Context, tx: Transaction, sender: Sender) -> None:
        self._context, self._tx, self._sender = context, tx, sender

    def end(self, key: str, standing: list[Withdrawal]) -> None:
        task, decision = (tasks.get(self._tx, key), decisions.get(self._tx, key)) if standing else (None, None)
        if task and decision and self._add(task, (end for end in standing if not escapes(task, decision, end))):
            self.pass_on(key, decisions.reuses_of(self._tx, key))

    def pass_on(self, source: str | None, reuses: list[str]) -> None:
        known = decisions.withdrawals_of(self._tx, source) if source and reuses else []
        for key in reuses if (wrong := [end for end in known if end.status != "expired"]) else ():
            if task := tasks.get(self._tx, key):
                self._add(task, wrong)

    def _add(self, task: TaskRow, given: Iterable[Withdrawal]) -> int:
        """A sidecar acts only on what central may not have yet: its own decisions, and its own revocations."""
        own = self._context.db.node
        due = [end for end in given if not self._sender.is_central or own in (task.node, end.node)]
        return sum(withdrawal.add(self._context, self._tx, task.key, end) for end in due)
