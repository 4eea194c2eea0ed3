"""Commands that keep a store in order."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any, Literal

import typer

from hardwon.cli.common import AsJson, open_store, print_json, print_table, say
from hardwon.cli.learning import summarise
from hardwon.cli.reading import counted

commands = typer.Typer()


@commands.command()
def status(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Show what the store holds, and what is waiting."""
    with open_store(ctx, background=False) as store:
        found = store.status()
    if as_json:
        return print_json(found)
    for name, value in asdict(found).items():
        if value is not None and name != "relearn_due":
            say(f"{name.replace('_', ' '):<24}{_in_words(value)}")
    if found.relearn_due:
        say("Run `hardwon relearn`: an earlier release made these cards, and this one judges runs more strictly.")
    return say("Run `hardwon reindex`: until then those cards rank by words.") if found.cards_to_reindex else None


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(
            f"{name.replace('_', ' ')} {_in_words(part)}" for name, part in value.items() if part not in (None, "")
        )
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M} UTC"
    return f"{value:,.0f}" if isinstance(value, float) else str(value)


@commands.command()
def mode(
    ctx: typer.Context,
    name: Annotated[Literal["serve", "shadow", "approve"] | None, typer.Argument(metavar="[MODE]")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the mode that the store keeps for all of its tenants, or keep serve, shadow or approve."""
    from hardwon.upkeep.mode import keep, kept

    with open_store(ctx, background=False) as store:
        if name:
            keep(store._context.db, name)
        found = kept(store._context.db)
    if as_json:
        return print_json({"mode": found})
    if not found:
        return say("The store keeps no mode. A process without the setting serves its cards.")
    say(f"The store keeps {found} mode. A process that opens it works so, unless it is given a mode of its own.")
    return say("Restart the processes that have it open.") if name else None


@commands.command()
def sweep(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Archive misleading and stale cards, and drop what is past its retention."""
    with open_store(ctx, background=False) as store:
        report = store.sweep()
    if as_json:
        return print_json(report)
    rows = ((card.id, f"{card.text}\n({card.reason})") for card in report.archived)
    print_table(["archived", "card"], rows, empty="No card was archived.")
    return say(
        f"Dropped {counted(report.traces_dropped, 'old run')} and {counted(report.recalls_dropped, 'old recall')}."
    )


@commands.command()
def reindex(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Embed whatever has no vector of the present embedder."""
    with open_store(ctx, background=False) as store:
        count = store.reindex()
    print_json({"embedded": count}) if as_json else say(f"Embedded {counted(count, 'text')}.")


@commands.command()
def relearn(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Rebuild the cards from the kept runs. Edits and scores stay."""
    with open_store(ctx) as store:
        report = store.relearn()
    print_json(report) if as_json else summarise(report)


@commands.command()
def migrate(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Create the store, or bring it to this version's format."""
    from hardwon.db.database import Database
    from hardwon.db.schema import LATEST

    database = Database(ctx.obj.db)
    database.close()
    before = LATEST if database.migrated_from is None else database.migrated_from
    if as_json:
        return print_json({"from": before or None, "to": LATEST})
    did = "was already at" if before == LATEST else f"went from {before} to" if before else "was created at"
    return say(f"{database.name} {did} format {LATEST}.")


@commands.command()
def download_model(as_json: AsJson = False) -> None:
    """Fetch the embedding model (24 MB) ahead of time. Nothing needs the network afterwards."""
    from hardwon.search.embedder import download

    folder = download()
    print_json({"path": folder}) if as_json else say(f"The model is in {folder}")
