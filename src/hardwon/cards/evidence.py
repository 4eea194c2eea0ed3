"""The SQL of a card's evidence and outcomes: the rows that its counts are caches of."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from operator import itemgetter
from typing import Any

from sqlalchemy import BigInteger, Text, bindparam, false, func, literal, or_, select, tuple_, type_coerce

from hardwon.cards.model import Citation
from hardwon.cards.repository import EVERY_SCOPE
from hardwon.cards.scoring import RECENT
from hardwon.db.chunks import in_chunks
from hardwon.db.columns import as_moment, from_json
from hardwon.db.direct import limited
from hardwon.db.session import TENANT, Session, Transaction
from hardwon.db.tables.cards import cards, evidence, outcomes
from hardwon.lessons.form import ANY_RUN, Forms
from hardwon.lessons.model import LessonKey, RecentRuns, Sighting
from hardwon.lessons.registry import KINDS

Row = Mapping[Any, Any]

_OURS = evidence.c.tenant == TENANT
_KEY = (evidence.c.scope, evidence.c.family, evidence.c.signature)
_OF_CARD = (_OURS, evidence.c.card == bindparam("card"))
_NEWEST_FIRST = (evidence.c.started_at.desc(), evidence.c.run.desc(), evidence.c.node.desc())
_UNPARSED = (
    type_coerce(evidence.c.detail, Text).label("detail"),
    type_coerce(evidence.c.started_at, BigInteger).label("at"),
)
_SIGHTINGS = select(evidence.c.task, evidence.c.run, *_UNPARSED).where(*_OF_CARD).order_by(*_NEWEST_FIRST)
_LENT = _SIGHTINGS.where(evidence.c.lent_by == bindparam("lender"))
_CITATIONS = select(evidence.c.run, evidence.c.node, evidence.c.steps, evidence.c.started_at).where(*_OF_CARD)
_ANY = limited(select(*_KEY).where(*_OF_CARD), 1)
_OF_FAMILY = (
    select(evidence.c.signature, evidence.c.detail)
    .where(_OURS, evidence.c.scope == bindparam("scope"), evidence.c.family == bindparam("family"))
    .order_by(evidence.c.started_at.desc())
)
_latest = select(evidence.c.started_at).where(*_OF_CARD).order_by(evidence.c.started_at.desc()).limit(100).subquery()
_OF_RUNS = select(*evidence.c["run", "scope", "node", "family", "signature"]).where(
    _OURS, evidence.c.run.in_(bindparam("runs", expanding=True))
)
_RECENT_RUNS = select(func.count().label("count"), func.min(_latest.c.started_at).label("since"))

# A forked or copied session has the task and the start of its original, and a wiped node learns a run id again.
_twin = evidence.alias("twin")
_TWINS_BY = ("started_at", "run")


def _twins(of: Mapping[str, Any], *conditions: Any) -> list[Any]:
    alike = (_twin.c.tenant == TENANT, _twin.c.card == of["card"], _twin.c.task == of["task"], *conditions)
    return [select(_twin.c.run).where(*alike, _twin.c[name] == of[name]).exists() for name in _TWINS_BY]


_given = {name: bindparam(name, type_=evidence.c[name].type) for name in ("card", "task", "started_at", "run", "node")}
_is_another = or_(_twin.c.node != _given["node"], _twin.c.run != _given["run"])
_HAS_TWIN = select(or_(*_twins(_given, _is_another)).label("found"))
_is_copy = or_(
    *_twins(dict(evidence.c.items()), tuple_(_twin.c.node, _twin.c.run) < tuple_(evidence.c.node, evidence.c.run))
)
_SUPPORT = select(func.count().filter(~_is_copy), func.max(evidence.c.recorded_at)).where(*_OF_CARD)
_NEXT_LENDER = select(func.min(evidence.c.lent_by)).where(*_OF_CARD, evidence.c.lent_by > bindparam("after"))
_EARLIEST = (
    select(evidence.c.node, evidence.c.run).where(*_OF_CARD).order_by(evidence.c.started_at, evidence.c.run).limit(2)
)
_OF_RUN = select(evidence).where(
    evidence.c.tenant == TENANT, evidence.c.run == bindparam("run"), evidence.c.node == bindparam("node")
)

_OF_STANCE = (
    outcomes.c.tenant == TENANT,
    outcomes.c.card == bindparam("card"),
    outcomes.c.stance == bindparam("stance"),
)
_SCORE = select(
    func.count().filter(outcomes.c.success),
    func.count().filter(~outcomes.c.success),
    func.max(outcomes.c.at).filter(outcomes.c.success),
).where(*_OF_STANCE)
_RECENT = (
    select(outcomes.c.success, outcomes.c.usual_percent, outcomes.c.at)
    .where(*_OF_STANCE)
    .order_by(outcomes.c.at.desc(), outcomes.c.recall.desc())
    .limit(RECENT)
)


def sightings(session: Session, key: LessonKey, *, lent_by: str | None = None) -> list[Sighting[Any]]:
    """The latest, the newest first, and each run once."""
    if key.family not in KINDS:
        return []
    kind, card = KINDS[key.family], key.card_id(session.tenant)
    if lenders := kind.windows if lent_by is None else [lent_by]:
        rows = [
            row for lender in lenders for row in session.fetch(limited(_LENT, kind.window), card=card, lender=lender)
        ]
        rows.sort(key=itemgetter("at"), reverse=True)
    else:
        rows = session.fetch(limited(_SIGHTINGS, kind.window), card=card)
    seen: set[object] = set()
    found = []
    for row in rows:
        identities = [(row["task"], row["at"]), (row["task"], row["run"])]
        if seen.isdisjoint(identities):
            found.append(_sighting(key.family, row["detail"], row["task"], row["at"]))
        seen.update(identities)
    return found


@lru_cache(4096)
def _sighting(family: str, detail: str, task: str, started_at: int) -> Sighting[Any]:
    """Each new run has its cards' latest evidence read again, so what was parsed for the last is kept."""
    return Sighting(KINDS[family].details.validate_python(from_json(detail)), task, as_moment(started_at))


def latest_of_family(session: Session, scope: str, family: str, limit: int) -> Sequence[Row]:
    return session.rows(_OF_FAMILY.limit(limit), scope=scope, family=family)


def recent_runs(session: Session, scope: str) -> RecentRuns:
    (row,) = session.fetch(_RECENT_RUNS, card=LessonKey(scope, Forms.family, ANY_RUN).card_id(session.tenant))
    return RecentRuns(row["count"], row["since"])


def any_of(session: Session, card: str) -> Row | None:
    return session.first(_ANY, card=card)


def keys(session: Session, scope: str, families: Sequence[str]) -> list[LessonKey]:
    statement = select(*_KEY).where(_OURS, evidence.c.scope == scope, evidence.c.family.in_(families))
    return [LessonKey(*row) for row in session.run(statement.distinct().order_by(*_KEY))]


def without_a_card(
    session: Session, scope: str | None, families: Sequence[str], limit: int, offset: int
) -> list[LessonKey]:
    """The latest seen first."""
    where, latest = _unproved(families), func.max(evidence.c.started_at)
    statement = select(*_KEY).where(*where, *([evidence.c.scope == scope] if scope else []))
    rows = session.run(statement.group_by(*_KEY).order_by(latest.desc(), *_KEY).limit(limit).offset(offset))
    return [LessonKey(*row) for row in rows]


def page_of_node(session: Session, node: str, family: str, after: tuple[str, str], limit: int) -> Sequence[Row]:
    place = (evidence.c.card, evidence.c.run)
    where = (_OURS, evidence.c.node == node, evidence.c.family == family, tuple_(*place) > after)
    return session.rows(select(evidence).where(*where).order_by(*place).limit(limit))


def has_twin(session: Session, row: Row) -> bool:
    """Whether a card has this run's evidence under another id or node too."""
    (twin,) = session.fetch(_HAS_TWIN, **{name: row[name] for name in _given})
    return bool(twin["found"])


def citations(session: Session, card: str, limit: int | None) -> list[Citation]:
    rows = session.run(_CITATIONS.order_by(*_NEWEST_FIRST).limit(limit), card=card)
    return [Citation(run, node, tuple(steps), started_at) for run, node, steps, started_at in rows]


def citations_of(session: Session, card: str, seen: Sequence[Sighting[Any]]) -> dict[tuple[str, datetime], Citation]:
    """By task and start, as a sighting has them."""
    statement = _CITATIONS.add_columns(evidence.c.task).where(evidence.c.started_at.in_({s.started_at for s in seen}))
    rows = session.run(statement.order_by(*_NEWEST_FIRST), card=card)
    return {(task, at): Citation(run, node, tuple(steps), at) for run, node, steps, at, task in rows}


def unproved_with_any(session: Session, families: Sequence[str], words: Sequence[str], limit: int) -> Sequence[Row]:
    """The latest evidence without a card whose detail, scope or card's id holds one of the words."""
    columns = (type_coerce(evidence.c.detail, Text), evidence.c.scope, evidence.c.card)
    holds = or_(false(), *(column.icontains(word, autoescape=True) for word in words for column in columns))
    statement = select(*_KEY, evidence.c.card, evidence.c.detail).where(*_unproved(families), holds)
    return session.rows(statement.order_by(evidence.c.started_at.desc()).limit(limit))


def unproved_errors(session: Session, scope: str | None, among: int, limit: int) -> Iterator[Row]:
    """The latest evidence of the errors that have no card, and are `among` the last that their scope met."""
    scopes = (select(literal(scope).label("scope")) if scope else EVERY_SCOPE).subquery()
    last = (
        select(evidence.c.card, evidence.c.lent_by)
        .where(_OURS, evidence.c.scope == scopes.c.scope, evidence.c.family == "error")
        .order_by(evidence.c.started_at.desc())
        .limit(among)
        .correlate(scopes)
        .subquery()
    )
    has_card = select(cards.c.id).where(cards.c.tenant == TENANT, cards.c.id == last.c.card).exists()
    # A value for each scope, since PostgreSQL would plan a join as a scan of all evidence.
    joined = select(func.aggregate_strings(last.c.card, " ")).where(last.c.lent_by == "", ~has_card).scalar_subquery()
    found = session.run(select(joined).select_from(scopes)).scalars()
    guesses = sorted({card for ids in found if ids for card in ids.split()})
    for some in in_chunks(guesses):
        chosen = (_OURS, evidence.c.card.in_(some), evidence.c.lent_by == "")
        statement = select(*evidence.c["card", "scope", "detail"]).where(*chosen)
        yield from session.rows(statement.order_by(evidence.c.started_at.desc()).limit(limit))


def scopes_of_runs(session: Session, node: str, runs: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Pairs of a run and a scope in which it made calls."""
    for some in in_chunks(runs):
        rows = session.run(_OF_RUNS, runs=some)
        yield from ((run, scope) for run, scope, *kind in rows if kind == [node, Forms.family, ANY_RUN])


def _unproved(families: Sequence[str]) -> list[Any]:
    has_card = select(cards.c.id).where(cards.c.tenant == TENANT, cards.c.id == evidence.c.card).exists()
    of_families = (evidence.c.scope.in_(EVERY_SCOPE), evidence.c.family.in_(families))
    return [_OURS, *of_families, evidence.c.lent_by == "", ~has_card]


def support(session: Session, card: str) -> tuple[int, datetime | None]:
    """The number of runs that showed the lesson, and when the last was recorded."""
    count, recorded_at = session.run(_SUPPORT, card=card).one()
    return count, recorded_at


def has_lenders(session: Session, card: str, at_least: int) -> bool:
    """Whether so many scopes have shown a general lesson. One index probe each, however much evidence there is."""
    lender: str | None = ""
    for _ in range(at_least):
        if (lender := session.run(_NEXT_LENDER, card=card, after=lender).scalar()) is None:
            return False
    return True


def earliest(session: Session, card: str) -> list[tuple[str, str]]:
    """The node and id of the first two runs that showed the lesson."""
    return [(row["node"], row["run"]) for row in session.fetch(_EARLIEST, card=card)]


def of_run(session: Session, node: str, run: str) -> dict[str, Row]:
    """By card."""
    return {row["card"]: row for row in session.fetch(_OF_RUN, node=node, run=run)}


def put(tx: Transaction, row: Row) -> None:
    tx.upsert(evidence, row)
    tx.record("EVIDENCE_RECORDED", row["card"], node=row["node"], run=row["run"])


def withdraw(tx: Transaction, row: Row) -> None:
    tx.delete(evidence, card=row["card"], node=row["node"], run=row["run"])
    tx.record("EVIDENCE_WITHDRAWN", row["card"], node=row["node"], run=row["run"])


def score(session: Session, stances: Sequence[tuple[str, str]]) -> tuple[int, int, datetime | None]:
    """Successes, failures, and the time of the last success, over these cards' stances."""
    rows = [session.run(_SCORE, card=card, stance=stance).one() for card, stance in stances]
    return (
        sum(row[0] for row in rows),
        sum(row[1] for row in rows),
        max(filter(None, (row[2] for row in rows)), default=None),
    )


def recent_outcomes(session: Session, stances: Sequence[tuple[str, str]]) -> Sequence[Row]:
    rows = (row for card, stance in stances for row in session.rows(_RECENT, card=card, stance=stance))
    return sorted(rows, key=lambda row: row["at"], reverse=True)[:RECENT]


def outcome(session: Session, card: str, recall: str) -> Row | None:
    return session.get(outcomes, card=card, recall=recall)


def put_outcome(tx: Transaction, row: Row) -> None:
    tx.upsert(outcomes, row)
    tx.record("OUTCOME_RECORDED", row["card"], recall=row["recall"], success=row["success"])
