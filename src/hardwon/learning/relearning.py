"""Reads every kept run again with today's learner, and lets what people said of a card follow its lesson."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from hardwon.cards import evidence, indexing, lineage, merge, repository, standing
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
    succession.settle()
    with context.write() as tx:
        meta.drop(tx, _DUE)
    indexing.embed_new(context)
    return report


class _Succession:
    """Two cards hold the same lesson if the same runs show them in the same steps."""

    def __init__(self, context: Context, cared_for: Sequence[Row]) -> None:
        self._context = context
        self._old = {row["id"]: row for row in cared_for}
        self._runs: Counter[tuple[str, str]] = Counter()
        self._same_steps: Counter[tuple[str, str]] = Counter()

    def note(self, tx: Transaction, before: Sequence[Row], after: Sequence[Row]) -> None:
        """Called in the transaction that replaces a run's evidence, so that a crash cannot lose the connection."""
        kept = {row["card"]: row for row in after}
        for old in (row for row in before if row["card"] in self._old):
            heirs = [kept[old["card"]]] if old["card"] in kept else [new for new in after if _is_same_lesson(old, new)]
            for new in heirs:
                pair = (old["card"], new["card"])
                if not self._runs[pair] and old["card"] != new["card"]:
                    lineage.link(tx, *pair, lineage.Link())
                    merge.refresh(self._context, tx, LessonKey.of(new))
                self._runs[pair] += 1
                self._same_steps[pair] += old["steps"][-1:] == new["steps"][-1:]

    def settle(self) -> None:
        """Now that the new cards stand, scores and approvals pass to those that give the advice that earned them."""
        for (old_id, new_id), runs in self._runs.items():
            with self._context.write() as tx:
                old, new = self._old[old_id], repository.get(tx, new_id)
                has_split = old_id != new_id and self._runs[old_id, old_id] > 0
                if has_split:  # the old card lives on, and what was said of it stays there
                    repository.mark(tx, new_id, lineage.SUCCEEDS + old_id, "")
                elif new and _is_reworded(old, new) and self._same_steps[old_id, new_id] * 2 >= runs:
                    words = (standing.approval_of(old["text"]), standing.approval_of(new["text"]))
                    lineage.link(tx, old_id, new_id, lineage.Link(stance=(old["stance"], new["stance"]), words=words))
                if key := merge.key_of(tx, new_id):
                    merge.refresh(self._context, tx, key)


def _is_reworded(old: Row, new: Row) -> bool:
    return old["outcome"] == new["outcome"] and (old["id"], old["stance"], old["text"]) != (
        new["id"],
        new["stance"],
        new["text"],
    )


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
    """A run that is past its retention cannot be read again. Of what the first learner made of it, the doubtful goes."""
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
