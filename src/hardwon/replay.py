"""Plays a user's own logs through a scratch store, to show what hardwon would have known before each run."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from hardwon.calls.signature import wording
from hardwon.ingest.reading import Skipped
from hardwon.learning import intake
from hardwon.learning.distil import distil
from hardwon.learning.errors import Episode
from hardwon.learning.run import Run
from hardwon.learning.service import runs_in
from hardwon.recall.prompt import four_characters_each
from hardwon.store import Store
from hardwon.traces.model import Trace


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
    """Repeats for which `recall_error` would have offered something that worked."""
    calls_wasted_on_repeats: int = 0
    costliest: list[ErrorCost] = field(default_factory=list)
    unreadable: list[Skipped] = field(default_factory=list)


def replay(scratch: Store, source: Any, *, scopes: Iterable[str] = (), top: int = 10, **reading: Any) -> ReplayReport:
    report = ReplayReport()
    costs: dict[tuple[str, str], ErrorCost] = {}
    seen: set[str] = set()
    for trace in runs_in(source, scopes, None, report.unreadable.append, **reading):
        if trace.id not in seen:
            seen.add(trace.id)
            _assess(scratch, intake.cleaned(scratch._context, trace), report, costs)
            report.unreadable += scratch.learn(replace(trace, recall_ids=())).unreadable
    report.costliest = sorted(costs.values(), key=lambda cost: (-cost.wasted_calls, -cost.wasted_tokens))[:top]
    return report


def _assess(store: Store, trace: Trace, report: ReplayReport, costs: dict[tuple[str, str], ErrorCost]) -> None:
    findings = distil(trace)
    report.runs += 1
    report.failed_calls += sum(step.failed for step in trace.steps)
    for episode in findings.episodes:
        failed = episode.failures[0]
        assert failed.error
        scopes = findings.run.scopes_of(failed)
        cost = costs.setdefault(
            (scopes[0], failed.error.key), ErrorCost(scopes[0], failed.call.tool, failed.error.quotation)
        )
        wasted = [trace.steps[index] for index in episode.wasted_steps(findings.run)]
        report.errors += 1
        if cost.runs:
            hint = store.recall_error(
                failed.step.tool, failed.step.result, arguments=failed.step.arguments, scopes=scopes, record=False
            )
            report.repeats += 1
            report.warned += _was_warned(store, findings.run, episode)
            report.hinted += bool(hint.worked)
            report.calls_wasted_on_repeats += len(wasted)
        cost.runs += 1
        cost.wasted_calls += len(wasted)
        cost.wasted_tokens += sum(four_characters_each(f"{step.arguments}{step.result}") for step in wasted)


def _was_warned(store: Store, run: Run, episode: Episode) -> bool:
    failed, resolution = episode.resolved
    assert failed.error
    prompt = f" {wording(store.recall(run.trace.task, scopes=run.trace.scopes, record=False).prompt)} "
    fix = resolution.fix
    phrases = [wording(failed.error.quotation), fix["key"].partition(":")[2] if fix and fix["kind"] == "rename" else ""]
    return any(f" {phrase} " in prompt for phrase in phrases if phrase)
