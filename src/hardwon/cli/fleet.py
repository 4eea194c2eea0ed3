"""`hardwon sync`, `nodes`, `erase`, `retract`, `backup` and `restore`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

import hardwon
from hardwon.cli.common import AsJson, complain, open_store, print_json, print_table, printable, say

if TYPE_CHECKING:
    from hardwon.erasure.removal import RemovalReport
    from hardwon.fleet.backup import CopyReport

commands = typer.Typer()

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Run = Annotated[str | None, typer.Option(help="A run's id.")]


@commands.command()
def sync(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Exchange lessons, outcomes and decisions with central, at HARDWON_CENTRAL_URL with HARDWON_CENTRAL_TOKEN."""
    from hardwon.tuning import load_settings

    with open_store(ctx, create=bool(load_settings({}).central_url), sync_every_seconds=None) as store:
        report = store.sync()
    if as_json:
        print_json(report)
        return
    if report.restarted:
        say("Central was restored, replaced or erased, so everything was compared again.")
    say(f"Facts pushed: {report.pushed}; pulled: {report.pulled}; skipped: {len(report.skipped)}.")


@commands.command()
def nodes(ctx: typer.Context, as_json: AsJson = False) -> None:
    """List the nodes that have taught this store, or sync with it."""
    from hardwon.fleet.nodes import known_nodes
    from hardwon.store import context_of

    with open_store(ctx, sync_every_seconds=None) as store:
        found = known_nodes(context_of(store))
    if as_json:
        print_json(found)
        return
    pushes = (f"{node.pushed_at:%Y-%m-%d %H:%M:%S} UTC" if node.pushed_at else "" for node in found)
    rows = (
        (node.id, node.runs, "(this store)" if node.is_this_store else at, node.version or "")
        for node, at in zip(found, pushes, strict=True)
    )
    print_table(("node", "runs", "last push", "version"), rows, empty="")


@commands.command()
def erase(
    ctx: typer.Context,
    run: Run = None,
    subject: Annotated[str | None, typer.Option(help="Whose runs and decisions, as given when they were made.")] = None,
    task: Annotated[str | None, typer.Option(help="The id of a task in decision memory.")] = None,
    tenant: Annotated[str | None, typer.Option(help="All that this tenant has.")] = None,
    node: Annotated[str | None, typer.Option(help="Only what came from this node.")] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Destroy a run, a subject, a task or a tenant, here and in every store that syncs with this one."""
    named = _named(run=run, subject=subject, task=task, tenant=tenant)
    if len(named) != 1:
        raise hardwon.InvalidInput("Name exactly one of --run, --subject, --task and --tenant.")
    with open_store(ctx) as opened:
        store = opened.for_tenant(tenant) if tenant else opened
        _confirm(f"Erase {named[0]}" + ("" if tenant else f" of tenant {store.tenant!r}"), yes)
        report = store.erase(run=run, subject=subject, task=task, tenant=tenant, node=node)
    print_json(report) if as_json else _say_removed(report, "Erased")
    if report.bytes_remain:
        raise typer.Exit(1)


@commands.command()
def retract(
    ctx: typer.Context,
    run: Run = None,
    node: Annotated[str | None, typer.Option(help="A node's id. With --run, only that node's run.")] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Undo all that a run or a node taught, here and in every store that syncs with this one. Traces are kept."""
    named = _named(run=run, node=node)
    if not named:
        raise hardwon.InvalidInput("Name what to retract, with --run or --node.")
    with open_store(ctx) as store:
        _confirm(f"Retract {' of '.join(named)}", yes)
        report = store.retract(run=run, node=node)
    print_json(report) if as_json else _say_removed(report, "Retracted")


@commands.command()
def backup(
    ctx: typer.Context,
    destination: Annotated[str, typer.Argument(help="A new file, or the postgresql:// URL of an empty database.")],
    as_json: AsJson = False,
) -> None:
    """Copy the whole store, with every tenant, as it is at one moment. It may be in use meanwhile."""
    from hardwon.fleet.backup import copy_store

    report = copy_store(ctx.obj.db, destination)
    print_json(report) if as_json else _say_copied(report)


@commands.command()
def restore(
    ctx: typer.Context,
    source: Annotated[str, typer.Argument(help="A backup or any other store: a file, or a postgresql:// URL.")],
    new_node: Annotated[
        bool, typer.Option("--new-node", help="For a copy that runs beside the original: a new id, and no traces.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Fill the store that --db names, which must be new or empty, from a backup."""
    from hardwon.fleet.backup import copy_store

    report = copy_store(source, ctx.obj.db, new_node=new_node)
    print_json(report) if as_json else _say_copied(report)


def _named(**given: str | None) -> list[str]:
    return [f"{name} {value!r}" for name, value in given.items() if value is not None]


def _confirm(action: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise hardwon.InvalidInput(f"{action}? That cannot be undone, and there is no terminal to ask on. Add --yes.")
    typer.confirm(printable(f"{action}? That cannot be undone."), abort=True, err=True)


def _say_removed(report: "RemovalReport", verb: str) -> None:
    counts = {name: getattr(report, name) for name in ("traces", "evidence", "outcomes", "recalls", "tasks")}
    if found := "; ".join(f"{name}: {count}" for name, count in counts.items() if count):
        say(f"{verb} {found}. Cards removed: {report.cards_removed}; changed: {report.cards_changed}.")
    elif report.cards_removed or report.cards_changed:
        say(f"{verb}. Cards removed: {report.cards_removed}; changed: {report.cards_changed}.")
    else:
        say("Nothing in this store matched. The order is kept for the stores that sync with it.")
    if report.cards_to_review:
        complain(f"These cards keep a person's words; check them: {', '.join(report.cards_to_review)}")


def _say_copied(report: "CopyReport") -> None:
    say(f"Copied {report.source} to {report.destination}, which is node {report.node}.")
    counts = "; ".join(f"{name}: {report.rows.get(name, 0)}" for name in ("cards", "traces", "decisions"))
    say(f"Tenants: {report.tenants}; {counts}; rows in all: {sum(report.rows.values())}.")
