"""Reads every kept run again with today's learner, and lets what people said of a card follow its lesson."""

from collections.abc import Mapping, Sequence
from typing import Any

from hardwon.cards import evidence, indexing, lineage, merge, repository, standing
from hardwon.cards.lineage import Link
from hardwon.context import Context
from hardwon.db import meta
from hardwon.db.session import Session, Transaction
from hardwon.learning.learner import Learner
from hardwon.learning.report import LearnReport
from hardwon.lessons.model import LessonKey
from hardwon.lessons.proof import is_unfounded
from hardwon.lessons.registry import KINDS
from hardwon.traces import repository as traces

Row = Mapping[Any, Any]

_DUE = "relearn_due"
"""Set by the migration of each release whose learner reads runs differently."""
_PAGE = 200


def is_due(session: Session) -> bool:
    return meta.get(session, _DUE) is not None


def relearn(context: Context) -> LearnReport:
    report, last = LearnReport(), None
    with context.read() as session:
        succession = _Succession(context, repository.cared_for(session))
    learner = Learner(context, on_reread=succession.note)
    while True:
        with context.read() as session:
            page = traces.learned_after(session, last, _PAGE)
        for last in page:
            learner.learn_stored(last["id"], report)
        if len(page) < _PAGE:
            break
    _withdraw_the_unfounded(context, report)
    with context.write() as tx:
        meta.drop(tx, _DUE)
    indexing.embed_new(context)
    return report


class _Succession:
    """Two cards hold the same lesson if a run shows them in the same steps."""

    def __init__(self, context: Context, cared_for: Sequence[Row]) -> None:
        self._context = context
        self._old = {row["id"]: row for row in cared_for}

    def note(self, tx: Transaction, before: Sequence[Row], after: Sequence[Row]) -> None:
        """Called in the transaction that replaces a run's evidence, so that a crash cannot lose the connection."""
        kept = {row["card"]: row for row in after}
        for old in (row for row in before if row["card"] in self._old):
            for new in [kept[old["card"]]] if old["card"] in kept else [n for n in after if _is_same_lesson(old, n)]:
                was, now = self._old[old["card"]], repository.get(tx, new["card"])
                is_same_advice = now and old["steps"][-1:] == new["steps"][-1:] and _advise_alike(was, now)
                link = _reworded(was, now) if now and is_same_advice else Link()
                if (old["card"] != new["card"] or link != Link()) and lineage.link(tx, old["card"], new["card"], link):
                    merge.refresh(self._context, tx, LessonKey.of(new))


def _advise_alike(old: Row, new: Row) -> bool:
    """Only then do a score and an approval pass on. A pin, an edit and an archive mark follow the lesson regardless."""
    fixes = (fix for row in (old, new) if (fix := row["facts"].get("fix")))
    # With the same call at its end, a change of that call is the same change, however either learner names it.
    ways = {(fix["kind"], fix.get("action")) if fix["kind"] in ("before", "retry") else "changed" for fix in fixes}
    return old["outcome"] == new["outcome"] and len(ways) < 2 and not new["facts"].get("held")


def _reworded(old: Row, new: Row) -> Link:
    stances = [(old["stance"], new["stance"])]
    words = [(standing.approval_of(old["text"]), standing.approval_of(new["text"]))]
    return Link(stances=tuple(p for p in stances if p[0] != p[1]), words=tuple(p for p in words if p[0] != p[1]))


def _is_same_lesson(old: Row, new: Row) -> bool:
    ours, theirs = KINDS.get(old["family"]), KINDS[new["family"]]
    if ours is None or (old["scope"], bool(old["lent_by"] and ours.is_about_an_error)) != (
        new["scope"],
        bool(new["lent_by"] and theirs.is_about_an_error),
    ):
        return False
    if ours.is_about_an_error and theirs.is_about_an_error:
        return bool(set(old["steps"][:1]) & set(new["steps"][: max(len(new["steps"]) - 1, 1)]))
    if old["family"] != new["family"]:
        return False
    if not old["steps"] or old["family"] == "lookup":  # several of a run's may cite the same steps
        return any(old["detail"].get(name) == new["detail"].get(name) is not None for name in ("text", "call"))
    return len(set(old["steps"]) & set(new["steps"])) * 2 > len(set(old["steps"]) | set(new["steps"]))


def _withdraw_the_unfounded(context: Context, report: LearnReport) -> None:
    """A run past its retention cannot be read again. Of what the first learner made of it, the doubtful goes."""
    after = ("", "")
    while True:
        with context.write() as tx:
            rows = evidence.page_of_node(tx, context.db.node, "error", after, _PAGE)
            doomed = [row for row in rows if is_unfounded(KINDS["error"].details.validate_python(row["detail"]))]
            for row in doomed:
                evidence.withdraw(tx, row)
            report.count(
                filter(None, (merge.refresh(context, tx, key) for key in {LessonKey.of(row) for row in doomed}))
            )
        if len(rows) < _PAGE:
            return
        after = (rows[-1]["card"], rows[-1]["run"])
