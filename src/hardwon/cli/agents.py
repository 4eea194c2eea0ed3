"""Commands that agents run: the MCP server, and Claude Code's hooks."""

from pathlib import Path

import typer

from hardwon.cli.common import Scopes, open_store

commands = typer.Typer()


@commands.command()
def mcp(ctx: typer.Context, scope: Scopes = None) -> None:
    """Serve MCP on standard input and output. Calls that name no scope get --scope, else this folder's repo: scope."""
    from hardwon.integrations.mcp import build_server
    from hardwon.scopes import parse_scopes
    from hardwon.traces.formats.coding import repo_scopes

    scopes = parse_scopes(scope or repo_scopes(str(Path.cwd())))
    with open_store(ctx, create=True) as store:
        build_server(lambda _, write: store, scopes=scopes).run()
