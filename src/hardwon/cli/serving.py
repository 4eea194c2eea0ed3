"""`hardwon serve`, `worker` and `tokens`."""

from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

from hardwon.cli.common import AsJson, complain, open_store, print_json, print_table, say
from hardwon.errors import InvalidInput, needs_extra

commands = typer.Typer()
token_commands = typer.Typer(no_args_is_help=True, help="Make and revoke the server's tokens, for --tenant.")
commands.add_typer(token_commands, name="tokens")


class RoleName(StrEnum):
    read = "read"
    write = "write"
    admin = "admin"


@commands.command()
def serve(
    ctx: typer.Context,
    host: Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(help="0 picks a free one.", show_default="8765")] = None,
    processes: Annotated[
        int | None, typer.Option(help="How many answer requests. 0 is one for each core.", show_default="1")
    ] = None,
    worker: Annotated[
        bool | None, typer.Option("--worker/--no-worker", help="Learn, sweep and settle here too.", show_default="on")
    ] = None,
    runtime: Annotated[
        list[str] | None, typer.Option(metavar="NAME=URL", help="An executor or verifier. May be repeated.")
    ] = None,
) -> None:
    """Serve the HTTP API, OTLP, MCP and the dashboard, for every tenant."""
    with needs_extra("server"):
        from hardwon.server import running
        from hardwon.server.settings import load_server_settings

    if not all("=" in pair for pair in runtime or ()):
        raise InvalidInput("Write a runtime as NAME=URL, such as solver=http://127.0.0.1:8787.")
    runtimes = dict(pair.split("=", 1) for pair in runtime) if runtime else None
    settings = load_server_settings(host=host, port=port, processes=processes, worker=worker, runtimes=runtimes)
    with open_store(ctx, create=True, background=False) as store:
        running.serve(store, settings, partial(type(store), ctx.obj.db, tenant=store.tenant, background=False))


@commands.command("worker")
def work(
    ctx: typer.Context,
    once: Annotated[bool, typer.Option("--once", help="Stop when nothing is left to do.")] = False,
) -> None:
    """Learn submitted runs, sweep and settle, for every tenant. Any number may share a database."""
    with needs_extra("server"):
        from hardwon.server import running
        from hardwon.server.settings import load_server_settings

    settings = load_server_settings()
    with open_store(ctx, background=False) as store:
        if not running.work(store, settings, once=once):
            raise typer.Exit(1)


@token_commands.command()
def create(
    ctx: typer.Context,
    role: Annotated[RoleName, typer.Option(help="Agents need write.")] = RoleName.write,
    name: Annotated[str, typer.Option(help="A reminder of who holds it.")] = "",
    as_json: AsJson = False,
) -> None:
    """Make a token. Its secret is printed once, alone on standard output."""
    from hardwon.server.tokens import create_token
    from hardwon.store import context_of

    with open_store(ctx, create=True, background=False) as store:
        token, secret = create_token(store, role.value, name)
        where = context_of(store).db.name
    if as_json:
        print_json({"token": token, "secret": secret})
        return
    complain(f"Made {token.role} token {token.id} for tenant {token.tenant} in {where}. Its secret is shown only once.")
    say(secret)


@token_commands.command("list")
def list_(ctx: typer.Context, as_json: AsJson = False) -> None:
    """List the tenant's tokens, without their secrets."""
    from hardwon.server.tokens import list_tokens

    with open_store(ctx, background=False) as store:
        found = list_tokens(store)
    if as_json:
        print_json(found)
        return
    rows = ([t.id, t.role, f"{t.created_at:%Y-%m-%d}", "revoked" if t.revoked_at else "active", t.name] for t in found)
    print_table(
        ["id", "role", "created", "status", "name"], rows, empty="No tokens. `hardwon tokens create` makes one."
    )


@token_commands.command()
def revoke(
    ctx: typer.Context, id: Annotated[str, typer.Argument(help="From `hardwon tokens list`.")], as_json: AsJson = False
) -> None:
    """Revoke a token, at once and on every server."""
    from hardwon.server.tokens import revoke_token

    with open_store(ctx, background=False) as store:
        token = revoke_token(store, id)
    print_json(token) if as_json else say(f"Revoked token {token.id}.")
