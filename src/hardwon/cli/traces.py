"""`hardwon traces`."""

import json
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hardwon.cli.common import AsJson, open_store, print_json, print_table, say

if TYPE_CHECKING:
    from hardwon.traces.model import Step

traces = typer.Typer(help="List and read the runs that are kept.")
commands = typer.Typer()
commands.add_typer(traces, name="traces")


@traces.callback(invoke_without_command=True)
def list_by_default(ctx: typer.Context, as_json: AsJson = False) -> None:
    if ctx.invoked_subcommand is None:
        list_traces(ctx, as_json=as_json)


@traces.command("list")
def list_traces(
    ctx: typer.Context,
    status: Literal["pending", "learned", "parked"] | None = None,
    outcome: Literal["success", "failure"] | None = None,
    limit: Annotated[int, typer.Option(min=1)] = 50,
    as_json: AsJson = False,
) -> None:
    """List runs, the newest first."""
    with open_store(ctx, background=False) as store:
        found = store.traces.list(status=status, outcome=outcome, limit=limit)
    rows = ((r.id, r.status, r.outcome or "unknown", r.steps, r.errors, r.last_error or r.title[:80]) for r in found)
    headers = ["run", "status", "outcome", "steps", "errors", "task"]
    print_json(found) if as_json else print_table(headers, rows, empty="No runs.")


@traces.command()
def show(ctx: typer.Context, id: str, as_json: AsJson = False) -> None:
    """Show a run's steps and the critic's review."""
    with open_store(ctx, background=False) as store:
        record = store.traces.get(id)
    if as_json:
        return print_json(record)
    say(f"{record.id}  {', '.join(record.scopes)}  {record.status}  {record.last_error}".strip())
    say(f"Task: {record.title}")
    if review := record.review:
        say(f"Correctness: {review.correctness} (from {_BASES[review.basis]})")
        say(f"Completeness: {'complete' if review.complete else 'incomplete'}")
        say(f"Quality: {review.quality:.2f}")
        for note in review.notes:
            say(f"  {note}")
    steps = record.trace.steps if record.trace else ()
    rows = ((n, _state(step), _summary(step)) for n, step in enumerate(steps))
    return print_table(["step", "", "call and result"], rows, empty="It has no tool calls.")


_BASES = {"given": "the given outcome", "steps": "its steps", "model": "a model's review"}


@traces.command()
def retry(ctx: typer.Context, id: str, as_json: AsJson = False) -> None:
    """Try again to learn from a run that was parked, or that the model failed on."""
    with open_store(ctx) as store:
        store.traces.retry(id)
        store.flush()
        record = store.traces.get(id)
    print_json(record) if as_json else say(f"{record.id}: {record.status}. {record.last_error}".strip())


def _state(step: "Step") -> str:
    return "failed" if step.failed else "stopped" if step.interrupted else "no result" if step.result is None else "ok"


def _summary(step: "Step") -> str:
    call = f"{step.tool} {json.dumps(step.arguments, ensure_ascii=False)}"
    result = " ".join((step.result or "")[:1000].split())
    return f"{call[:200]}\n  {result[:200]}"
