"""What erased data leaves behind: wording in cards' histories, ids in the log, vectors, and bytes in the file."""

import json
import logging

from sqlalchemy import Text, bindparam, false, or_, select, type_coerce

from hardwon.cards import logged, repository
from hardwon.cards.advice import past_wordings
from hardwon.cards.indexing import SPACE
from hardwon.cards.model import CardRow
from hardwon.context import Context
from hardwon.db import meta
from hardwon.db.backends import WAIT_SECONDS
from hardwon.db.chunks import in_chunks
from hardwon.db.session import TENANT, Session, Transaction
from hardwon.db.tables.access import idempotency_keys
from hardwon.db.tables.cards import cards, revisions
from hardwon.db.tables.core import events
from hardwon.db.tables.core import meta as meta_table
from hardwon.erasure.matching import Run, rows_among
from hardwon.lessons.insight import rewording_of
from hardwon.lessons.model import LessonKey

log = logging.getLogger("hardwon")

_DUE = "purge_due"
_READER_WAIT_MS = 10_000
_FEW_RUNS = 50
_OF_RUNS = ("TRACE_", "MODEL_")
_OF_DECISIONS = ("TASK", "DECISION_", "VERIFIER_", "REUSE_", "BLACKLIST_")
_OF_EVIDENCE = select(events.c.seq, events.c.ref, events.c.data).where(
    events.c.tenant == TENANT, events.c.kind.in_((logged.EVIDENCE, logged.EVIDENCE_WITHDRAWN))
)
_BLANK = (
    events.update()
    .where(events.c.tenant == TENANT, events.c.seq.in_(bindparam("numbers", expanding=True)))
    .values(ref="", data={})
)
_ANSWERS = idempotency_keys.delete().where(idempotency_keys.c.tenant == TENANT, idempotency_keys.c.status.is_not(None))


def unlog_runs(tx: Transaction, runs: set[Run], own_node: str) -> set[str]:
    """Blanks the events that name these runs. Returns the cards that they ever gave evidence for."""
    tx.flush_events()
    statement = _OF_EVIDENCE
    if len(runs) <= _FEW_RUNS:  # spares parsing the whole log
        named = (type_coerce(events.c.data, Text).contains(json.dumps(run), autoescape=True) for _, run in runs)
        statement = statement.where(or_(false(), *named))
    found = [row for row in tx.run(statement).mappings() if (row["data"].get("node"), row["data"].get("run")) in runs]
    own = rows_among(tx, events.c.ref, {run for node, run in runs if node == own_node}, "seq", "kind")
    _blank(tx, [row["seq"] for row in found] + [row["seq"] for row in own if row["kind"].startswith(_OF_RUNS)])
    return {row["ref"] for row in found}


def unlog_tasks(tx: Transaction, task_ids: set[str]) -> None:
    tx.flush_events()
    found = rows_among(tx, events.c.ref, task_ids, "seq", "kind")
    _blank(tx, [row["seq"] for row in found if row["kind"].startswith(_OF_DECISIONS)])
    for row in rows_among(tx, events.c.kind, ["REUSE_REJECT_RECORDED"], "seq", "data") if task_ids else ():
        source = row["data"].get("decision_ref")  # another task's event names the decision that it rejected
        if source and source["task_id"] in task_ids:
            tx.update(events, {"data": {**row["data"], "decision_ref": None}}, seq=row["seq"])


def _blank(tx: Transaction, numbers: list[int]) -> None:
    """The rows stay, so the log keeps its numbering and every cursor its place."""
    for chunk in in_chunks(numbers):
        tx.run(_BLANK, numbers=chunk)


def forget_wording(context: Context, tx: Transaction, touched: set[str]) -> None:
    """Drops each learned version that the remaining evidence does not account for, and the cards' vectors."""
    by_model = rows_among(tx, revisions.c.author, ["model"], "card", "scope", "family", "signature")
    touched = touched | {old["card"] for old in by_model if _rewording(tx, old) in touched}
    for card in sorted(touched):
        row = repository.get(tx, card)
        learned = [old for old in repository.history(tx, card) if not logged.is_written(old)]
        past = [old for old in learned if row is None or old["id"] != row["revision"]]
        still_said = past_wordings(tx, LessonKey.of(row)) if row and past else set()
        for old in past:
            if old["text"] not in still_said:
                tx.delete(revisions, card=card, id=old["id"])
        tx.update(cards, {"embedder": ""}, id=card)  # a vector also holds words of the tasks behind the card
    context.search.remove(tx, SPACE, sorted(touched))


def _rewording(session: Session, row: CardRow) -> str:
    """The id under which a model's new words for the card have their evidence."""
    return rewording_of(LessonKey.of(row)).card_id(session.tenant)


def forget_answers(tx: Transaction) -> None:
    """The server's answers to retried requests are encrypted, so there is no telling which hold what was erased."""
    tx.run(_ANSWERS)


def schedule_purge(tx: Transaction) -> None:
    """Commits with the erasure, so that a crash before the purge leaves it to the next erasure or sync."""
    meta.put(tx, _DUE, tx.seq)


def purge(context: Context) -> bool:
    """False when a reader kept old pages in SQLite's write-ahead log. Never call it inside a transaction."""
    with context.read() as session:
        due, is_sqlite = meta.get(session, _DUE), session.dialect == "sqlite"
    if due is None:
        return True
    if is_sqlite and not _rewrite_file(context):
        log.warning("A long reader keeps erased bytes in %s. The next erasure or sync tries again.", context.db.name)
        return False
    context.search.optimise(context.db, context.tenant)
    with context.append() as session:
        session.delete(meta_table, key=_DUE, value=due)
    return True


def _rewrite_file(context: Context) -> bool:
    with context.db.append(context.tenant, durable=True) as session:
        run = session.connection.exec_driver_sql
        # secure_delete zeroes a deleted row, but not the copies that splitting its page left in the gaps of others.
        run("VACUUM")
        run(f"PRAGMA busy_timeout = {_READER_WAIT_MS}")
        try:
            return not run("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
        finally:
            run(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")
