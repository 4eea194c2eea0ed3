"""`hardwon report`: do the cards help?"""

from datetime import UTC, datetime, timedelta
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated

import typer

from hardwon.cli.common import AsJson, open_store, print_json, print_table, say

if TYPE_CHECKING:
    from hardwon.holdout.comparison import Comparison
    from hardwon.holdout.report import CardEffect

commands = typer.Typer()


def _moment(text: str) -> datetime:
    try:
        if text.endswith("d"):
            return datetime.now(UTC) - timedelta(days=float(text[:-1]))
        moment = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        raise typer.BadParameter("write a date (2026-03-01), a time (2026-03-01T09:00Z) or days ago (30d).") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@commands.command()
def report(
    ctx: typer.Context,
    scope: Annotated[str | None, typer.Option("--scope", "-s", help="Only tasks that were given this scope.")] = None,
    since: Annotated[
        datetime | None,
        typer.Option(parser=_moment, metavar="WHEN", help="Only tasks from then on: 2026-03-01 (UTC), or 30d."),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most cards to list. --json lists them all.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Compare tasks that were shown cards with those in the holdout, overall and for each card."""
    with open_store(ctx, background=False) as store:
        found = store.report(scope=scope, since=since)
    if as_json:
        print_json(found)
        return
    say(found.summary)
    if found.overall.shown.tasks + found.overall.holdout.tasks:
        say()
        _print_overall(found.overall)
        say()
        _print_cards(found.cards, limit)
    for note in found.notes:
        say(f"\n{note}")


def _print_overall(overall: "Comparison") -> None:
    from hardwon.holdout import wording

    rows = []
    for measure, title in wording.MEASURES.items():
        one = getattr(overall, measure)
        shown = f"{wording.level(one.shown, measure)} (n={one.shown_tasks:,})"
        holdout = f"{wording.level(one.holdout, measure)} (n={one.holdout_tasks:,})"
        rows.append(
            [title, shown, holdout, wording.difference(one, measure), wording.interval(one, measure), one.finding]
        )
    print_table(["", "shown", "holdout", "difference", "95% interval", "finding"], rows, empty="")


def _print_cards(effects: "list[CardEffect]", limit: int) -> None:
    from hardwon.holdout import wording

    measured = [effect for effect in effects if effect.comparison.is_measured]
    for effect in measured[:limit]:
        card, both = effect.card, effect.comparison
        say(f"{card.id}  {card.scope}  {shorten(card.text, 70, placeholder=' ...')}")
        say(f"  {both.shown.tasks:,} tasks shown it, {both.holdout.tasks:,} held out. {effect.remark}".rstrip())
        for measure, title in wording.MEASURES.items():
            one = getattr(both, measure)
            levels = f"{wording.level(one.shown, measure)} against {wording.level(one.holdout, measure)}"
            change = f"{wording.difference(one, measure)} ({wording.interval(one, measure)})"
            say(f"  {title:<22}" + (f"{levels:<22}{change:<32}" if one.difference is not None else "") + one.finding)
        say()
    if len(measured) > limit:
        say(f"Cards beyond --limit: {len(measured) - limit:,}.")
    say(f"Cards with too little data for an interval: {len(effects) - len(measured):,} of {len(effects):,}.")
