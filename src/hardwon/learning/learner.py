"""Stores a run, and merges what it shows into the cards."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cache, partial
from typing import Any

from hardwon.cards import evidence, merge, outcomes, recalls
from hardwon.cards.model import Change
from hardwon.cards.retractions import is_retracted
from hardwon.cards.scoring import usual_rate
from hardwon.context import Context
from hardwon.db.session import Transaction
from hardwon.db.totals import RUNS
from hardwon.ids import digest
from hardwon.ingest.reading import Skipped
from hardwon.learning import intake, repeats, totals
from hardwon.learning.credit import credit
from hardwon.learning.critic import succeeded
from hardwon.learning.distil import Findings, distil, recoveries, why_nothing
from hardwon.learning.llm import consultations
from hardwon.learning.llm.routine import is_routine, pattern
from hardwon.learning.llm.verdict import Opinion, amended
from hardwon.learning.report import LearnReport
from hardwon.lessons.model import Lesson, LessonKey
from hardwon.lessons.registry import KINDS, stored_detail
from hardwon.scopes import GENERAL
from hardwon.traces import repository as traces
from hardwon.traces.model import Trace

Row = Mapping[Any, Any]
OnReread = Callable[[Transaction, Sequence[Row], Sequence[Row]], None]
"""Is shown a run's evidence as it was, and as it now is."""

_RULE_MADE = [family for family, kind in KINDS.items() if kind.is_rule_made]
_JOINED_AMONG = 500


class Learner:
    def __init__(self, context: Context, on_reread: OnReread | None = None) -> None:
        self._context, self._on_reread = context, on_reread
        self.for_model: list[str] = []
        """The runs that this learner has put in the model's queue."""

    def learn(self, arriving: Trace, report: LearnReport) -> None:
        arriving = intake.cleaned(self._context, arriving)
        while True:
            trace, row, known = self._join(arriving)
            if self._is_retracted(trace):
                report.skipped.append(Skipped(f"run {trace.id}", "it was erased or retracted"))
                return
            if known == (row["digest"], "learned"):
                report.skipped.append(Skipped(f"run {trace.id}", "already learned"))
                return
            if self._learn(trace, row, known, report):
                return

    def submit(self, arriving: Trace, *, supersede: bool = False) -> tuple[str, bool]:
        """Queues a run. Returns its id, and whether there was anything new in it."""
        arriving = intake.cleaned(self._context, arriving)
        while True:
            trace, row, known = self._join(arriving, supersede=supersede)
            if known[0] == row["digest"] or self._is_retracted(trace):
                return trace.id, False
            with self._context.write() as tx:
                if traces.state(tx, trace.id) == known:
                    traces.save(tx, row)
                    tx.record("TRACE_SUBMITTED", trace.id, digest=row["digest"])
                    return trace.id, True

    def learn_stored(self, id: str, report: LearnReport) -> None:
        """Learns a queued run, or a learned one again. If it has changed meanwhile, it stays in the queue."""
        with self._context.read() as session:
            row = traces.get(session, id)
        if row is not None:
            self._learn(traces.as_trace(row), row, (row["digest"], row["status"]), report)

    def capture(self, so_far: Trace, offset: int) -> list[Change]:
        """Records the recoveries among a live run's latest steps, the first of which is step `offset`."""
        trace = intake.cleaned(self._context, so_far)
        found = recoveries(trace, self._context.settings.trusted_scopes)
        lessons = [replace(lesson, steps=tuple(n + offset for n in lesson.steps)) for lesson in found]
        if not lessons:
            return []
        with self._context.write() as tx:
            # A capture that was held up must not undo what the end of the run has since taught.
            is_over = traces.state(tx, trace.id)[1] == "learned"
            return [] if is_over else record_lessons(self._context, tx, trace, lessons, replaces=())

    def revise(self, tx: Transaction, row: Row, findings: Findings, opinion: Opinion) -> list[Change]:
        """Reads a learned run again in the light of a model's review. Returns the changes that this made."""
        changes = self._record(tx, row, amended(findings, opinion), opinion)
        tx.record("TRACE_REVIEWED", row["id"], correctness=opinion.verdict.correctness)
        return [change for change in changes if change.action != "unchanged"]

    def _is_retracted(self, trace: Trace) -> bool:
        with self._context.read() as session:
            return is_retracted(session, self._context.db.node, trace.id)

    def _join(self, arriving: Trace, *, supersede: bool = False) -> tuple[Trace, Row, tuple[str, str]]:
        """The run with all that is known of it, its row, and the state of the stored row that this rests on."""
        with self._context.read() as session:
            stored = traces.get(session, arriving.id)
        if stored:
            trace = (intake.superseded if supersede else intake.joined)(traces.as_trace(stored), arriving)
        else:
            trace = replace(arriving, started_at=arriving.started_at or intake.arrival(self._context))
        known = (stored["digest"], stored["status"]) if stored else ("", "")
        return trace, intake.pending_row(trace, self._context.now()), known

    def _learn(self, trace: Trace, row: Row, known: tuple[str, str], report: LearnReport) -> bool:
        """False when another process got to the run first."""
        opinion = Opinion.kept_in(row["review"])
        findings = amended(distil(trace, self._context.settings.trusted_scopes), opinion)
        nothing_because = why_nothing(findings)  # finds the lessons, outside the transaction
        is_for_model = self._context.learner_model is not None and known != (row["digest"], "learned")
        likeness = pattern(findings) if is_for_model else ""
        with self._context.write() as tx:
            if traces.state(tx, trace.id) != known:
                return False
            if known == (row["digest"], "learned") and (traces.get(tx, trace.id) or row)["review"] != row["review"]:
                return False  # the model has just read it again
            changes = self._record(tx, row, findings, opinion)
            tx.record("TRACE_LEARNED", trace.id, digest=row["digest"])
            if is_for_model:
                consultations.enter(tx, trace.id, likeness, routine=is_routine(findings, changes))
                self.for_model.append(trace.id)
        report.traces += 1
        report.count(changes)
        if not changes:
            report.skipped.append(Skipped(f"run {trace.id}", nothing_because))
        return True

    def _record(self, tx: Transaction, row: Row, findings: Findings, opinion: Opinion | None) -> list[Change]:
        self._score_recalled_cards(tx, findings)
        trace = findings.run.trace
        before = list(evidence.of_run(tx, self._context.db.node, trace.id).values()) if self._on_reread else []
        changes = record_lessons(self._context, tx, trace, findings.lessons, replaces=_RULE_MADE)
        if self._on_reread:
            self._on_reread(tx, before, list(evidence.of_run(tx, self._context.db.node, trace.id).values()))
        review = asdict(findings.review) | (opinion.as_kept() if opinion else {})
        traces.save(tx, {**row, **_as_learned(tx, self._context.db.node, findings), "review": review})
        if RUNS.is_behind(tx):
            totals.catch_up(tx, self._context.db.node)
        return changes

    def _score_recalled_cards(self, tx: Transaction, findings: Findings) -> None:
        trace, review = findings.run.trace, findings.review
        success = succeeded(review)
        errors = sum(step.failed for step in trace.steps)
        subject = intake.subject_digest(trace.subject)
        ending = outcomes.Ending(trace.id, subject, success, review.basis != "given", len(trace.steps), errors)
        outcomes.settle_by_trace(self._context, tx, trace.recall_ids, ending, partial(credit, findings))
        if success is not None:
            scopes = {scope for move in findings.run.moves for scope in findings.run.all_scopes_of(move)}
            recalls.put_result(tx, trace.id, scopes or trace.scopes or [GENERAL], success)


def record_lessons(
    context: Context, tx: Transaction, trace: Trace, lessons: Iterable[Lesson[Any]], *, replaces: Sequence[str]
) -> list[Change]:
    """Enters a run's lessons as evidence. What it was earlier taken to show in the families `replaces` is withdrawn."""
    if is_retracted(tx, context.db.node, trace.id):
        return []
    earlier = evidence.of_run(tx, context.db.node, trace.id)
    touched: dict[LessonKey, int | None] = {}
    for lesson in _joined(tx, lessons):
        if lesson.key in touched:
            continue
        card = lesson.key.card_id(tx.tenant)
        old = earlier.pop(card, None)
        row = _evidence_row(context, trace, lesson) | {"card": card, "recorded_at": tx.now}
        if old:  # a run is fresh news once, however often it is read
            row |= {"recorded_at": old["recorded_at"], "started_at": old["started_at"]}
        if KINDS[lesson.key.family].keeps_the_usual_rate:
            row["detail"] = stored_detail(lesson) | {"usual_percent": _usual_percent(tx, lesson.key.scope, old)}
        if old is None or any(old[name] != value for name, value in row.items()):
            evidence.put(tx, row)
        is_copy = old is None and KINDS[lesson.key.family].makes_cards and evidence.has_twin(tx, row)
        touched[lesson.key] = None if is_copy else int(old is None)
    for old in earlier.values():
        if old["family"] in replaces:
            evidence.withdraw(tx, old)
            touched[LessonKey.of(old)] = None
    # A card's own refresh comes first, so that it reports the change.
    in_order = sorted(touched, key=lambda key: not KINDS[key.family].makes_cards)
    return list(filter(None, (merge.refresh(context, tx, key, new_runs=touched[key]) for key in in_order)))


def _usual_percent(tx: Transaction, scope: str, old: Row | None) -> int:
    """It is kept in the evidence, since results are not synced and a card must not depend on the node."""
    kept: int | None = old["detail"].get("usual_percent") if old else None
    return round(100 * usual_rate(*recalls.recent_results(tx, scope))) if kept is None else kept


def _joined(tx: Transaction, lessons: Iterable[Lesson[Any]]) -> Iterator[Lesson[Any]]:
    """Each under the signature of the known lesson that it repeats in other words, if any."""

    @cache
    def known(scope: str, family: str) -> list[tuple[str, Any]]:
        rows = evidence.latest_of_family(tx, scope, family, _JOINED_AMONG)
        return [(row["signature"], KINDS[family].details.validate_python(row["detail"])) for row in rows]

    for lesson in lessons:
        kind = KINDS[lesson.key.family]
        signature = kind.is_joined and kind.joins(lesson.detail, known(lesson.key.scope, kind.family))
        yield replace(lesson, key=replace(lesson.key, signature=signature)) if signature else lesson


def _evidence_row(context: Context, trace: Trace, lesson: Lesson[Any]) -> dict[str, Any]:
    return {
        **vars(lesson.key),
        "node": context.db.node,
        "run": trace.id,
        "steps": list(lesson.steps),
        "detail": stored_detail(lesson),
        "task": digest(trace.task or trace.id, length=12),
        "subject": intake.subject_digest(trace.subject),
        "lent_by": lesson.lent_by,
        "started_at": trace.started_at,
    }


def _as_learned(tx: Transaction, node: str, findings: Findings) -> dict[str, Any]:
    review = findings.review
    outcome = None if review.correctness == "unknown" else review.correctness
    ended = {"status": "learned", "leased_by": "", "last_error": ""}
    return {**ended, "outcome": outcome, **repeats.tally(tx, node, findings)}
