"""Carries out erasures and retractions, in the same way wherever they were ordered."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from hardwon.cards import evidence as evidence_rows
from hardwon.cards import indexing, logged, repository, retractions
from hardwon.cards.recount import card_key, recount
from hardwon.cards.retractions import Action, Reach, Retraction, target_of
from hardwon.context import Context
from hardwon.db import events
from hardwon.db.chunks import in_chunks
from hardwon.db.session import Session, Transaction
from hardwon.db.tables import access, fleet, metadata
from hardwon.db.tables.cards import evidence, outcomes, revisions
from hardwon.db.tables.core import tenants
from hardwon.db.tables.decisions import tasks
from hardwon.db.tables.model_calls import consultations
from hardwon.db.tables.runs import dialogues, recalls, results, traces
from hardwon.db.tables.vectors import vectors
from hardwon.db.totals import RUNS, TASKS
from hardwon.decisions.exchange import dossiers
from hardwon.decisions.memory import erasure, upkeep
from hardwon.decisions.repository import lookups
from hardwon.decisions.repository import tasks as task_rows
from hardwon.erasure import residue
from hardwon.erasure.matching import Matcher, Run, delete_among, rows_among
from hardwon.ids import digest
from hardwon.lessons.model import LessonKey
from hardwon.traces.dialogues import forget_prompts

# Sidecars still have to hear of a tenant's erasure, and for that they need their tokens and their places.
_OUTLIVE_A_TENANT = (tenants, access.tokens, fleet.peers, fleet.uplinks, fleet.retractions, vectors)
_COUNTED = {name: name for name in ("traces", "evidence", "outcomes", "recalls", "tasks")} | {"cards": "cards_removed"}


@dataclass
class RemovalReport:
    """What left this store. Others follow when they next sync."""

    traces: int = 0
    evidence: int = 0
    outcomes: int = 0
    recalls: int = 0
    tasks: int = 0
    """Of decision memory."""
    cards_removed: int = 0
    cards_changed: int = 0
    cards_to_review: list[str] = field(default_factory=list)
    """Cards that lost evidence but keep a person's words, which may repeat it."""
    bytes_remain: bool = False
    """A long reader kept SQLite from clearing its write-ahead log. Erase again when it has finished."""


def unknown(session: Session, orders: Iterable[Retraction]) -> list[Retraction]:
    return [order for order in dict.fromkeys(orders) if not retractions.is_known(session, order)]


def run_order(tenant: str, action: Action, run: str, node: str, at: datetime) -> Retraction:
    """Its id follows from its content: it holds for good, so two nodes that give it give one order."""
    target = target_of(tenant, "run", run)
    return Retraction(id=digest(action, target), action=action, kind="run", target=target, node=node, at=at)


def carry_out(context: Context, tx: Transaction, orders: Sequence[Retraction], reach: Reach) -> RemovalReport:
    report = RemovalReport()
    if any(order.erases_tenant for order in orders):
        _wipe(context, tx, report)
    for order in orders:
        retractions.add(tx, replace(order, at=tx.now), reach)  # no other clock is trusted
    for action in ("retract", "erase"):
        if chosen := [order for order in orders if order.action == action and not order.erases_tenant]:
            _Removal(context, tx, chosen, report).run()
    return report


def tidy(context: Context) -> bool:
    """Follows the commit of orders or facts: erased bytes go, and missing vectors come. False if bytes remain."""
    is_purged = residue.purge(context)
    indexing.embed_new(context)
    upkeep.embed_missing(context)
    return is_purged


def _wipe(context: Context, tx: Transaction, report: RemovalReport) -> None:
    tx.flush_events()
    for table in metadata.tables.values():
        if not any(table is kept for kept in _OUTLIVE_A_TENANT):
            count = tx.delete(table)
            if table.name in _COUNTED:
                setattr(report, _COUNTED[table.name], count)
    context.search.erase_tenant(tx)
    retractions.keep_only_the_widest(tx)
    residue.schedule_purge(tx)


class _Removal:
    """Orders of one action."""

    def __init__(self, context: Context, tx: Transaction, orders: Sequence[Retraction], report: RemovalReport) -> None:
        self._context, self._tx, self._report = context, tx, report
        self._own, self._erasing = context.db.node, orders[0].action == "erase"
        self._matcher = Matcher(tx, self._own, orders)
        self._lessons: set[LessonKey] = set()
        self._scored: set[str] = set()

    def run(self) -> None:
        self._tx.flush_events()
        started, matcher = self._tx.seq, self._matcher
        of_subjects, of_nodes = matcher.runs_of_subjects(), matcher.runs_of_nodes()
        runs = matcher.runs_named() | of_subjects | of_nodes
        self._bar(of_subjects, of_nodes)
        self._take_runs(runs)
        task_ids = {id for node in sorted(matcher.nodes()) for id in self._take_node(node)}
        filters = matcher.task_filters()
        task_ids |= {id for equal in filters for id in self._take_tasks(equal)}
        touched = self._recount(started)
        if self._erasing and (runs or filters or matcher.nodes()):
            self._clear_residue(runs, task_ids, touched)

    def _bar(self, of_subjects: set[Run], of_nodes: set[Run]) -> None:
        """A subject or a node may teach again later, but these runs of this node never.

        A subject's runs are named to the fleet too: a run can have been sent before it was known whose it was.
        """
        tx = self._tx
        for node, run in sorted(of_subjects | of_nodes):
            order = run_order(tx.tenant, "erase" if self._erasing else "retract", run, node, tx.now)
            if node != self._own or retractions.is_known(tx, order):
                continue
            if (node, run) in of_subjects:
                retractions.add(tx, order, "unsent")
            else:
                retractions.add_unshared(tx, order)

    def _take_runs(self, runs: set[Run]) -> None:
        tx, ids = self._tx, {run for _, run in runs}
        own = {run for node, run in runs if node == self._own}
        for row in rows_among(tx, evidence.c.run, ids, "card", "node", "run", "scope", "family", "signature"):
            if (row["node"], row["run"]) in runs:
                evidence_rows.withdraw(tx, row)
                self._lessons.add(LessonKey.of(row))
                self._report.evidence += 1
        recall_ids = self._recalls_of(own)
        scores = [row for row in rows_among(tx, outcomes.c.run, ids) if (row["node"], row["run"]) in runs]
        scores += rows_among(tx, outcomes.c.recall, recall_ids)  # feedback that came before the trace names no run
        self._take_scores((row["card"], row["recall"], row["node"]) for row in scores)
        self._report.recalls += sum(TASKS.delete(tx, recalls.c.id.in_(chunk)) for chunk in in_chunks(recall_ids))
        delete_among(tx, results.c.run, own | recall_ids)
        delete_among(tx, consultations.c.run, own)
        delete_among(tx, dialogues.c.run, own)
        forget_prompts(tx)
        if self._erasing:
            self._report.traces += sum(RUNS.delete(tx, traces.c.id.in_(chunk)) for chunk in in_chunks(own))
            delete_among(tx, access.span_traces.c.id, own)
            delete_among(tx, access.spans.c.trace_id, own)
        else:
            for run in sorted(own):  # with its evidence, it loses the scopes that were taken from its calls
                RUNS.reopen(tx, run)

    def _recalls_of(self, own: set[str]) -> set[str]:
        """A run that is not learned yet has not claimed its recalls, and only its trace names them."""
        tx = self._tx
        named = {id for run in own if (row := tx.get(traces, id=run)) for id in row["body"].get("recall_ids", ())}
        unclaimed = {row["id"] for row in rows_among(tx, recalls.c.id, named, "id", "run") if row["run"] is None}
        return unclaimed | {row["id"] for row in rows_among(tx, recalls.c.run, own, "id")}

    def _take_scores(self, scores: Iterable[tuple[str, str, str]]) -> None:
        for card, recall, node in sorted(set(scores)):
            self._tx.delete(outcomes, card=card, recall=recall)
            self._tx.record(logged.OUTCOME_WITHDRAWN, card, node=node, recall=recall)
            self._scored.add(card)
            self._report.outcomes += 1

    def _take_node(self, node: str) -> list[str]:
        """What a node taught apart from its runs. Returns the ids of its tasks."""
        tx = self._tx
        self._take_scores((row["card"], row["recall"], node) for row in rows_among(tx, outcomes.c.node, [node]))
        for row in filter(logged.is_written, rows_among(tx, revisions.c.node, [node])):
            tx.delete(revisions, card=row["card"], id=row["id"])
            self._lessons.add(LessonKey.of(row))
        if node == self._own:
            tx.delete(results)
        task_ids = [row["task_id"] for row in rows_among(tx, tasks.c.node, [node], "task_id")]
        erasure.retract_node(self._context, tx, node)
        self._report.tasks += len(task_ids)
        return task_ids

    def _take_tasks(self, equal: dict[str, str]) -> list[str]:
        keys = task_rows.keys(self._tx, **equal)
        task_ids = [row["task_id"] for row in rows_among(self._tx, tasks.c.task, keys, "task_id")]
        dossiers.delete(self._context, self._tx, keys)
        lookups.delete(self._tx, **equal)
        self._report.tasks += len(keys)
        return task_ids

    def _recount(self, started: int) -> set[str]:
        """Returns the cards whose words may have come from what is gone, those that only cite another's included."""
        tx = self._tx
        taught = {card_key(key).card_id(tx.tenant) for key in self._lessons}
        before = {card for card in taught | self._scored if repository.get(tx, card)}
        recount(self._context, tx, self._lessons, self._scored)
        after = {card: row for card in sorted(before) if (row := repository.get(tx, card))}
        self._report.cards_removed += len(before) - len(after)
        self._report.cards_changed += len(after)
        self._report.cards_to_review += [id for id, row in after.items() if id in taught and row["author"] == "person"]
        tx.flush_events()
        since = events.since(tx, started, limit=tx.seq - started)
        return taught | {event.ref for event in since if event.kind in (logged.REVISED, "CARD_REMOVED")}

    def _clear_residue(self, runs: set[Run], task_ids: set[str], touched: set[str]) -> None:
        tx = self._tx
        residue.forget_wording(self._context, tx, touched | residue.unlog_runs(tx, runs, self._own))
        still_used = {row["task_id"] for row in rows_among(tx, tasks.c.task_id, task_ids, "task_id")}
        residue.unlog_tasks(tx, task_ids - still_used)
        residue.forget_answers(tx)
        residue.schedule_purge(tx)
