"""Which cards deserve a place in a task's prompt, and in what order.

A score is a tier plus a merit below 1, so no merit lifts a card out of its tier.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from math import log1p

from hardwon.calls.signature import wording
from hardwon.cards.model import CardRow
from hardwon.cards.scoring import confidence
from hardwon.privacy.lexicon import words
from hardwon.recall.model import Candidate

DEDICATED_SLOTS = 8
_IN_SCOPE_RELEVANCE = 0.4
_AMPLE_SUPPORT = 50


class Tier(IntEnum):
    FLAGGED = 0
    REPEATS_ANOTHER = 1
    FIRST_SIGHTING = 2
    ESTABLISHED = 3
    DEDICATED = 4
    PINNED = 5


_REASONS = {
    Tier.FLAGGED: "flagged for review, so it comes last",
    Tier.REPEATS_ANOTHER: "says much the same as a better card, so it only fills spare room",
    Tier.FIRST_SIGHTING: "seen once, so it only fills spare room",
    Tier.ESTABLISHED: "competes on relevance",
    Tier.DEDICATED: "has a slot kept for the task's scopes",
    Tier.PINNED: "pinned",
}


def merit(row: CardRow, similarity: float, *, in_scope: bool) -> float:
    """Relevance, weighted by confidence and support. Being of the task's scope is itself some relevance."""
    floor = _IN_SCOPE_RELEVANCE if in_scope else 0.0
    relevance = floor + (1 - floor) * min(max(similarity, 0.0), 1.0)
    trust = 0.4 + 0.6 * confidence(row["successes"], row["failures"])
    # A person's word counts as a few runs.
    support = max(row["support"], 3 * (row["author"] == "person"))
    return relevance * trust * (0.6 + 0.4 * min(log1p(support) / log1p(_AMPLE_SUPPORT), 1.0))


def rank(
    found: Iterable[tuple[CardRow, float]], scopes: Sequence[str], *, min_similarity: float, crowded: bool
) -> list[Candidate]:
    """`crowded` says that the task's scopes hold more cards than a prompt can."""
    candidates = [
        _candidate(row, similarity, row["scope"] in scopes)
        for row, similarity in found
        if similarity >= min_similarity or (row["scope"] in scopes and _holds_for_any_task(row, crowded))
    ]
    ordered = sorted(_distinct(candidates, scopes), key=_best_first)
    return sorted(_with_dedicated_slots(_without_repeats(ordered), scopes), key=_best_first)


def _best_first(candidate: Candidate) -> tuple[float, str]:
    return -candidate.score, candidate.row["id"]


def _holds_for_any_task(row: CardRow, crowded: bool) -> bool:
    """A scope's errors can strike whatever the task says. A note among thousands has to be about the task."""
    return bool(row["pinned"] or not crowded or row["family"] in ("error", "lookup"))


def _candidate(row: CardRow, similarity: float, in_scope: bool) -> Candidate:
    if row["status"] == "flagged":
        tier = Tier.FLAGGED
    elif row["pinned"]:
        tier = Tier.PINNED
    else:
        tier = Tier.ESTABLISHED if row["support"] >= 2 or row["author"] == "person" else Tier.FIRST_SIGHTING
    return Candidate(row, tier + merit(row, similarity, in_scope=in_scope), similarity, _REASONS[tier])


def _moved(candidate: Candidate, tier: Tier) -> Candidate:
    return replace(candidate, score=tier + candidate.score % 1, why=_REASONS[tier])


def _distinct(candidates: Iterable[Candidate], scopes: Sequence[str]) -> Iterator[Candidate]:
    """One card for each lesson. What the task's own scope says of an error overrules what holds elsewhere."""
    seen: set[object] = set()
    for candidate in sorted(candidates, key=lambda c: (c.row["scope"] not in scopes, *_best_first(c))):
        identities = _identities(candidate.row)
        if seen.isdisjoint(identities):
            yield candidate
        seen.update(identities)


def _identities(row: CardRow) -> list[object]:
    """An error is known by its signature and by what it quotes, since its general card has a signature of its own."""
    facts = row["facts"]
    if row["family"] != "error" or not facts:
        return [row["text"]]
    return [(row["family"], row["signature"]), (facts["tool"], facts["call"], facts["quotation"])]


def _without_repeats(ordered: Sequence[Candidate]) -> Iterator[Candidate]:
    learned = [c.row for c in ordered if c.row["author"] == "learner"]
    has_lookups = any(row["family"] == "lookup" for row in learned)
    procedures = [c for c in ordered if c.row["family"] == "procedure"]
    nearest = max(procedures, key=lambda c: (c.row["status"] != "flagged", c.similarity or 0), default=None)
    warnings: set[str] = set()
    for candidate in ordered:
        row = candidate.row
        if row["pinned"] or row["author"] != "learner":
            yield candidate
        elif row["family"] == "procedure":
            if candidate is nearest:  # a task is of one kind
                yield candidate
        elif row["family"] == "lookup":
            if not _is_told_elsewhere(row, learned):
                yield candidate
        elif not _is_a_slip(row, has_lookups):
            said = wording(row["facts"]["quotation"])
            yield _demoted(candidate) if said in warnings else candidate
            warnings.add(said)


def _is_told_elsewhere(lookup: CardRow, others: Sequence[CardRow]) -> bool:
    """A listing of the program that a fix names, or a dump of the columns that each table's own card has."""
    facts, names = lookup["facts"], set(lookup["facts"]["names"])
    if facts["survey"] == "ls":
        return any(names <= set(words(row["facts"].get("fix", {}).get("call", ""))) for row in others)
    if facts["about"]:
        return False
    described = [row["facts"] for row in others if row["family"] == "lookup" and row["facts"]["about"]]
    columns = names - {table for table_facts in described for table in table_facts["about"]}
    return bool(columns) and columns <= {column for table_facts in described for column in table_facts["names"]}


def _is_a_slip(row: CardRow, has_lookups: bool) -> bool:
    """One query's own mistake. Once the prompt lists the real tables and columns, so is each wrong guess at one."""
    facts = row["facts"]
    if facts["language"] != "sql" or not has_lookups:
        return False
    fix = facts.get("fix")
    is_guess = facts["names"] and (fix is None or fix["kind"] == "rename")
    return bool(is_guess or (fix is None and row["support"] < 2))


def _demoted(candidate: Candidate) -> Candidate:
    return _moved(candidate, Tier.REPEATS_ANOTHER) if candidate.score >= Tier.FIRST_SIGHTING else candidate


def _with_dedicated_slots(ordered: Iterable[Candidate], scopes: Sequence[str]) -> Iterator[Candidate]:
    """The scopes share the slots, and each has at least one, even for a first sighting."""
    candidates = sorted(ordered, key=_best_first)
    present = {candidate.row["scope"] for candidate in candidates} & set(scopes)
    slots = dict.fromkeys(present, max(DEDICATED_SLOTS // max(len(present), 1), 1))
    served: set[str] = set()
    for candidate in candidates:
        scope, tier = candidate.row["scope"], int(candidate.score)
        deserves = tier == Tier.ESTABLISHED or (tier == Tier.FIRST_SIGHTING and scope not in served)
        served.add(scope)
        if deserves and slots.get(scope):
            slots[scope] -= 1
            yield _moved(candidate, Tier.DEDICATED)
        else:
            yield candidate
