"""Plays a user's own logs through a scratch store, to show what hardwon would have known before each run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from hardwon.calls.signature import wording
from hardwon.cards import repository
from hardwon.ingest.reading import Skipped
from hardwon.learning import intake
from hardwon.learning.distil import Findings, distil
from hardwon.learning.service import runs_in
from hardwon.lessons.registry import KINDS, facts_of
from hardwon.lessons.run import Move, Run
from hardwon.recall.check import objections
from hardwon.recall.model import Contender, Recall
from hardwon.recall.prompt import four_characters_each
from hardwon.store import Store, context_of
from hardwon.traces.model import Outcome, Trace


@dataclass
class ErrorCost:
    scope: str
    tool: str
    error: str
    runs: int = 0
    wasted_calls: int = 0
    wasted_tokens: int = 0


@dataclass
class ReplayReport:
    """An error counts once for each run that met it."""

    runs: int = 0
    failed_calls: int = 0
    errors: int = 0
    repeats: int = 0
    """Errors that an earlier run in the same scope had met."""
    warned: int = 0
    """Repeats whose run would have had the error, or the name that fixes it, in its prompt."""
    hinted: int = 0
    """Repeats for which `recall_error` would have offered the fix that then worked in that run."""
    calls_wasted_on_repeats: int = 0
    costliest: list[ErrorCost] = field(default_factory=list)
    unreadable: list[Skipped] = field(default_factory=list)
    failures: int = 0
    successes: int = 0
    """Runs whose log gives their outcome."""
    stopped_failures: int = 0
    stopped_successes: int = 0
    stopped_others: int = 0
    """Runs in which `check` would have objected to a call that then raised no error. The others have no outcome."""
    stopped_failed_calls: int = 0
    """Calls that it would have objected to, and that did raise one."""


@dataclass(frozen=True)
class Stop:
    """A card's objection to a call."""

    card: str
    text: str
    failed: bool
    """Whether the call then raised an error."""


@dataclass(frozen=True)
class Played:
    """One run's part of the report."""

    started_at: datetime | None
    outcome: Outcome | None
    errors: int
    repeats: int
    warned: int
    stops: list[Stop]


def replay(
    scratch: Store,
    source: Any,
    *,
    scopes: Iterable[str] = (),
    top: int = 10,
    on_run: Callable[[Played], None] = lambda _: None,
    **reading: Any,
) -> ReplayReport:
    report = ReplayReport()
    costs: dict[tuple[str, str], ErrorCost] = {}
    seen: set[str] = set()
    for trace in runs_in(source, scopes, None, report.unreadable.append, **reading):
        if trace.id not in seen:
            seen.add(trace.id)
            cleaned = intake.cleaned(context_of(scratch), trace)
            before = replace(report)
            _assess(scratch, cleaned, report, costs)
            stops = _assess_checks(scratch, cleaned, report)
            own = (report.errors - before.errors, report.repeats - before.repeats, report.warned - before.warned)
            on_run(Played(trace.started_at, trace.outcome, *own, stops))
            report.unreadable += scratch.learn(replace(trace, recall_ids=())).unreadable
    report.costliest = sorted(costs.values(), key=lambda cost: (-cost.wasted_calls, -cost.wasted_tokens))[:top]
    return report


@dataclass(frozen=True)
class _Trouble:
    """One error of one run."""

    failed: Move
    key: tuple[str, str]
    wasted: list[int]


def _assess(store: Store, trace: Trace, report: ReplayReport, costs: dict[tuple[str, str], ErrorCost]) -> None:
    findings = distil(trace, store.settings.trusted_scopes)
    run = findings.run
    report.runs += 1
    report.failed_calls += sum(step.failed for step in trace.steps)
    for trouble in _troubles(findings):
        failed, step = trouble.failed, trouble.failed.step
        assert failed.failure
        cost = costs.setdefault(
            trouble.key, ErrorCost(trouble.key[0], failed.call.tool, failed.failure.error.quotation)
        )
        report.errors += 1
        if cost.runs:
            scopes = run.all_scopes_of(failed)
            hint = store.recall_error(step.tool, step.result, arguments=step.arguments, scopes=scopes, record=False)
            opening = store.recall(trace.task, scopes=trace.scopes, record=False)
            is_quoted = f" {wording(failed.failure.error.quotation)} " in f" {wording(opening.prompt)} "
            report.repeats += 1
            report.warned += is_quoted or _has_the_fix(store, opening, run, failed)
            report.hinted += _has_the_fix(store, hint, run, failed)
            report.calls_wasted_on_repeats += len(trouble.wasted)
        cost.runs += 1
        cost.wasted_calls += len(trouble.wasted)
        wasted = (trace.steps[index] for index in trouble.wasted)
        cost.wasted_tokens += sum(four_characters_each(f"{step.arguments}{step.result}") for step in wasted)


def _assess_checks(store: Store, trace: Trace, report: ReplayReport) -> list[Stop]:
    against = [(step, _objections_to(store, trace, n)) for n, step in enumerate(trace.steps) if not step.interrupted]
    stopped = [step for step, cards in against if cards]
    is_stopped = any(not step.failed for step in stopped)
    report.stopped_failed_calls += sum(step.failed for step in stopped)
    if trace.outcome == "failure":
        report.failures += 1
        report.stopped_failures += is_stopped
    elif trace.outcome == "success":
        report.successes += 1
        report.stopped_successes += is_stopped
    else:
        report.stopped_others += is_stopped
    return [Stop(one.row["id"], one.row["text"], step.failed) for step, cards in against for one in cards]


def _objections_to(store: Store, trace: Trace, index: int) -> list[Contender]:
    """By what had been said and done when the call was made."""
    said = (message.text for message in trace.messages if message.role == "user" and message.position <= index)
    task = "\n".join(dict.fromkeys([trace.task, *said]))
    return objections(context_of(store), trace.steps[index], trace.scopes, task, trace.steps[:index])


def _troubles(findings: Findings) -> list[_Trouble]:
    """The errors that are lessons, proved or not. The task's own bugs and slips are none, however often they recur."""
    run, found = findings.run, dict[int, _Trouble]()
    wasted = {move.index: episode.wasted_steps(run) for episode in findings.episodes for move in episode.failures}
    for lesson in findings.lessons:
        if KINDS[lesson.key.family].is_about_an_error and not lesson.lent_by:
            first = lesson.steps[0]
            key = (lesson.key.scope, lesson.key.signature)
            if all(trouble.key != key for trouble in found.values()) and run.moves[first].failure:
                found.setdefault(first, _Trouble(run.moves[first], key, wasted.get(first, [first])))
    return list(found.values())


def _has_the_fix(store: Store, recall: Recall, run: Run, failed: Move) -> bool:
    with context_of(store).read() as session:
        rows = repository.served(session, [hit.card.id for hit in recall.worked])
    return any(KINDS[row["family"]].bears_out(facts_of(row), run, failed) for row in rows if row["facts"])
