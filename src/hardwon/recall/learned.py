"""What ranking asks of the kinds of lesson. They are slow to import, and a person's notes need none of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hardwon.calls.signature import wording
from hardwon.cards import evidence
from hardwon.cards.model import CardRow
from hardwon.context import Context
from hardwon.lessons.model import Offer, RecentRuns
from hardwon.lessons.registry import KINDS, facts_of
from hardwon.lessons.run import is_trusted
from hardwon.recall.model import Contender
from hardwon.scopes import is_transferable


def holds_for_any_task(row: CardRow) -> bool:
    return row["family"] in KINDS and KINDS[row["family"]].holds_for_any_task


def warning(row: CardRow) -> str:
    """The wording of the error that a card quotes."""
    return wording(row["facts"].get("quotation", ""))


def earning_a_place(
    context: Context, ordered: Sequence[Contender], min_similarity: float, task: str | None
) -> list[Contender]:
    """Each kind of lesson chooses among its own cards. What a person or a model wrote or pinned needs no such test."""
    learned = [c for c in ordered if c.row["author"] == "learner" and c.row["facts"]]
    timed = {c.row["scope"] for c in learned if "seen_at" in c.row["facts"] and not is_transferable(c.row["scope"])}
    recent: dict[str, RecentRuns] = {}
    if timed and task is not None:
        with context.read() as session:
            recent = {scope: evidence.recent_runs(session, scope) for scope in timed}
    offers: dict[str, list[Offer[Any]]] = {}
    for row, similarity in ((c.row, c.similarity or 0.0) for c in learned):
        offer = Offer(
            id=row["id"],
            facts=facts_of(row),
            support=row["support"],
            similarity=similarity,
            is_relevant=similarity >= min_similarity,
            is_trusted=is_trusted(row["scope"], context.settings.trusted_scopes),
            is_flagged=row["status"] == "flagged",
            recent=recent.get(row["scope"], RecentRuns()),
            task=task or "",
        )
        offers.setdefault(row["family"], []).append(offer)
    refused = {c.row["id"] for c in learned if not c.row["pinned"]}
    for family in [family for family in KINDS if family in offers]:
        others = [offer for other, theirs in offers.items() if other != family for offer in theirs]
        offers[family] = list(KINDS[family].choose(offers[family], others))
        refused -= {offer.id for offer in offers[family]}
    riders = {offer.id: offer.rider for chosen in offers.values() for offer in chosen if offer.rider}
    kept = (contender for contender in ordered if contender.row["id"] not in refused)
    return [replace(c, row={**c.row, "rider": riders[c.row["id"]]}) if c.row["id"] in riders else c for c in kept]
