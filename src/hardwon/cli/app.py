"""Assembles the commands. Their modules import the store only when a command runs, to keep `--help` quick."""

import logging
import sys
from typing import Annotated

import typer

import hardwon
from hardwon.cli import agents, cards, decisions, fleet, learning, proof, serving, traces, upkeep
from hardwon.cli.common import Target, complain

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        print(hardwon.__version__)
        raise typer.Exit


@app.callback()
def choose_store(
    ctx: typer.Context,
    db: Annotated[str, typer.Option(envvar="HARDWON_DB", help="A file's path or a postgresql:// URL.")] = "hardwon.db",
    tenant: Annotated[str, typer.Option(envvar="HARDWON_TENANT", help="Whose knowledge to work on.")] = "default",
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Learn from agents' runs, and reuse what was verified."""
    ctx.obj = Target(db, tenant)


_PANELS = {
    "Learning": (learning, cards, traces, proof),
    "Agents": (agents,),
    "Decisions": (decisions,),
    "Server and fleet": (serving, fleet),
    "Upkeep": (upkeep,),
}
for panel, modules in _PANELS.items():
    for module in modules:
        for entry in (*module.commands.registered_commands, *module.commands.registered_groups):
            entry.rich_help_panel = panel
        app.add_typer(module.commands)


def main() -> None:
    logging.basicConfig(format="%(levelname)s: %(message)s")
    try:
        app(prog_name="hardwon")
    except (hardwon.HardwonError, OSError) as error:
        complain(f"Error: {error}")
        sys.exit(1)
