"""Which cards deserve a place in a task's prompt, and in what order.

A score is a tier plus a merit below 1, so no merit lifts a card out of its tier.
"""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from math import log1p
from typing import TYPE_CHECKING

from hardwon import lazy
from hardwon.cards.model import CardRow
from hardwon.cards.scoring import confidence
from hardwon.context import Context
from hardwon.recall.model import Contender

if TYPE_CHECKING:
    from hardwon.recall import learned as _learned
else:
    _learned = lazy.Module("hardwon.recall.learned")

DEDICATED_SLOTS = 8
_IN_SCOPE_RELEVANCE = 0.4
_AMPLE_SUPPORT = 50


class Tier(IntEnum):
    FLAGGED = 0
    REPEATS_ANOTHER = 1
    FIRST_SIGHTING = 2
    ESTABLISHED = 3
    DEDICATED = 4
    INSTRUCTED = 5
    PINNED = 6


_REASONS = {
    Tier.FLAGGED: "flagged for review, so it comes last",
    Tier.REPEATS_ANOTHER: "says much the same as a better card, so it only fills spare room",
    Tier.FIRST_SIGHTING: "seen once, so it only fills spare room",
    Tier.ESTABLISHED: "competes on relevance",
    Tier.DEDICATED: "has a slot kept for the task's scopes",
    Tier.INSTRUCTED: "the operator's standing instruction",
    Tier.PINNED: "pinned",
}


def merit(row: CardRow, similarity: float, *, in_scope: bool) -> float:
    """Relevance, weighted by confidence and support. Being of the task's scope is itself some relevance."""
    floor = _IN_SCOPE_RELEVANCE if in_scope else 0.0
    relevance = floor + (1 - floor) * (0.0 if similarity < 0 else 1.0 if similarity > 1 else similarity)
    return relevance * _weight(row["successes"], row["failures"], row["support"], row["author"])


@lru_cache(1024)
def _weight(successes: int, failures: int, support: int, author: str) -> float:
    trust = 0.4 + 0.6 * confidence(successes, failures)
    support = max(support, 3 * (author == "person"))  # a person's word counts as a few runs
    return trust * (0.6 + 0.4 * min(log1p(support) / log1p(_AMPLE_SUPPORT), 1.0))


def rank(
    context: Context,
    found: Iterable[tuple[CardRow, float]],
    scopes: Sequence[str],
    *,
    min_similarity: float,
    crowded: bool,
    task: str | None,
) -> list[Contender]:
    """`crowded` says that the task's scopes hold more cards than a prompt can. With no `task`, rare lessons stay."""
    candidates = [
        _candidate(row, similarity, row["scope"] in scopes)
        for row, similarity in found
        if similarity >= min_similarity or (row["scope"] in scopes and _holds_for_any_task(row, crowded))
    ]
    ordered = _distinct(sorted(candidates, key=_best_first), scopes)
    if any(candidate.row["facts"] for candidate in ordered):
        earning = _learned.earning_a_place(context, ordered, min_similarity, task)
        ordered = sorted(_without_repeats(earning), key=_best_first)
    return sorted(_with_dedicated_slots(ordered, scopes), key=_best_first)


def one_of_each_text(contenders: Iterable[Contender]) -> list[Contender]:
    """The best first."""
    best: dict[str, Contender] = {}
    for contender in sorted(contenders, key=_best_first):
        best.setdefault(contender.row["text"], contender)
    return list(best.values())


def _best_first(candidate: Contender) -> tuple[float, str]:
    return -candidate.score, candidate.row["id"]


def _holds_for_any_task(row: CardRow, crowded: bool) -> bool:
    """A scope's errors can strike whatever the task says. A note among thousands has to be about the task."""
    return bool(row["pinned"] or not crowded or (row["family"] != "note" and _learned.holds_for_any_task(row)))


def _candidate(row: CardRow, similarity: float, in_scope: bool) -> Contender:
    if row["status"] == "flagged":
        tier = Tier.FLAGGED
    elif row["pinned"]:
        tier = Tier.PINNED
    elif row["kind"] == "instruction" and in_scope:
        tier = Tier.INSTRUCTED
    else:
        tier = Tier.ESTABLISHED if row["support"] >= 2 or row["author"] == "person" else Tier.FIRST_SIGHTING
    return Contender(row, tier + merit(row, similarity, in_scope=in_scope), similarity, _REASONS[tier])


def _moved(candidate: Contender, tier: Tier) -> Contender:
    return Contender(candidate.row, tier + candidate.score % 1, candidate.similarity, _REASONS[tier])


def _distinct(ordered: Sequence[Contender], scopes: Sequence[str]) -> list[Contender]:
    """One card for each lesson. What the task's own scope says of an error overrules what holds elsewhere."""
    seen: set[object] = set()
    repeats: set[str] = set()
    for candidate in sorted(ordered, key=lambda c: c.row["scope"] not in scopes):
        identities = _identities(candidate.row)
        if not seen.isdisjoint(identities):
            repeats.add(candidate.row["id"])
        seen.update(identities)
    return [candidate for candidate in ordered if candidate.row["id"] not in repeats]


def _identities(row: CardRow) -> list[object]:
    """An error is known by its signature and by what it quotes, since its general card has a signature of its own."""
    facts = row["facts"]
    if row["family"] != "error" or not facts:
        return [row["text"]]
    return [(row["family"], row["signature"]), tuple(map(facts.get, ("tool", "call", "quotation")))]


def _without_repeats(ordered: Sequence[Contender]) -> Iterator[Contender]:
    warnings: set[str] = set()
    for contender in ordered:
        row = contender.row
        said = _learned.warning(row) if row["author"] == "learner" and not row["pinned"] else ""
        yield _demoted(contender) if said and said in warnings else contender
        warnings.add(said)


def _demoted(candidate: Contender) -> Contender:
    return _moved(candidate, Tier.REPEATS_ANOTHER) if candidate.score >= Tier.FIRST_SIGHTING else candidate


def _with_dedicated_slots(ordered: Sequence[Contender], scopes: Sequence[str]) -> Iterator[Contender]:
    """The scopes share the slots, and each has at least one, even for a first sighting."""
    present = {candidate.row["scope"] for candidate in ordered} & set(scopes)
    slots = dict.fromkeys(present, max(DEDICATED_SLOTS // max(len(present), 1), 1))
    served: set[str] = set()
    for candidate in ordered:
        if slots.get(scope := candidate.row["scope"]):
            tier = int(candidate.score)
            if tier == Tier.ESTABLISHED or (tier == Tier.FIRST_SIGHTING and scope not in served):
                slots[scope] -= 1
                candidate = _moved(candidate, Tier.DEDICATED)
            served.add(scope)
        yield candidate
