"""Running totals of a table's rows, by scope and by span of time, so that adding up any period reads few rows.

The spans form a tree. Each week has one, and a span that comes to hold many rows is split into shorter ones. A row's
`counted` holds what it has added. Rows are counted some time after they are written, many at once, and until then a
reader adds them itself. Whoever changes or deletes a row must do so through its ledger.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Column, bindparam, func, select, type_coerce

from hardwon.db.columns import MICROSECOND, as_microseconds
from hardwon.db.direct import limited
from hardwon.db.session import TENANT, Session, Transaction
from hardwon.db.tables.runs import recalls, totals, traces

Row = Mapping[Any, Any]

COUNT = "count"
"""The sum that every entry adds 1 to."""
EVERY_SCOPE = ""

_A_MONDAY = timedelta(days=4) // MICROSECOND
_WIDTHS = [*(minutes * 60 * 10**6 for minutes in (7 * 1440, 1440, 360, 60, 10)), *(10**n for n in range(8, -1, -1))]
_SPLIT_ABOVE = 32
_KEYS_AT_A_TIME = 500

_SPANS = select(totals).where(
    totals.c.tenant == TENANT, totals.c.ledger == bindparam("ledger"), totals.c.width == bindparam("width")
)
_BETWEEN = _SPANS.where(
    totals.c.scope == bindparam("scope"), totals.c.start >= bindparam("start"), totals.c.start < bindparam("end")
)
_AT = _SPANS.where(totals.c.scope == bindparam("scope"), totals.c.start.in_(bindparam("starts", expanding=True)))


class Entry(NamedTuple):
    """What one row adds."""

    at: int
    scopes: Sequence[str]
    sums: Mapping[str, int]


class Span(NamedTuple):
    """In microseconds since 1970."""

    start: int
    width: int
    sums: Mapping[str, int]

    @property
    def end(self) -> int:
        return self.start + self.width


def floor(at: int, width: int) -> int:
    """The start of the span that holds a time. Weeks start on Mondays."""
    return at - (at - _A_MONDAY) % width


def added(spans: Iterable[Span]) -> Counter[str]:
    sums = Counter[str]()
    for span in spans:
        sums.update(span.sums)
    return sums


class Ledger:
    """The totals of the rows that meet `condition`. `columns` are those that an entry is made from."""

    def __init__(self, time: Column[Any], condition: Any, *columns: str) -> None:
        self.table = table = time.table
        at, self._ours = type_coerce(time, BigInteger).label("at"), table.c.tenant == TENANT
        self._counted = select(at, table.c.counted).where(self._ours, table.c.counted.is_not(None))
        self._one = self._counted.where(table.c.id == bindparam("id"))
        self._within = self._counted.where(condition, at >= bindparam("start"), at < bindparam("end"))
        self._waiting = select(at, *table.c["id", *columns]).where(self._ours, condition, table.c.counted.is_(None))
        self._backlog = select(func.count()).select_from(self._waiting.with_only_columns(at).subquery())
        self._enough = limited(self._waiting.with_only_columns(at), 2 * _SPLIT_ABOVE)

    def uncounted(self, session: Session) -> Sequence[Row]:
        return session.rows(self._waiting)

    def is_behind(self, session: Session) -> bool:
        return len(session.fetch(self._enough)) >= 2 * _SPLIT_ABOVE

    def size(self, session: Session) -> int:
        """How many rows there are, counted or not."""
        return added(self.spans(session, EVERY_SCOPE))[COUNT] + int(session.run(self._backlog).scalar_one())

    def count(self, tx: Transaction, entries: Callable[[Sequence[Row]], Iterable[Entry]]) -> bool:
        """Counts a page of rows. Returns whether more may be waiting."""
        rows = tx.rows(self._waiting.limit(_KEYS_AT_A_TIME).with_for_update())  # some are written without the lock
        if found := list(entries(rows)):
            statement = self.table.update().where(self._ours, self.table.c.id == bindparam("row"))
            marks = zip(rows, found, strict=True)
            tx.connection.execute(
                statement, [{"of_tenant": tx.tenant, "row": row["id"], "counted": entry[1:]} for row, entry in marks]
            )
            self._add(tx, found, 1)
        return len(rows) == _KEYS_AT_A_TIME

    def reopen(self, tx: Transaction, id: str) -> None:
        """Takes a row out of the totals before it changes. It will be counted again."""
        if rows := tx.fetch(self._one, id=id):
            self._add(tx, _entries(rows), -1)
            tx.update(self.table, {"counted": None}, id=id)

    def delete(self, tx: Transaction, *where: Any) -> int:
        for rows in tx.run(self._counted.where(*where)).mappings().partitions(_KEYS_AT_A_TIME):
            self._add(tx, _entries(rows), -1)
        return tx.run(self.table.delete().where(self._ours, *where)).rowcount

    def spans(self, session: Session, scope: str, within: Span | None = None) -> list[Span]:
        """The weeks, or the parts of a span: shorter ones if it was split, or else its rows."""
        start, end = (within.start, within.end) if within else (-(2**62), 2**62)
        width = _WIDTHS[_WIDTHS.index(within.width) + 1 if within else 0]
        rows = session.fetch(_BETWEEN, ledger=self.table.name, scope=scope, width=width, start=start, end=end)
        if rows or within is None:
            return [Span(row["start"], width, row["sums"]) for row in rows]
        return _as_spans(_entries(session.fetch(self._within, start=start, end=end)), scope)

    def _add(self, tx: Transaction, entries: list[Entry], sign: int) -> None:
        """A level of the tree at a time, for as long as the entries fall into spans that are split."""
        for width in _WIDTHS:
            if not entries:
                return
            changes: dict[str, dict[int, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
            for at, scopes, sums in entries:
                for scope in (EVERY_SCOPE, *scopes):
                    changes[scope][floor(at, width)].update({name: sign * value for name, value in sums.items()})
            rows = [row for scope, its in changes.items() for row in self._changed(tx, scope, width, its)]
            whole = [row for row in rows if row["scope"] == EVERY_SCOPE]
            split = {row["start"] for row in whole if row["is_split"]}
            entries = [entry for entry in entries if floor(entry.at, width) in split]
            for row in whole:
                if not row["is_split"] and row["sums"].get(COUNT, 0) > _SPLIT_ABOVE and width > 1:
                    row["is_split"] = True
                    entries += _entries(tx.fetch(self._within, start=row["start"], end=row["start"] + width))
            tx.upsert(totals, *(row for row in rows if row["sums"]))
            for row in (row for row in rows if not row["sums"]):  # a scope's name must not outlive its runs
                tx.delete(totals, **{name: row[name] for name in ("ledger", "scope", "width", "start")})

    def _changed(
        self, tx: Transaction, scope: str, width: int, changes: dict[int, Counter[str]]
    ) -> Iterator[dict[str, Any]]:
        key = {"ledger": self.table.name, "scope": scope, "width": width}
        stored = {row["start"]: row for row in tx.rows(_AT, **key, starts=list(changes))}
        for start, sums in changes.items():
            row: Row = stored.get(start, {"sums": {}, "is_split": False})
            sums.update(row["sums"])
            yield {**key, "start": start, "sums": dict(+sums), "is_split": row["is_split"]}


class Reading:
    """One scope's totals since some time, in spans that are as long as the reader allows. It needs a snapshot."""

    def __init__(
        self, session: Session, ledger: Ledger, uncounted: Iterable[Entry], scope: str, since: datetime | None
    ) -> None:
        self._session, self._ledger, self._scope = session, ledger, scope
        self.spans = [*ledger.spans(session, scope), *_as_spans(uncounted, scope)]
        """In the order of their starts. A row that is not yet counted is a span of its own, maybe inside another."""
        first = -(2**62) if since is None else as_microseconds(since)
        self.split(lambda span: span.start < first < span.end)
        self.spans = [span for span in self.spans if span.start >= first]

    def split(self, is_too_long: Callable[[Span], bool]) -> None:
        waiting, self.spans = self.spans, []
        while waiting:
            span = waiting.pop()
            if span.width > 1 and is_too_long(span):
                waiting += self._ledger.spans(self._session, self._scope, span)
            else:
                self.spans.append(span)
        self.spans.sort(key=lambda span: span[:2])


def _entries(rows: Iterable[Row]) -> list[Entry]:
    return [Entry(row["at"], *row["counted"]) for row in rows]


def _as_spans(entries: Iterable[Entry], scope: str) -> list[Span]:
    return [Span(at, 1, sums) for at, scopes, sums in entries if scope == EVERY_SCOPE or scope in scopes]


RUNS = Ledger(
    traces.c.started_at, traces.c.status == "learned", "scopes", "errors", "repeat_errors", "work_failures", "outcome"
)
TASKS = Ledger(
    recalls.c.at, recalls.c.kind == "task", "scopes", "randomised", "arm", "success", "inferred", "errors", "steps"
)
