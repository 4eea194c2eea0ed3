"""The SQL of cards, their revisions and their marks."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Table, Text, and_, bindparam, false, func, or_, select, type_coerce, union, union_all

from hardwon.cards.model import CardRow
from hardwon.db.among import among
from hardwon.db.direct import limited
from hardwon.db.session import TENANT, Session, Transaction
from hardwon.db.tables.cards import cards, evidence, marks, outcomes, revisions

Row = CardRow

MAX_WORDS = 60
"""Of a search. SQLite refuses a condition that is nested too deeply."""
_SHORTEST_ID = 6

_CARDS = select(cards).where(cards.c.tenant == TENANT)
_SERVED = _CARDS.where(cards.c.status != "archived")
_BY_IDS = _SERVED.where(among(cards.c.id, "ids"))
_IN_SCOPE = _CARDS.where(cards.c.scope == bindparam("scope"))
_BEST_SUPPORTED = _IN_SCOPE.where(cards.c.status == "active").order_by(cards.c.pinned.desc(), cards.c.support.desc())
_MOST_SUPPORTED_FIRST = (cards.c.support.desc(), cards.c.id)
_IN_SCOPES = _SERVED.where(among(cards.c.scope, "scopes"))
_OF_FAMILY = _IN_SCOPES.where(cards.c.family == bindparam("family")).order_by(*_MOST_SUPPORTED_FIRST)
_OF_SHAPE = _OF_FAMILY.where(cards.c.error_shape == bindparam("shape"))
# Archived cards count too: a call does not come back because the news of its end has expired.
_RETIRING = select(cards.c.retires, cards.c.facts, cards.c.kind, cards.c.status).where(
    cards.c.tenant == TENANT, cards.c.retires > "", cards.c.scope == bindparam("scope")
)
_WATCHING = _IN_SCOPES.where(among(cards.c.watches, "forms"))
_UNEMBEDDED = _CARDS.where(cards.c.embedder == "").limit(bindparam("limit"))
_EMBEDDED_OTHERWISE = (cards.c.embedder < bindparam("embedder"), cards.c.embedder > bindparam("embedder"))
_STALE = _CARDS.where(or_(*_EMBEDDED_OTHERWISE)).limit(bindparam("limit"))
_STALE_IDS = union_all(
    *(select(cards.c.id).where(cards.c.tenant == TENANT, side).correlate(None) for side in _EMBEDDED_OTHERWISE)
)
# Two probes of an index. Asked for one stale card, PostgreSQL may bet on meeting it early in a scan of the table.
_EMBEDDERS = select(
    select(func.min(cards.c.embedder)).where(cards.c.tenant == TENANT).label("first"),
    select(func.max(cards.c.embedder)).where(cards.c.tenant == TENANT).label("last"),
)
_REVISIONS = select(revisions).where(revisions.c.tenant == TENANT, revisions.c.card == bindparam("card"))
_NEWEST_FIRST = (revisions.c.version.desc(), revisions.c.at.desc(), revisions.c.id.desc())
_LATEST_REVISION = limited(_REVISIONS.order_by(*_NEWEST_FIRST), 1)
_BY_A_PERSON = revisions.c.author == "person"
_EDITS = _REVISIONS.where(or_(_BY_A_PERSON, revisions.c.family == "note"))
_LATEST_EDIT = limited(_EDITS.order_by(_BY_A_PERSON.desc(), *_NEWEST_FIRST), 1)
_MARKED = (
    select(marks.c.card)
    .where(marks.c.tenant == TENANT, marks.c.name == bindparam("name"), marks.c.value != "")
    .order_by(marks.c.card)
)
_MARKS = select(marks).where(marks.c.tenant == TENANT, marks.c.card == bindparam("card"))


def _scopes_between(table: Table) -> Any:
    """One index probe for each scope, however many rows it has."""

    def after(scope: Any) -> Any:
        where = (table.c.tenant == TENANT, table.c.scope > scope, table.c.scope < bindparam("high"))
        return select(func.min(table.c.scope)).where(*where).scalar_subquery()

    found = select(after(bindparam("low")).label("scope")).cte(f"{table.name}_scopes", recursive=True)
    found = found.union_all(select(after(found.c.scope)).where(found.c.scope.is_not(None)))
    return select(found.c.scope).where(found.c.scope.is_not(None))


_SCOPES_BETWEEN = select(union(_scopes_between(cards), _scopes_between(evidence)).subquery())
EVERY_SCOPE = _SCOPES_BETWEEN.params(low="", high=chr(0x10FFFF))
"""As a condition, it lets an index that starts with the scope serve a query that names none."""


def get(session: Session, id: str) -> Row | None:
    return session.get(cards, id=id)


def save(tx: Transaction, row: Row) -> None:
    tx.upsert(cards, row)


def delete(tx: Transaction, id: str) -> None:
    tx.delete(cards, id=id)


def served(session: Session, ids: Iterable[str]) -> Sequence[Row]:
    """Those of the cards that are not archived."""
    return session.recollect_each(_BY_IDS, list(ids))


def best_supported(session: Session, scope: str, limit: int) -> Sequence[Row]:
    """A scope's pinned cards, then those that most runs showed."""
    return session.recollect(limited(_BEST_SUPPORTED, limit), scope=scope)


def of_family(session: Session, scopes: Sequence[str], family: str, limit: int) -> Sequence[Row]:
    return session.recollect(limited(_OF_FAMILY, limit), scopes=tuple(scopes), family=family)


def of_error_shape(session: Session, scopes: Sequence[str], family: str, shape: str, limit: int) -> Sequence[Row]:
    return session.recollect(limited(_OF_SHAPE, limit), scopes=tuple(scopes), family=family, shape=shape)


def watching(session: Session, scopes: Sequence[str], forms: Sequence[str], limit: int) -> Sequence[Row]:
    return session.fetch(limited(_WATCHING, limit), scopes=scopes, forms=forms)


def mentioning(session: Session, scope: str, text: str) -> Sequence[Row]:
    learned = cards.c.family.not_in(("insight", "note"))
    return session.rows(_IN_SCOPE.where(learned, cards.c.text.contains(text, autoescape=True)), scope=scope)


def with_any_word(
    session: Session, scopes: Sequence[str] | None, words: Iterable[str], limit: int, *, unless_by: str | None = None
) -> Sequence[Row]:
    """For cards that have no vector to search: all, or those not embedded by `unless_by`.

    `workflow:` scopes come with `general`.
    """
    matches = [cards.c.text.icontains(word, autoescape=True) for word in words]
    statement = _SERVED.where(or_(*matches)) if matches else _SERVED
    if scopes is not None:
        statement = statement.where(or_(cards.c.scope.in_(scopes), cards.c.scope.startswith("workflow:")))
    if unless_by is not None:
        statement = statement.where(cards.c.id.in_(_STALE_IDS))
    return session.rows(statement.order_by(*_MOST_SUPPORTED_FIRST).limit(limit), embedder=unless_by)


def retiring(session: Session, scope: str) -> Sequence[Row]:
    return session.fetch(_RETIRING, scope=scope)


def scopes_starting(session: Session, prefix: str) -> list[str]:
    """Those that have a card or evidence."""
    return [
        row["scope"]
        for row in session.fetch(_SCOPES_BETWEEN, low=prefix, high=f"{prefix[:-1]}{chr(ord(prefix[-1]) + 1)}")
    ]


def cared_for(session: Session) -> Sequence[Row]:
    """The learned cards that have an edit, a mark or an outcome, or are heir to one that has."""
    has = (
        select(table.c.card).where(table.c.tenant == TENANT, table.c.card == cards.c.id).exists()
        for table in (marks, outcomes)
    )
    return session.rows(_CARDS.where(cards.c.family != "note", or_(cards.c.author == "person", *has)))


def unembedded(session: Session, limit: int) -> Sequence[Row]:
    return session.rows(_UNEMBEDDED, limit=limit)


def stale(session: Session, embedder: str, limit: int) -> Sequence[Row]:
    """Cards that have no vector of this embedder."""
    return session.rows(_STALE, embedder=embedder, limit=limit)


def other_embedders(session: Session, embedder: str) -> set[str]:
    """One or two of the embedders besides this one that cards have, if any. "" stands for cards without a vector."""
    (ends,) = session.recollect(_EMBEDDERS)
    return set(ends.values()) - {None, embedder}


def note_embedded(tx: Transaction, row: Row, embedder: str) -> bool:
    """False when the text has changed since `row` was read."""
    return bool(tx.update(cards, {"embedder": embedder}, id=row["id"], revision=row["revision"]))


def count_by(session: Session, column: str, *, served: bool = False) -> dict[Any, int]:
    statement = select(cards.c[column], func.count()).where(cards.c.tenant == TENANT).group_by(cards.c[column])
    statement = statement.where(cards.c.status != "archived") if served else statement
    return {value: count for value, count in session.run(statement)}  # noqa: C416 (a Result is not a mapping)


def listing(
    session: Session,
    filters: dict[str, Any],
    *,
    search: str | None,
    also: Sequence[str] = (),
    limit: int | None,
    offset: int,
) -> Sequence[Row]:
    """`filters` maps a column to a value, or to a tuple of values. The cards `also` are found whatever the search."""
    where = _matching(filters)
    if words := (search or "").split()[:MAX_WORDS]:
        where.append(or_(and_(*map(_holds, words)), cards.c.id.in_(also)))
    order = (cards.c.scope, cards.c.support.desc(), cards.c.created_at, cards.c.id)
    return session.rows(_CARDS.where(*where).order_by(*order).limit(limit).offset(offset))


def count(session: Session, filters: dict[str, Any]) -> int:
    return int(session.run(select(func.count()).where(cards.c.tenant == TENANT, *_matching(filters))).scalar_one())


def _matching(filters: dict[str, Any]) -> list[Any]:
    return [cards.c[name].in_(value if isinstance(value, tuple) else [value]) for name, value in filters.items()]


def _holds(word: str) -> Any:
    in_words = (column.icontains(word, autoescape=True) for column in (cards.c.text, cards.c.scope))
    return or_(*in_words, *([cards.c.id.startswith(word, autoescape=True)] if len(word) >= _SHORTEST_ID else []))


def of_errors_with_any(session: Session, words: Iterable[str]) -> Sequence[Row]:
    """The ids and facts of the cards about errors whose facts hold one of the words."""
    facts = type_coerce(cards.c.facts, Text)
    matches = or_(false(), *(facts.icontains(word, autoescape=True) for word in words))
    return session.rows(_CARDS.with_only_columns(cards.c.id, cards.c.facts).where(cards.c.error_shape != "", matches))


def due_for_archive(session: Session, confirmed_before: datetime | None) -> Sequence[Row]:
    """Flagged cards, and those unconfirmed for too long. Never a pinned one, nor an instruction."""
    expired = [cards.c.confirmed_at < confirmed_before] if confirmed_before else []
    return session.rows(
        _SERVED.where(~cards.c.pinned, cards.c.kind != "instruction", or_(cards.c.status == "flagged", *expired))
    )


def history(session: Session, card: str) -> Sequence[Row]:
    return session.rows(_REVISIONS.order_by(*_NEWEST_FIRST), card=card)[::-1]


def latest_revision(session: Session, card: str) -> Row | None:
    return session.first(_LATEST_REVISION, card=card)


def latest_edit(session: Session, card: str) -> Row | None:
    return session.first(_LATEST_EDIT, card=card)


def add_revision(tx: Transaction, revision: Row) -> bool:
    return tx.insert_if_new(revisions, revision)


def marks_of(session: Session, card: str) -> dict[str, Row]:
    return {mark["name"]: mark for mark in session.fetch(_MARKS, card=card)}


def marked(session: Session, name: str) -> list[str]:
    return [row["card"] for row in session.fetch(_MARKED, name=name)]


def mark(tx: Transaction, card: str, name: str, value: str, *, after: datetime | None = None) -> None:
    """Says something of a card, later than whatever was said before, even if that node's clock ran ahead."""
    earlier = tx.get(marks, card=card, name=name)
    at = max([tx.now, *(moment + timedelta(microseconds=1) for moment in (after, earlier and earlier["at"]) if moment)])
    tx.upsert(marks, {"card": card, "name": name, "value": value, "at": at})
    tx.record("CARD_MARKED", card, name=name)
