"""What time does to decisions, and keeping their vectors current. Work is done in batches, so writers get turns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from hardwon.context import Context
from hardwon.db.session import Transaction
from hardwon.decisions.deciding import claims
from hardwon.decisions.governance import advisories, settlement
from hardwon.decisions.memory import withdrawal
from hardwon.decisions.memory.neighbours import RECENT
from hardwon.decisions.memory.similarity import text_of
from hardwon.decisions.options import Contract
from hardwon.decisions.repository import decisions, lookups, tasks
from hardwon.decisions.repository.decisions import SPACE
from hardwon.decisions.rows import bucket, pool_of
from hardwon.search.differing import is_long, what_differs
from hardwon.search.service import Entry

BATCH = 200


@dataclass(frozen=True, kw_only=True)
class DecisionSweep:
    """What a sweep did to decisions, as counts."""

    settled: int
    expired: int
    abandoned: int
    """Open tasks whose caller is gone."""
    advisories_raised: int
    lookups_dropped: int
    embedded: int


def sweep(context: Context) -> DecisionSweep:
    return DecisionSweep(
        settled=_in_batches(context, lambda tx: settlement.settle_quiet(context, tx, BATCH)),
        expired=_in_batches(context, lambda tx: _expire(context, tx)),
        abandoned=_in_batches(context, _abandon),
        advisories_raised=advisories.raise_own(context),
        lookups_dropped=_in_batches(context, lambda tx: _drop_lookups(context, tx)),
        embedded=embed_missing(context),
    )


def embed_missing(context: Context) -> int:
    """Embeds the decisions that were imported, or made while the model was away. Without the model they wait."""
    with context.read() as session:
        waiting = decisions.embedded_by(session, "", 1)
    return _embed(context, "") if waiting and context.search.try_embed(["ready"]) is not None else 0


def reindex(context: Context) -> int:
    with context.read() as session:
        used = decisions.embedders(session)
    if not used:
        return 0
    context.search.embed(["ready"])
    return sum(_embed(context, embedder) for embedder in used if embedder != context.search.embedder_name)


def _embed(context: Context, stale: str) -> int:
    count = 0
    while True:
        with context.read() as session:
            rows = decisions.embedded_by(session, stale, BATCH)
        if not rows:
            context.search.optimise(context.db, context.tenant)
            return count
        vectors, name = context.search.embed(_texts(context, rows)), context.search.embedder_name
        with context.write() as tx:
            entries = [
                Entry(row.task, bucket(row.task_type, _pool(row)), vector)
                for row, vector in zip(rows, vectors, strict=True)
                if decisions.mark_embedded(tx, row.task, name)  # not if it was erased or withdrawn meanwhile
            ]
            context.search.put(tx, SPACE, entries)
        count += len(entries)


def _texts(context: Context, rows: Sequence[Any]) -> list[str]:
    texts = [(row.task_type, text_of(row.inputs)) for row in rows]
    with context.read() as session:
        types = {task_type for task_type, text in texts if is_long(text)}
        latest = {name: [*map(text_of, tasks.latest_inputs(session, name, RECENT))] for name in types}
    return [what_differs(text, latest[task_type]) if is_long(text) else text for task_type, text in texts]


def _pool(row: Any) -> str:
    return pool_of(row.subject, Contract.model_validate(row.contract).options) if row.subject else ""


def _in_batches(context: Context, batch: Callable[[Transaction], int]) -> int:
    total, done = 0, BATCH
    while done == BATCH:
        with context.write() as tx:
            done = batch(tx)
        total += done
    return total


def _expire(context: Context, tx: Transaction) -> int:
    keys = decisions.expired(tx, tx.now, BATCH) if settlement.keeps_time(context) else []
    for key in keys:
        withdrawal.end(context, tx, key, "expired")
    return len(keys)


def _abandon(tx: Transaction) -> int:
    lapsed = tasks.lapsed(tx, tx.now, BATCH)
    for task in lapsed:
        claims.fail(tx, task, "Its caller went away.")
        task.latency_ms = None  # the time until a sweep is no latency
        claims.save(tx, task)
    return len(lapsed)


def _drop_lookups(context: Context, tx: Transaction) -> int:
    days = context.settings.recall_retention_days
    return 0 if days is None else lookups.drop_older(tx, tx.now - timedelta(days=days), BATCH)
