"""Everything that is known of one task, and how two stores' copies of it become one."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from pydantic_core import to_json

from hardwon.context import Context
from hardwon.db.session import Session, Transaction
from hardwon.decisions.hashing import to_ms
from hardwon.decisions.memory.withdrawal import status_after
from hardwon.decisions.repository import blacklist, decisions, reputation, tasks
from hardwon.decisions.repository.decisions import SPACE
from hardwon.decisions.rows import BlacklistRow, DecisionRow, Settlement, TaskRow, VerdictRecord, Withdrawal

Fact = TypeVar("Fact")


@dataclass(frozen=True, kw_only=True)
class Dossier:
    """The task, its verdicts and its decision are written by its origin alone; any node may add the rest."""

    kind: Literal["task"] = "task"
    task: TaskRow
    verdicts: list[VerdictRecord] = field(default_factory=list)
    decision: DecisionRow | None = None
    withdrawals: list[Withdrawal] = field(default_factory=list)
    settlement: Settlement | None = None
    blacklist: list[BlacklistRow] = field(default_factory=list)


def merge(ours: Dossier, theirs: Dossier) -> Dossier:
    """The order and the number of deliveries do not matter. Of two copies that are equally far along, ours stays."""
    settlement = min(filter(None, (ours.settlement, theirs.settlement)), key=_precedence, default=None)
    withdrawals = _union([*ours.withdrawals, *theirs.withdrawals], lambda w: (w.node, w.status), lambda w: w.at)
    if settlement and settlement.outcome == "QUIET" and status_after(withdrawals) in ("withdrawn", "revoked"):
        settlement = replace(settlement, payments=[])
    return replace(
        max(ours, theirs, key=progress),
        withdrawals=withdrawals,
        blacklist=_union([*ours.blacklist, *theirs.blacklist], lambda row: row.id, lambda row: row.cleared_at is None),
        settlement=settlement,
    )


def under_central(ours: Dossier, theirs: Dossier, *, is_own: bool) -> Dossier:
    """A sidecar's merge. Central has the last word on the decision, its dates and the payments.

    A central of an older version drops the fields that it does not know, so the sidecar keeps those of its own rows.
    """
    if theirs.decision and not is_same_decision(ours, theirs):
        ours = replace(ours, task=theirs.task, verdicts=theirs.verdicts, decision=theirs.decision)
    merged = merge(ours, theirs) if is_own else merge(theirs, ours)
    if merged.decision and theirs.decision:
        dates = {name: getattr(theirs.decision, name) for name in ("finalized_at", "window_end_at", "expires_at")}
        merged = replace(merged, decision=replace(merged.decision, **dates))
    if (final := theirs.settlement) and not (ours.settlement and is_graver(ours.settlement, final)):
        merged = replace(merged, settlement=made_whole(final, ours.settlement))
    return merge(merged, merged)


def made_whole(settlement: Settlement | None, other: Settlement | None) -> Settlement | None:
    """With the other's copy of its feedback, if its own has lost to an older store what binds it to the decision."""
    if not (settlement and other and (kept := settlement.feedback) and (whole := other.feedback)):
        return settlement
    is_stripped = kept.signature == whole.signature and whole.is_bound and not kept.is_bound
    return replace(settlement, feedback=whole) if is_stripped else settlement


def is_same_decision(ours: Dossier, theirs: Dossier) -> bool:
    def identity(one: Dossier) -> object:
        asked = (one.task.task_type, one.task.subject, one.task.input_digest, one.task.epoch)
        return one.decision and (one.decision.final_commit_hash, one.decision.candidate_hash, asked)

    return identity(ours) == identity(theirs)


def is_graver(settlement: Settlement, other: Settlement | None) -> bool:
    return other is None or _precedence(settlement)[0] < _precedence(other)[0]


def without_node(dossier: Dossier, node: str) -> Dossier:
    """Less what that node added to another's task."""
    entries = [row for row in dossier.blacklist if row.node != node]
    return replace(
        dossier,
        withdrawals=[withdrawal for withdrawal in dossier.withdrawals if withdrawal.node != node],
        settlement=dossier.settlement if dossier.settlement and dossier.settlement.node != node else None,
        blacklist=[
            replace(row, cleared_at=None, cleared_by=None) if row.cleared_by == node else row for row in entries
        ],
    )


def progress(dossier: Dossier) -> tuple[Any, ...]:
    task, decision = dossier.task, dossier.decision
    return decision is not None, task.revision, -to_ms(task.started_at), decision.final_commit_hash if decision else ""


def _precedence(settlement: Settlement) -> tuple[Any, ...]:
    # One node's window can end quietly while another holds feedback that came in time.
    return ("BAD", "GOOD", "QUIET").index(settlement.outcome), settlement.at, to_json(settlement)


def _union(facts: Iterable[Fact], key: Callable[[Fact], Any], rank: Callable[[Fact], Any]) -> list[Fact]:
    best: dict[Hashable, Fact] = {}
    for fact in sorted(facts, key=lambda fact: (key(fact), rank(fact), to_json(fact))):
        best.setdefault(key(fact), fact)
    return list(best.values())


def load(session: Session, key: str) -> Dossier | None:
    # The task is read first: outside a transaction, the rest can then be newer than its revision but never older.
    task = tasks.get(session, key)
    if task is None:
        return None
    decision = decisions.get(session, key) if task.state == "finalized" else None
    return Dossier(
        task=task,
        verdicts=tasks.verdicts_of(session, key),
        decision=decision,
        settlement=reputation.settlement_of(session, key) if decision else None,
        withdrawals=decisions.withdrawals_of(session, key) if decision else [],
        blacklist=blacklist.of_task(session, key),
    )


def store(context: Context, tx: Transaction, dossier: Dossier, earlier: Dossier | None) -> None:
    """Writes the dossier in place of the earlier one. A vector stays if it is still right; a new one comes later."""
    task, key = dossier.task, dossier.task.key
    hold, embedder = tasks.Hold(), ""
    if earlier:
        embedder = decisions.embedder_of(tx, key)
        if earlier.task == task:
            hold = tasks.get_with_hold(tx, key)[1]
        _delete_rows(tx, key)
    tasks.put(tx, task, hold)
    tasks.put_verdicts(tx, key, dossier.verdicts)
    blacklist.add(tx, task, *dossier.blacklist)
    for withdrawal in dossier.withdrawals:
        decisions.add_withdrawal(tx, key, withdrawal)
    if dossier.settlement:
        reputation.add_settlement(tx, key, dossier.settlement)
    kept = embedder if earlier and earlier.task.question == task.question else ""
    reusable = dossier.decision is not None and decisions.put(
        tx,
        task,
        dossier.decision,
        status=status_after(dossier.withdrawals),
        settled=bool(dossier.settlement),
        embedder=kept,
    )
    if embedder and not (reusable and kept):
        context.search.remove(tx, SPACE, [key])


def delete(context: Context, tx: Transaction, keys: list[str]) -> None:
    context.search.remove(tx, SPACE, keys)
    for key in keys:
        _delete_rows(tx, key)


def _delete_rows(tx: Transaction, key: str) -> None:
    blacklist.delete(tx, key)
    reputation.delete_settlement(tx, key)
    decisions.delete(tx, key)
    tasks.delete(tx, key)
