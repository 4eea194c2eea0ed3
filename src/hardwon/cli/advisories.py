"""`hardwon advisories` and `hardwon admins`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import hardwon
from hardwon.cli.common import AsJson, print_json, print_table, say
from hardwon.cli.decision_arguments import (
    Keywords,
    Limit,
    Offset,
    OfType,
    Reason,
    brief,
    keywords,
    open_decisions,
    say_fields,
    when,
)
from hardwon.cli.signing import read_key

if TYPE_CHECKING:
    from hardwon.decisions.governance.advisories import Advisory

commands = typer.Typer(no_args_is_help=True, help="Suggest, approve and apply changes of policy.")
admins = typer.Typer(no_args_is_help=True, help="Who may approve advisories.")


@commands.command()
def create(
    ctx: typer.Context,
    changes: Keywords,
    reason: Reason,
    policy_id: Annotated[str, typer.Option("--policy", help="The policy to tune.")] = "vp.schema_only.v1",
    task_type: OfType = None,
    advisory_id: Annotated[str | None, typer.Option("--id", help="An id of your own.")] = None,
    as_json: AsJson = False,
) -> None:
    """Suggest new values for options of `decide`."""
    suggested = keywords(changes)
    with open_decisions(ctx) as decisions:
        advisory = decisions.advisories.create(
            suggested, reason=reason, policy_id=policy_id, task_type=task_type, advisory_id=advisory_id
        )
    _print(advisory, as_json)


@commands.command("list")
def list_advisories(
    ctx: typer.Context,
    status: Literal["created", "approved", "rejected", "applied"] | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """List advisories, newest first."""
    with open_decisions(ctx) as decisions:
        found = decisions.advisories.list(status=status, limit=limit, offset=offset)
    rows = [(a.advisory_id, _status(a), a.author, a.task_type or "(all)", brief(a.changes)) for a in found]
    headers = ("advisory", "status", "by", "type", "changes")
    print_json(found) if as_json else print_table(headers, rows, empty="No advisories.")


@commands.command()
def show(ctx: typer.Context, advisory_id: str, as_json: AsJson = False) -> None:
    """Show an advisory, and the message that an admin signs to approve it."""
    with open_decisions(ctx) as decisions:
        _print(decisions.advisories.get(advisory_id), as_json)


@commands.command()
def approve(
    ctx: typer.Context,
    advisory_id: str,
    key: Annotated[Path | None, typer.Option(help="An admin's key file, to sign with here.")] = None,
    admin: Annotated[str | None, typer.Option(help="The public key of an admin who signed elsewhere.")] = None,
    signature: Annotated[str | None, typer.Option(help="From `hardwon keys sign`.")] = None,
    as_json: AsJson = False,
) -> None:
    """Approve an advisory with a registered admin's signature."""
    with open_decisions(ctx) as decisions:
        if key and not (admin or signature):
            signer = read_key(key)
            admin, signature = signer.public_key, signer.sign(decisions.advisories.get(advisory_id).approval_message)
        elif key or not (admin and signature):
            raise hardwon.InvalidInput("Give either --key, or --admin with --signature.")
        _print(decisions.advisories.approve(advisory_id, admin_node_id=admin, signature=signature), as_json)


@commands.command()
def apply(
    ctx: typer.Context,
    advisory_id: str,
    policy_hash: Annotated[str | None, typer.Option("--hash", help="Only if this hash was approved.")] = None,
    as_json: AsJson = False,
) -> None:
    """Put an approved advisory into effect for later tasks."""
    with open_decisions(ctx) as decisions:
        _print(decisions.advisories.apply(advisory_id, policy_hash=policy_hash), as_json)


@commands.command()
def reject(ctx: typer.Context, advisory_id: str, reason: Reason = "", as_json: AsJson = False) -> None:
    """Turn an advisory down, for good."""
    with open_decisions(ctx) as decisions:
        _print(decisions.advisories.reject(advisory_id, reason=reason), as_json)


@admins.command()
def add(
    ctx: typer.Context,
    public_key: str,
    name: Annotated[str, typer.Option(help="Whose key it is.")] = "",
    as_json: AsJson = False,
) -> None:
    """Register an admin's public key."""
    with open_decisions(ctx, create=True) as decisions:
        admin = decisions.advisories.add_admin(public_key, name=name)
    print_json(admin) if as_json else say(f"{admin.admin_node_id} is an admin.")


@admins.command()
def remove(ctx: typer.Context, public_key: str, as_json: AsJson = False) -> None:
    """Remove an admin. What they approved can no longer be applied."""
    with open_decisions(ctx) as decisions:
        decisions.advisories.remove_admin(public_key)
    print_json({"removed": public_key}) if as_json else say(f"{public_key} is no longer an admin.")


@admins.command("list")
def list_admins(ctx: typer.Context, as_json: AsJson = False) -> None:
    """List the admins."""
    with open_decisions(ctx) as decisions:
        found = decisions.advisories.admins()
    rows = [(admin.admin_node_id, admin.name) for admin in found]
    print_json(found) if as_json else print_table(("public key", "name"), rows, empty="No admins.")


def _status(advisory: "Advisory") -> str:
    return "applied elsewhere" if advisory.status == "applied" and not advisory.in_effect else advisory.status


def _print(advisory: "Advisory", as_json: bool) -> None:
    fields: dict[str, object] = {
        "advisory": advisory.advisory_id,
        "status": _status(advisory),
        "created": f"{when(advisory.created_at)} by the {advisory.author}",
        "policy": f"{advisory.policy_id}, for {advisory.task_type or 'every task type'}",
        "changes": brief(advisory.changes, 100_000),
        "hash": advisory.suggested_policy_hash,
        "reason": advisory.reason,
        "approved by": advisory.admin_node_id,
        "rejected as": advisory.rejection,
        "to sign": advisory.approval_message if advisory.status == "created" else None,
    }
    print_json(advisory) if as_json else say_fields(fields)
