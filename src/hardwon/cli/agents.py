"""Commands that agents run: the MCP server, and Claude Code's hooks."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from hardwon.cli.common import Scopes, Target, complain, open_store, print_json
from hardwon.errors import InvalidInput

commands = typer.Typer()

Check = Annotated[bool, typer.Option("--check", help="Also check calls before they run.")]


@commands.command()
def mcp(ctx: typer.Context, scope: Scopes = None, check: Check = False) -> None:
    """Serve MCP on standard input and output. Calls that name no scope get --scope, else this folder's repo: scope."""
    from hardwon.ingest.formats.coding import repo_scopes
    from hardwon.integrations.mcp import build_server
    from hardwon.scopes import parse_scopes

    scopes = parse_scopes(scope or repo_scopes(str(Path.cwd())))
    with open_store(ctx, create=True) as store:
        build_server(lambda _, write: store, scopes=scopes, check=check).run()


@commands.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def hook(ctx: typer.Context) -> None:
    """Answer one of Claude Code's hook events, read from standard input. It always exits with 0."""
    from hardwon.integrations import claude_code

    print(claude_code.respond(sys.stdin.buffer.read(), partial(open_store, ctx), complain), end="")


@commands.command()
def hook_settings(
    ctx: typer.Context,
    check: Check = False,
    edit_hints: Annotated[
        bool, typer.Option("--edit-hints", help="Hint at failed edits too. Needs a Claude Code that has PostToolBatch.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Print the hooks to paste into Claude Code's settings.json, for the store that --db names."""
    from hardwon.integrations import claude_code

    target: Target = ctx.obj
    db = _without_password(target.db) if "://" in target.db else str(Path(target.db).expanduser().absolute())
    print_json(claude_code.settings(db, target.tenant, check=check, edit_hints=edit_hints))


def _without_password(location: str) -> str:
    """Settings files get committed, and command lines can be read by the machine's other users."""
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        raise InvalidInput("--db is not a URL of the form postgresql://user@host:5432/database.") from None
    bare = url._replace(password=None).difference_update_query(["password"])
    if bare != url:
        complain("The password is left out. Put it in ~/.pgpass, or in PGPASSWORD where Claude Code runs.")
    return bare.render_as_string()
