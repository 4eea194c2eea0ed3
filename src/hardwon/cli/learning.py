"""Commands of the learning loop: learn, recall, feedback and replay."""

import tempfile
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import hardwon
from hardwon.cli.common import AsJson, Scopes, complain, open_store, print_json, print_table, say
from hardwon.cli.reading import (
    Format,
    IdField,
    MessagesField,
    OutcomeField,
    Sources,
    TaskField,
    counted,
    fail_on_bad_records,
    progress,
)

if TYPE_CHECKING:
    from hardwon.learning.report import LearnReport
    from hardwon.replay import ReplayReport
    from hardwon.store import Store

commands = typer.Typer()


@commands.command()
def learn(
    ctx: typer.Context,
    sources: Sources,
    scope: Scopes = None,
    outcome: Annotated[Literal["success", "failure"] | None, typer.Option(help="How all these runs ended.")] = None,
    format: Format = None,
    messages_field: MessagesField = None,
    outcome_field: OutcomeField = None,
    task_field: TaskField = None,
    id_field: IdField = None,
    as_json: AsJson = False,
) -> None:
    """Learn cards from recorded runs. Exits with 1 if any record was bad; the others are learned."""
    fields = _fields(format, messages_field, outcome_field, task_field, id_field)
    bad: list[Any] = []
    with progress("Learning", sources) as advance, open_store(ctx, create=True) as store:
        runs = (hardwon.read_traces(source, on_skip=bad.append, on_progress=advance, **fields) for source in sources)
        report = store.learn(chain.from_iterable(runs), scopes=scope or (), outcome=outcome)
    for record in bad:
        report.refuse(record)
    print_json(report) if as_json else summarise(report)
    fail_on_bad_records(report.unreadable, report.traces)


def summarise(report: "LearnReport") -> None:
    say(
        f"Learned from {counted(report.traces, 'run')}: {counted(report.created, 'card')} created, "
        f"{counted(report.updated, 'update')}, {counted(report.unchanged, 'lesson')} confirmed."
    )
    if report.model_calls:
        say(f"  The model was called {counted(report.model_calls, 'time')}.")
    for failure in report.model_failures:
        say(f"  The model failed on {failure}")
    reasons = Counter(record.reason for record in report.skipped) - Counter(
        record.reason for record in report.unreadable
    )
    for reason, count in reasons.most_common():
        say(f"  {counted(count, 'run')}: {reason}")


@commands.command()
def recall(
    ctx: typer.Context,
    text: Annotated[str, typer.Argument(help="The task, or with --tool the error.")],
    scope: Scopes = None,
    tool: Annotated[str | None, typer.Option(help="Recall for an error of this tool, not for a task.")] = None,
    k: Annotated[int, typer.Option("--k", "-k", min=1, help="The most cards to show.")] = 20,
    budget: Annotated[int | None, typer.Option(min=0, help="In tokens: 600 for a task, 150 for an error.")] = None,
    all_scopes: Annotated[bool, typer.Option("--all-scopes", help="Search every scope.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show why each card ranked where it did.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print the prompt for a task. Its recall id, for `feedback`, goes to standard error."""
    options: dict[str, Any] = {"scopes": scope or ()} | ({} if budget is None else {"budget_tokens": budget})
    with open_store(ctx) as store:
        if tool:
            found = store.recall_error(tool, text, **options)
        else:
            found = store.recall(text, k=k, all_scopes=all_scopes, **options)
        if not found.prompt:
            complain(
                "The cards were withheld." if found.withheld else _nothing_found(store, text, all_scopes or bool(tool))
            )
    if as_json:
        return print_json(found)
    if explain:
        hits = sorted([*found.worked, *found.failed], key=lambda hit: -hit.score)
        rows = ((hit.card.id, f"{hit.score:.2f}", hit.card.scope, f"{hit.card.text}\n({hit.why})") for hit in hits)
        print_table(["card", "score", "scope", "text"], rows, empty="")
    elif found.prompt:
        say(found.prompt)
    return complain(f"Recall id: {found.id}")


def _nothing_found(store: "Store", task: str, searched_all: bool) -> str:
    elsewhere = None if searched_all else store.recall(task, all_scopes=True, record=False)
    scopes = sorted({hit.card.scope for hit in [*elsewhere.worked, *elsewhere.failed]}) if elsewhere else []
    return "No card fits." + (f" Some in {', '.join(scopes)} would: add --scope, or --all-scopes." if scopes else "")


@commands.command()
def feedback(
    ctx: typer.Context,
    recall_id: str,
    success: Annotated[bool, typer.Option("--success/--failure", help="How the run that got the recall ended.")],
    as_json: AsJson = False,
) -> None:
    """Score the cards of a recall by how its run ended."""
    with open_store(ctx) as store:
        result = store.feedback(recall_id, success=success)
    if as_json:
        return print_json(result)
    rows = ((card.id, f"{card.confidence:.2f}", card.status, card.text) for card in result.cards)
    empty = "Recorded. That recall showed no cards." if result.counted else "That recall already has its outcome."
    return print_table(["card", "confidence", "status", "text"], rows, empty=empty)


@commands.command()
def replay(
    sources: Sources,
    scope: Scopes = None,
    top: Annotated[int, typer.Option(min=0, help="How many of the costliest errors to list.")] = 10,
    html: Annotated[Path | None, typer.Option(dir_okay=False, help="Also write one page to pass round.")] = None,
    format: Format = None,
    messages_field: MessagesField = None,
    outcome_field: OutcomeField = None,
    task_field: TaskField = None,
    id_field: IdField = None,
    as_json: AsJson = False,
) -> None:
    """See what hardwon would have done for your own logs. Nothing is kept."""
    from hardwon.replay import Played, replay

    if html:
        _check_page(html)
    played: list[Played] = []
    fields = _fields(format, messages_field, outcome_field, task_field, id_field)
    bad: list[Any] = []
    with (
        tempfile.TemporaryDirectory() as folder,
        hardwon.Store(Path(folder, "replay.db"), **_SCRATCH) as scratch,
        progress("Replaying", sources) as advance,
    ):
        runs = (hardwon.read_traces(source, on_skip=bad.append, on_progress=advance, **fields) for source in sources)
        report = replay(scratch, chain.from_iterable(runs), scopes=scope or (), top=top, on_run=played.append)
        cards = scratch.cards.list()
    report.unreadable += bad
    print_json(report) if as_json else _print_replay(report)
    if html and report.runs:
        from hardwon.handout import page

        html.write_text(page(report, played, cards), encoding="utf-8", errors="replace")
    fail_on_bad_records(report.unreadable, report.runs)


# Whatever the environment sets for the real store, a replay shows every card, calls no model and syncs nowhere.
_SCRATCH: dict[str, Any] = {"mode": "serve", "background": False, "learner_model": "", "central_url": None}


def _check_page(file: Path) -> None:
    """Before the replay, which takes a while. A log that follows `--html` by mistake must not be overwritten."""
    if not file.parent.is_dir():
        raise hardwon.NotFound(f"There is no folder {file.parent} for the page.")
    if file.is_file() and file.suffix.lower() not in (".html", ".htm"):
        raise hardwon.Conflict(f"{file} exists, and is no page. Name the page right after --html, such as replay.html.")


def _print_replay(report: "ReplayReport") -> None:
    say(f"{counted(report.runs, 'run')} had {counted(report.failed_calls, 'failed call')}.")
    say(
        f"Counting each once a run, and leaving out failing tests and the like: {counted(report.errors, 'tool error')}."
    )
    if report.repeats:
        wasted = counted(report.calls_wasted_on_repeats, "call")
        say(f"  {_share(report.repeats, report.errors)} repeated an earlier run's error, wasting {wasted}.")
        say(f"  {_share(report.warned, report.repeats)} of the repeats would have been warned of in the task's prompt.")
        say(f"  {_share(report.hinted, report.repeats)} of the repeats would have been answered with a known fix.")
    elif report.errors:
        say("  None repeated an earlier run's error.")
    _print_checks(report)
    if report.costliest:
        say("\nCostliest errors, with the calls and tokens that they wasted")
        rows = (
            (c.wasted_calls, f"{c.wasted_tokens:,}", c.runs, c.scope, f"{c.tool}: {c.error}") for c in report.costliest
        )
        print_table(["calls", "tokens", "runs", "scope", "error"], rows, empty="")


def _print_checks(report: "ReplayReport") -> None:
    runs = [
        (report.stopped_failures, report.failures, "failed run"),
        (report.stopped_successes, report.successes, "successful run"),
        (report.stopped_others, report.runs - report.failures - report.successes, "unjudged run"),
    ]
    if not (report.stopped_failed_calls or any(part for part, _, _ in runs)):
        say("A check before each call would have stopped none.")
        return
    say("A check before each call would have stopped:")
    if failed := report.failed_calls:
        say(f"  {_share(report.stopped_failed_calls, failed)} of the {counted(failed, 'call')} that raised an error")
    for part, whole, noun in runs:
        if whole:
            say(f"  a call that raised none in {_share(part, whole)} of {counted(whole, noun)}")


def _share(part: int, whole: int) -> str:
    return f"{part:,} ({part / whole:.0%})"


def _fields(*given: str | None) -> dict[str, Any]:
    return dict(zip(("format", "messages_field", "outcome_field", "task_field", "id_field"), given, strict=True))
