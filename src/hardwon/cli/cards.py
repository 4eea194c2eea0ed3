"""`hardwon cards`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hardwon.cli.common import AsJson, open_store, print_json, print_table, say

if TYPE_CHECKING:
    from hardwon.cards.model import Card

cards = typer.Typer(help="List, read, write and curate cards.")
commands = typer.Typer()
commands.add_typer(cards, name="cards")

Scope = Annotated[str | None, typer.Option("--scope", "-s", help="Such as repo:sympy.")]
OutcomeName = Literal["success", "failure"]
ExpectedVersion = Annotated[int | None, typer.Option(help="Refuse if the card has moved on from this version.")]


@cards.callback(invoke_without_command=True)
def list_by_default(ctx: typer.Context, scope: Scope = None, as_json: AsJson = False) -> None:
    if ctx.invoked_subcommand is None:
        list_cards(ctx, scope=scope, as_json=as_json)


@cards.command("list")
def list_cards(
    ctx: typer.Context,
    scope: Scope = None,
    kind: Annotated[
        Literal["recovery", "pitfall", "lookup", "procedure", "insight", "note", "instruction", "site", "contrast"]
        | None,
        typer.Option(),
    ] = None,
    status: Annotated[Literal["active", "pending", "flagged", "archived"] | None, typer.Option()] = None,
    search: Annotated[str | None, typer.Option(help="Words that the text must hold.")] = None,
    archived: Annotated[bool, typer.Option("--archived", help="Include archived cards.")] = False,
    limit: Annotated[int | None, typer.Option(min=1)] = None,
    as_json: AsJson = False,
) -> None:
    """List cards by scope, the best supported first."""
    with open_store(ctx) as store:
        found = store.cards.list(
            scope=scope, kind=kind, status=status, search=search, include_archived=archived, limit=limit
        )
    if as_json:
        return print_json(found)
    rows = ((c.id, c.support, f"{c.confidence:.2f}", f"{c.scope}, {c.kind}{_standing(c)}\n{c.text}") for c in found)
    return print_table(["card", "runs", "conf.", "lesson"], rows, empty="No cards.")


@cards.command()
def show(ctx: typer.Context, id: str, as_json: AsJson = False) -> None:
    """Show a card, and the runs and steps that it came from."""
    with open_store(ctx) as store:
        card, evidence = store.cards.get(id), store.cards.evidence(id, limit=None if as_json else 20)
    if as_json:
        return print_json(vars(card) | {"evidence": evidence})
    _print_card(card, as_json=False)
    rows = ((f"{cited.started_at:%Y-%m-%d %H:%M}", ", ".join(map(str, cited.steps)), cited.run) for cited in evidence)
    return print_table(["started", "steps", "run"], rows, empty="No run has shown it.")


@cards.command()
def add(
    ctx: typer.Context,
    text: str,
    scope: Annotated[str, typer.Option("--scope", "-s", help="Such as repo:sympy, or general.")],
    outcome: Annotated[OutcomeName, typer.Option(help="Whether it tells what worked or what failed.")] = "success",
    as_json: AsJson = False,
) -> None:
    """Write a card."""
    with open_store(ctx, create=True) as store:
        _print_card(store.cards.add(text, scope=scope, outcome=outcome), as_json)


@cards.command()
def edit(
    ctx: typer.Context,
    id: str,
    text: str,
    outcome: OutcomeName | None = None,
    expected_version: ExpectedVersion = None,
    as_json: AsJson = False,
) -> None:
    """Reword a card. The learner then leaves its words alone."""
    with open_store(ctx) as store:
        _print_card(store.cards.edit(id, text, outcome=outcome, expected_version=expected_version), as_json)


@cards.command()
def history(ctx: typer.Context, id: str, as_json: AsJson = False) -> None:
    """List a card's versions."""
    with open_store(ctx) as store:
        versions = store.cards.history(id)
    rows = ((v.version, f"{v.at:%Y-%m-%d %H:%M}", v.author, v.text) for v in versions)
    print_json(versions) if as_json else print_table(["version", "at", "by", "text"], rows, empty="")


@cards.command()
def diff(
    ctx: typer.Context, id: str, old: int, new: Annotated[int | None, typer.Argument()] = None, as_json: AsJson = False
) -> None:
    """Compare two versions of a card; the second defaults to the current one."""
    with open_store(ctx) as store:
        difference = store.cards.diff(id, old, new)
    print_json({"diff": difference}) if as_json else say(difference)


@cards.command()
def restore(
    ctx: typer.Context, id: str, version: Annotated[int | None, typer.Argument()] = None, as_json: AsJson = False
) -> None:
    """Take a card out of the archive, or bring back one of its versions."""
    with open_store(ctx) as store:
        _print_card(store.cards.restore(id, version), as_json)


@cards.command()
def hand_back(ctx: typer.Context, id: str, as_json: AsJson = False) -> None:
    """Let the learner word an edited card again."""
    with open_store(ctx) as store:
        _print_card(store.cards.hand_back(id), as_json)


@cards.command()
def archive(ctx: typer.Context, id: str, reason: str = "", as_json: AsJson = False) -> None:
    """Stop serving a card."""
    with open_store(ctx) as store:
        _print_card(store.cards.archive(id, reason=reason), as_json)


@cards.command()
def pin(ctx: typer.Context, id: str, as_json: AsJson = False) -> None:
    """Put a card first in its scope's prompts, and out of the sweep's reach."""
    with open_store(ctx) as store:
        _print_card(store.cards.pin(id), as_json)


@cards.command()
def unpin(ctx: typer.Context, id: str, as_json: AsJson = False) -> None:
    """Let a pinned card rank and expire like any other."""
    with open_store(ctx) as store:
        _print_card(store.cards.unpin(id), as_json)


@cards.command()
def approve(ctx: typer.Context, id: str, expected_version: ExpectedVersion = None, as_json: AsJson = False) -> None:
    """Vouch for a card that is pending or flagged."""
    with open_store(ctx) as store:
        _print_card(store.cards.approve(id, expected_version=expected_version), as_json)


@cards.command()
def export(
    ctx: typer.Context,
    scope: Scope = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Write a section for an AGENTS.md.")] = False,
    skill: Annotated[bool, typer.Option("--skill", help="Write an Agent Skill, a SKILL.md.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="The most cards of each scope.")] = 20,
    out: Annotated[Path | None, typer.Option(help="The file to put the section in, or the skill's folder.")] = None,
    as_json: AsJson = False,
) -> None:
    """Export a scope's best cards, as JSON, Markdown or a skill. In a file, only hardwon's own section is replaced."""
    from hardwon.recall import handbook
    from hardwon.store import context_of

    if markdown + skill + as_json > 1 or (out and not (markdown or skill)):
        raise typer.BadParameter("Choose one of --markdown, --skill and --json. --out goes with the first two.")
    with open_store(ctx) as store:
        best = handbook.best_cards(context_of(store), scope, limit)
    if out and skill:
        out = handbook.write_skill(out, best)
    elif out:
        handbook.write_section(out, handbook.as_markdown(best))
    if out:
        say(f"Wrote {len(best)} of the best cards to {out}.")
    elif markdown or skill:
        say(handbook.as_skill(best, handbook.skill_name(scope)).rstrip() if skill else handbook.as_markdown(best))
    else:
        print_json(best)


def _standing(card: "Card") -> str:
    return ", pinned" * card.pinned + (f", {card.status}" if card.status != "active" else "")


def _print_card(card: "Card", as_json: bool) -> None:
    if as_json:
        return print_json(card)
    say(f"{card.id}  {card.scope}, {card.kind}, version {card.version}{_standing(card)}")
    say(card.text)
    scored = f"{card.successes} of {card.successes + card.failures} runs succeeded with it"
    return say(f"Support {card.support}; confidence {card.confidence:.2f} ({scored}). {card.reason}".strip())
