"""Brings a card into line with its facts: evidence, people's edits, marks and outcomes.

Whatever adds or removes a fact, be it learning, sync or erasure, calls `refresh` afterwards.
"""

from dataclasses import replace
from typing import Any

from hardwon.cards import evidence, repository, standing
from hardwon.cards.advice import advise, insights
from hardwon.cards.lessons import LEARNER_VERSION, Advice, LessonKey
from hardwon.cards.model import CardRow, Change
from hardwon.context import Context
from hardwon.db.session import Transaction
from hardwon.ids import digest

SPACE = "cards"
LENT = "lent:"
"""Starts the signature of a general lesson that is made of what single scopes showed."""


def refresh(context: Context, tx: Transaction, key: LessonKey, *, new_runs: int | None = None) -> Change | None:
    """None when the facts amount to no card, and there was none.

    A caller that has only added evidence says how many `new_runs`, which spares counting all of it again.
    """
    if target := insights.reworded_by(key):  # it has no card of its own, and adds no support to the other
        key, new_runs = target, 0
    old = repository.get(tx, key.card_id(tx.tenant))
    change, row = _refresh(context, tx, key, old, new_runs)
    # Those that name the retired call take on its successor, and those that have done so may have to give it up.
    retiring = [known for known in (old, row) if known and known["retires"]]
    retired = {known["retires"] for known in retiring}
    for call in sorted(retired | {known["facts"]["fix"]["call"] for known in retiring}):
        for dependant in repository.mentioning(tx, key.scope, call):
            if dependant["facts"].get("call") not in retired or dependant["family"] == "lookup":
                _refresh(context, tx, LessonKey.of(dependant), dependant, 0)
    return change


def add_revision(context: Context, tx: Transaction, key: LessonKey, advice: Advice) -> CardRow:
    card = key.card_id(tx.tenant)
    parent = repository.latest_revision(tx, card)
    parent_id, version = (parent["id"], parent["version"] + 1) if parent else ("", 1)
    content = {name: getattr(advice, name) for name in ("author", "kind", "outcome", "text", "stance")}
    revision = {"id": digest(card, parent_id, content), "card": card, "parent": parent_id, "version": version}
    revision |= {**vars(key), **content, "node": context.db.node, "at": tx.now}
    repository.add_revision(tx, revision)
    tx.record("CARD_REVISED", card, revision=revision["id"], version=version, author=advice.author)
    return revision


def _refresh(
    context: Context, tx: Transaction, key: LessonKey, old: CardRow | None, new_runs: int | None
) -> tuple[Change | None, CardRow | None]:
    card = key.card_id(tx.tenant)
    advice = _learned_advice(context, tx, key, card)
    if head := repository.latest_edit(tx, card):
        advice = _as_edited(advice, head)
    if advice is None:
        return (_remove(context, tx, card) if old else None), None
    reworded = old is None or any(old[name] != getattr(advice, name) for name in ("text", "outcome", "author"))
    if head is None and reworded:
        head = add_revision(context, tx, key, advice)
    row = {**(old or _blank(tx, key, card)), **vars(advice), "learner_version": LEARNER_VERSION}
    if head and head["id"] != row["revision"]:
        row |= {"revision": head["id"], "version": head["version"], "updated_at": head["at"], "embedder": ""}
    _count(tx, row, old, new_runs)
    standing.save(context, tx, row)
    updated = old is not None and old["revision"] != row["revision"]
    return Change("created" if old is None else "updated" if updated else "unchanged", card), row


def _learned_advice(context: Context, tx: Transaction, key: LessonKey, card: str) -> Advice | None:
    if key.family == "note":
        return None
    if key.signature.startswith(LENT) and not evidence.has_lenders(tx, card, context.settings.generalise_after_scopes):
        return None
    advice = advise(key.family, evidence.sightings(tx, card, key.family), repository.retirements(tx, key.scope))
    if advice is None or key.family == "insight":
        return advice
    return insights.reworded(advice, evidence.sightings(tx, insights.rewording_of(key).card_id(tx.tenant)))


def _as_edited(learned: Advice | None, edit: CardRow) -> Advice:
    """A person's words outrank the learner's. What the learner knows of the error still serves to find the card."""
    words = {name: edit[name] for name in ("kind", "outcome", "text", "stance", "author")}
    if learned is None:
        return Advice(**words)
    same = learned.stance == edit["stance"]
    facts = {name: fact for name, fact in learned.facts.items() if same or name != "fix"}
    return replace(learned, **words, facts=facts, tally=learned.tally * same, retires=learned.retires * same)


def _blank(tx: Transaction, key: LessonKey, card: str) -> dict[str, Any]:
    return {"id": card, **vars(key), "revision": "", "created_at": tx.now}


def _count(tx: Transaction, row: dict[str, Any], old: CardRow | None, new_runs: int | None) -> None:
    if old is None or new_runs is None or old["stance"] != row["stance"]:
        row["support"], seen_at = evidence.support(tx, row["id"])
        row["successes"], row["failures"], helped_at = evidence.score(tx, row["id"], row["stance"])
        row["confirmed_at"] = max(filter(None, (seen_at, helped_at, row["updated_at"])))
    elif new_runs or old["revision"] != row["revision"]:
        row["support"] += new_runs
        row["confirmed_at"] = max(row["confirmed_at"], tx.now)


def _remove(context: Context, tx: Transaction, card: str) -> Change:
    """Its revisions stay, so that its versions go on counting if the evidence returns."""
    repository.delete(tx, card)
    context.search.remove(tx, SPACE, [card])
    tx.record("CARD_REMOVED", card)
    return Change("removed", card)
