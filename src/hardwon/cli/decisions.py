"""`hardwon decisions`, and the other command groups of decision memory."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hardwon.cli import advisories, blacklist, deciding, knowledge, signing
from hardwon.cli.common import AsJson, print_json, print_table, say
from hardwon.cli.decision_arguments import (
    JSON_HELP,
    Keywords,
    Limit,
    Offset,
    OfType,
    Reason,
    Subject,
    TaskId,
    brief,
    json_argument,
    json_file,
    keywords,
    open_decisions,
    say_fields,
    when,
)

if TYPE_CHECKING:
    from hardwon.decisions.memory.metrics import Metrics

group = typer.Typer(no_args_is_help=True, help="Decide tasks, reuse verified answers, and see how that goes.")
group.add_typer(deciding.commands)

commands = typer.Typer()
commands.add_typer(group, name="decisions")
commands.add_typer(blacklist.commands, name="blacklist")
commands.add_typer(advisories.commands, name="advisories")
commands.add_typer(advisories.admins, name="admins")
commands.add_typer(signing.commands, name="keys")
commands.add_typer(knowledge.commands, name="knowledge")


@group.command("list")
def list_decisions(
    ctx: typer.Context,
    task_type: OfType = None,
    subject: Subject = None,
    status: Literal["active", "withdrawn", "revoked", "expired"] | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """List decisions, newest first."""
    with open_decisions(ctx) as decisions:
        found = decisions.list(task_type=task_type, subject=subject, status=status, limit=limit, offset=offset)
    rows = [(d.task_id, d.task_type, d.status, "reused" if d.reused else "fresh", brief(d.output)) for d in found]
    headers = ("task", "type", "status", "answer", "output")
    print_json(found) if as_json else print_table(headers, rows, empty="No decisions.")


@group.command()
def show(ctx: typer.Context, task_id: TaskId, as_json: AsJson = False) -> None:
    """Show one task: its decision, latency, cost, verdicts and settlement."""
    with open_decisions(ctx) as decisions:
        task = decisions.task(task_id)
    if as_json:
        return print_json(task)
    decision = task.decision
    say_fields(
        {
            "task": f"{task.task_id} ({task.task_type}, epoch {task.epoch})",
            "status": decision.status if decision else task.state,
            "error": task.error,
            "inputs": brief(task.inputs, 1000),
            "output": decision and brief(decision.output, 1000),
            "reused from": decision and decision.reused_from,
            "commit": decision and decision.final_commit_hash,
            "started": when(task.started_at),
            "latency": None if task.latency_ms is None else f"{task.latency_ms} ms",
            "cost units": task.cost_units,
            "executor calls": task.executor_calls,
            "settled": task.settlement.outcome if task.settlement else decision and "not yet",
            "window ends": decision and when(decision.window_end_at),
            **{one.status: f"{when(one.at)} {one.reason}" for one in task.withdrawals},
        }
    )
    say()
    rows = [(v.candidate_hash[:12], v.verifier, v.status, f"{v.quality:+}", v.reason) for v in task.verdicts]
    return print_table(("candidate", "verifier", "verdict", "quality", "reason"), rows, empty="No verdicts.")


@group.command()
def tasks(
    ctx: typer.Context,
    task_type: OfType = None,
    state: Literal["open", "finalized", "failed"] | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """List tasks with their latency and cost, failed and open ones too."""
    with open_decisions(ctx) as decisions:
        found = decisions.tasks(task_type=task_type, state=state, limit=limit, offset=offset)
    rows = [
        (t.task_id, t.task_type, t.state, "-" if t.latency_ms is None else t.latency_ms, t.cost_units, t.executor_calls)
        for t in found
    ]
    headers = ("task", "type", "state", "ms", "cost", "executor calls")
    print_json(found) if as_json else print_table(headers, rows, empty="No tasks.")


@group.command()
def types(ctx: typer.Context, limit: Limit = 100, offset: Offset = 0, as_json: AsJson = False) -> None:
    """List the task types."""
    with open_decisions(ctx) as decisions:
        found = decisions.task_types(limit=limit, offset=offset)
    rows = [(t.task_type, t.tasks, t.decisions, t.reused, when(t.last_started_at)) for t in found]
    headers = ("type", "tasks", "decided", "reused", "last task")
    print_json(found) if as_json else print_table(headers, rows, empty="No tasks.")


@group.command()
def lookups(
    ctx: typer.Context,
    task_type: OfType = None,
    task_id: Annotated[str | None, typer.Option("--task-id", "--task_id", help="Only this task's.")] = None,
    limit: Limit = 100,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """List recorded lookups with their hit counts."""
    with open_decisions(ctx) as decisions:
        found = decisions.lookups(task_type=task_type, task_id=task_id, limit=limit, offset=offset)
    rows = [(when(o.at), o.task_type, o.exact_hit_count, o.similar_hit_count, o.task_id or "-") for o in found]
    headers = ("time", "type", "exact", "similar", "task")
    print_json(found) if as_json else print_table(headers, rows, empty="No lookups.")


@group.command()
def revoke(
    ctx: typer.Context,
    task_id: TaskId,
    reason: Reason = "",
    bar: Annotated[bool, typer.Option("--blacklist", help="Also refuse the answer if an executor gives it.")] = False,
    blacklist_ttl_ms: Annotated[
        int | None, typer.Option(help="For how long it is refused; else until cleared.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Stop offering a decision's answer for its inputs."""
    with open_decisions(ctx) as decisions:
        decision = decisions.revoke(task_id, reason=reason, blacklist=bar, blacklist_ttl_ms=blacklist_ttl_ms)
    print_json(decision) if as_json else say(f"Revoked {task_id}{' and blacklisted its answer' if bar else ''}.")


@group.command()
def feedback(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(help="What `hardwon keys sign-feedback` printed; - for standard input.")],
    as_json: AsJson = False,
) -> None:
    """Settle a decision by its authority's signed feedback."""
    signed = json_file(file)
    with open_decisions(ctx) as decisions:
        settled = decisions.report_feedback(signed)
    if as_json:
        return print_json(settled)
    say(f"Task {signed['task_id']} is settled as {settled.outcome}.")
    rows = [(paid.verifier, f"{paid.quality:+}", f"{paid.stability:+}") for paid in settled.payments]
    return print_table(("verifier", "quality", "stability"), rows, empty="")


@group.command()
def reputation(ctx: typer.Context, limit: Limit = 100, offset: Offset = 0, as_json: AsJson = False) -> None:
    """Show each verifier's reputation, in units of which 10,000 make 1.0."""
    with open_decisions(ctx) as decisions:
        found = decisions.reputation(limit=limit, offset=offset)
    rows = [(r.verifier, r.quality, r.stability, r.verdicts) for r in found]
    headers = ("verifier", "quality", "stability", "verdicts")
    print_json(found) if as_json else print_table(headers, rows, empty="No verdicts yet.")


@group.command()
def metrics(
    ctx: typer.Context,
    task_type: OfType = None,
    days: Annotated[float | None, typer.Option(min=0, max=36_500, help="Only the last so many days.")] = None,
    every: Annotated[Literal["hour", "day"] | None, typer.Option(help="One row for each hour or day.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show latency, hit rates and executor calls saved, for each task type."""
    since = None if days is None else datetime.now(UTC) - timedelta(days=days)
    with open_decisions(ctx) as decisions:
        names = [task_type] if task_type else [one.task_type for one in decisions.task_types(limit=2**31)]
        if every:
            span = timedelta(hours=1 if every == "hour" else 24)
            found = [one for name in names for one in decisions.metrics_by_window(name, every=span, since=since)]
        else:
            found = [decisions.metrics(name, since=since) for name in names]
    rows = [
        (
            *(m.task_type, when(m.window_start), m.tasks, m.p95_latency_ms),
            *(f"{m.reuse_hit_rate_exact:.0%}", f"{m.reuse_hit_rate_similar:.0%}"),
            *(f"{m.reuse_accepted} of {m.reuse_attempted}", m.executor_calls_saved),
            _similar_reuse(m),
        )
        for m in found
    ]
    headers = ("type", "from", "tasks", "p95 ms", "exact", "similar", "accepted", "calls saved", "by Similar hits")
    print_json(found) if as_json else print_table(headers, rows, empty="No tasks.")


def _similar_reuse(metrics: "Metrics") -> str:
    if metrics.similar_reuse_open is None:
        return "-"
    checks = f"{metrics.similar_checks_wrong} of {metrics.similar_checks} checks wrong"
    return f"{metrics.similar_calls_saved} ({checks}; {'open' if metrics.similar_reuse_open else 'closed'})"


@group.command()
def aggregate(
    ctx: typer.Context,
    run_id: str,
    rounds: Annotated[list[str], typer.Argument(help=f"Each agent's output, by name, for each round: {JSON_HELP}")],
    quorum: Annotated[int | None, typer.Option(help="The votes that a winner needs.")] = None,
    tie_policy: Annotated[str, typer.Option(help='Such as {"chain": ["REPUTATION_WEIGHTED"]}.')] = "{}",
    null_policy: Annotated[str, typer.Option(help="For when there are no votes, or too few.")] = "{}",
    as_json: AsJson = False,
) -> None:
    """Make one answer of several agents' outputs."""
    *earlier, outputs = (json_argument(text, "A round") for text in rounds)
    on_tie, on_null = json_argument(tie_policy, "--tie-policy"), json_argument(null_policy, "--null-policy")
    with open_decisions(ctx) as decisions:
        result = decisions.aggregate(
            run_id, outputs, quorum=quorum, tie_policy=on_tie, null_policy=on_null, earlier_rounds=earlier
        )
    if as_json:
        return print_json(result)
    fields = {"decision": result.decision, "answer": result.answer}
    rows = [
        (name, r.value or "-", r.path, r.resolved_by or "-", brief(r.votes)) for name, r in fields.items() if r.votes
    ]
    print_table(("field", "value", "path", "by", "votes"), rows, empty="No output has a `decision` or an `answer`.")
    return say("The policy asks for another round.") if result.reexplore else None


@group.command("options")
def effective_options(ctx: typer.Context, task_type: str, options: Keywords = None, as_json: AsJson = False) -> None:
    """Show the options that a task of this type runs with, after the advisories in effect."""
    with open_decisions(ctx) as decisions:
        found = decisions.effective_options(task_type, **keywords(options))
    print_json(found) if as_json else say_fields({name: brief(value) for name, value in found})


@group.command()
def sweep(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Settle quiet windows, expire decisions and raise advisories. `hardwon sweep` includes this."""
    with open_decisions(ctx) as decisions:
        done = decisions.sweep()
    print_json(done) if as_json else say_fields({name.replace("_", " "): n for name, n in vars(done).items()})
