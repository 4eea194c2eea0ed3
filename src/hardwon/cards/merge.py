"""Brings a card into line with its facts: evidence, people's edits, marks and outcomes.

Whatever adds or removes a fact, be it learning, sync or erasure, calls `refresh` afterwards.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from hardwon.cards import advice as learned
from hardwon.cards import evidence, lineage, repository, standing
from hardwon.cards.indexing import SPACE
from hardwon.cards.lineage import Lineage
from hardwon.cards.model import CardRow, Change
from hardwon.context import Context
from hardwon.db.session import Transaction
from hardwon.ids import digest
from hardwon.lessons.insight import reworded_by
from hardwon.lessons.model import LEARNER_VERSION, Advice, LessonKey
from hardwon.lessons.registry import KINDS, stored_facts

HANDED_BACK = "handed_back"
"""The mark whose value names the last edit that no longer outranks the learner."""


def refresh(context: Context, tx: Transaction, key: LessonKey, *, new_runs: int | None = None) -> Change | None:
    """None when the facts amount to no card, and there was none.

    A caller that has only added evidence says how many `new_runs`, which spares counting all of it again.
    """
    if target := reworded_by(key):  # it has no card of its own, and adds no support to the other
        key, new_runs = target, 0
    if key.family in KINDS and not KINDS[key.family].makes_cards:
        _refresh_all(context, tx, learned.readers_of(tx, key))
        return None
    old = repository.get(tx, key.card_id(tx.tenant))
    change, row = _refresh(context, tx, key, old, new_runs)
    _spread_retirements(context, tx, old, row)
    if new_runs is None:  # its edits, marks or outcomes may have changed
        refresh_relatives(context, tx, key.card_id(tx.tenant))
    return change


def mark(context: Context, tx: Transaction, row: CardRow, name: str, value: str) -> CardRow:
    """Archives, pins or approves a card; an empty value takes that back."""
    marked = standing.mark(context, tx, row, name, value)
    _spread_retirements(context, tx, row, marked)
    refresh_relatives(context, tx, row["id"])
    return marked


def refresh_relatives(context: Context, tx: Transaction, card: str) -> None:
    """The cards that read this one's facts, and those that it has taken the place of."""
    relatives = [*lineage.heirs(tx, card), *lineage.of(tx, card).cards[1:]]
    for key in filter(None, (key_of(tx, relative) for relative in relatives)):
        _refresh(context, tx, key, repository.get(tx, key.card_id(tx.tenant)), None)


def key_of(tx: Transaction, card: str) -> LessonKey | None:
    """Also for a lesson that has evidence and no card."""
    row = repository.get(tx, card) or evidence.any_of(tx, card)
    return LessonKey.of(row) if row else None


def add_revision(context: Context, tx: Transaction, key: LessonKey, advice: Advice) -> CardRow:
    card = key.card_id(tx.tenant)
    inherited = latest_edit(tx, lineage.of(tx, card))
    parent = max(
        filter(None, (repository.latest_revision(tx, card), inherited)), key=lambda row: row["version"], default=None
    )
    parent_id, version = (parent["id"], parent["version"] + 1) if parent else ("", 1)
    content = {name: getattr(advice, name) for name in ("author", "kind", "outcome", "text", "stance")}
    revision = {"id": digest(card, parent_id, content), "card": card, "parent": parent_id, "version": version}
    revision |= {**vars(key), **content, "node": context.db.node, "at": tx.now}
    repository.add_revision(tx, revision)
    tx.record("CARD_REVISED", card, revision=revision["id"], version=version, author=advice.author)
    return revision


def latest_edit(tx: Transaction, family: Lineage) -> CardRow | None:
    edits = filter(None, (repository.latest_edit(tx, card) for card in family.cards))
    return max(
        edits, key=lambda edit: (edit["author"] == "person", edit["version"], edit["at"], edit["id"]), default=None
    )


def _refresh_all(context: Context, tx: Transaction, keys: Iterable[LessonKey]) -> None:
    for key in keys:
        _refresh(context, tx, key, repository.get(tx, key.card_id(tx.tenant)), 0)


def _spread_retirements(context: Context, tx: Transaction, old: CardRow | None, new: CardRow | None) -> None:
    """Cards that name a retired call take on its successor, and those that have done so may have to give it up."""
    retiring = [row for row in (old, new) if row and row["retires"]]
    if not retiring:
        return
    scope = retiring[0]["scope"]
    if retiring[0]["kind"] == "instruction":
        before, after = (row["retires"] if row and standing.is_in_force(row) else "" for row in (old, new))
        heeding = [family for family, kind in KINDS.items() if kind.heeds_bans]
        _refresh_all(context, tx, evidence.keys(tx, scope, heeding) if before != after else ())
        return
    retired = {row["retires"] for row in retiring}
    for call in sorted(retired | {row["facts"]["fix"]["call"] for row in retiring}):
        found = repository.mentioning(tx, scope, call)
        _refresh_all(
            context,
            tx,
            (LessonKey.of(r) for r in found if r["facts"].get("call") not in retired or r["family"] == "lookup"),
        )


def _refresh(
    context: Context, tx: Transaction, key: LessonKey, old: CardRow | None, new_runs: int | None
) -> tuple[Change | None, CardRow | None]:
    card = key.card_id(tx.tenant)
    advice = learned.advice_for(context, tx, key)
    family = lineage.of(tx, card)
    head = latest_edit(tx, family)
    if head and advice and family.marks.get(HANDED_BACK, {}).get("value") == head["id"]:
        head = None
    if head and (advice or evidence.any_of(tx, card) or not lineage.heirs(tx, card)):
        advice = _as_edited(advice, head)
    if advice is None:
        return (_remove(context, tx, card) if old else None), None
    reworded = old is None or any(old[name] != getattr(advice, name) for name in ("text", "outcome", "author"))
    if head is None and reworded:
        head = add_revision(context, tx, key, advice)
    row = {**(old or _blank(tx, key, card)), **vars(advice), "learner_version": LEARNER_VERSION}
    row["facts"] = stored_facts(key.family, advice.facts)
    if head and head["id"] != row["revision"]:
        row |= {"revision": head["id"], "version": head["version"], "updated_at": head["at"], "embedder": ""}
    _count(tx, row, family, old, new_runs)
    standing.save(context, tx, row, family)
    updated = old is not None and old["revision"] != row["revision"]
    return Change("created" if old is None else "updated" if updated else "unchanged", card), row


def _as_edited(advice: Advice | None, edit: CardRow) -> Advice:
    """A person's words outrank the learner's. What the learner knows of the error still serves to find the card."""
    words = {name: edit[name] for name in ("kind", "outcome", "text", "stance", "author")}
    if advice is None:
        return Advice(**words)
    if advice.stance == edit["stance"]:
        return replace(advice, **words)
    return replace(
        advice, **words, facts=advice.facts and advice.facts.without_advice(), tally="", retires="", watches=""
    )


def _blank(tx: Transaction, key: LessonKey, card: str) -> dict[str, Any]:
    return {"id": card, **vars(key), "revision": "", "created_at": tx.now}


def _count(tx: Transaction, row: dict[str, Any], family: Lineage, old: CardRow | None, new_runs: int | None) -> None:
    if old is None or new_runs is None or old["stance"] != row["stance"]:
        row["support"], seen_at = evidence.support(tx, row["id"])
        row["successes"], row["failures"], helped_at = evidence.score(tx, family.stances(row["stance"]))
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
