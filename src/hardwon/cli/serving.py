"""Commands that run the server."""

import typer

from hardwon.cli.common import open_store

commands = typer.Typer()


@commands.command()
def serve(ctx: typer.Context, host: str = "127.0.0.1", port: int = 8765) -> None:
    """Serve the store over HTTP."""
    import uvicorn

    from hardwon.server.app import create_app

    with open_store(ctx, create=True) as store:
        uvicorn.run(create_app(store), host=host, port=port)
