"""`hardwon blacklist`."""

from typing import Annotated

import typer

from hardwon.cli.common import AsJson, print_json, print_table, say
from hardwon.cli.decision_arguments import Limit, Offset, OfType, open_decisions, when

commands = typer.Typer(no_args_is_help=True, help="Answers that must not be given again.")


@commands.command("list")
def list_blacklist(
    ctx: typer.Context,
    task_type: OfType = None,
    cleared: Annotated[bool, typer.Option("--all", help="Cleared and expired entries too.")] = False,
    limit: Limit = 100,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """List blacklisted answers, newest first."""
    with open_decisions(ctx) as decisions:
        found = decisions.blacklist.list(task_type=task_type, include_cleared=cleared, limit=limit, offset=offset)
    rows = [
        (
            e.id,
            e.task_type,
            e.candidate_hash[:12],
            "cleared" if e.cleared_at else when(e.at),
            when(e.expires_at),
            e.task_id,
        )
        for e in found
    ]
    headers = ("entry", "type", "answer", "since", "until", "task")
    print_json(found) if as_json else print_table(headers, rows, empty="Nothing is blacklisted.")


@commands.command()
def clear(ctx: typer.Context, entry: str, as_json: AsJson = False) -> None:
    """Let an entry's answer be given to its inputs again."""
    with open_decisions(ctx) as decisions:
        cleared = decisions.blacklist.clear(entry)
    print_json(cleared) if as_json else say(f"Cleared {entry}." if cleared else f"{entry} was cleared already.")
