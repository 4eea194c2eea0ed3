"""Finds what retractions mean in this store. They name it only by a hash, so every id of that kind is tried."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import Column, ColumnElement, RowMapping, Table, select

from hardwon.cards.logged import EVIDENCE_WITHDRAWN
from hardwon.cards.retractions import Kind, Retraction, target_of
from hardwon.db.chunks import in_chunks
from hardwon.db.session import TENANT, Session
from hardwon.db.tables.access import span_traces
from hardwon.db.tables.cards import evidence, outcomes
from hardwon.db.tables.core import events
from hardwon.db.tables.decisions import lookups, tasks
from hardwon.db.tables.runs import recalls, results, traces

Run = tuple[str, str]
"""A node, and its run's id."""


def rows_among(session: Session, column: Column[Any], values: Iterable[str], *names: str) -> list[RowMapping]:
    """The rows whose `column` holds one of the values: the named columns, or all."""
    table = column.table
    statement = select(*(table.c[names] if names else table.c)).where(table.c.tenant == TENANT)
    return [row for chunk in in_chunks(values) for row in session.rows(statement.where(column.in_(chunk)))]


def delete_among(session: Session, column: Column[Any], values: Iterable[str]) -> int:
    statement = column.table.delete().where(column.table.c.tenant == TENANT)
    return sum(session.run(statement.where(column.in_(chunk))).rowcount for chunk in in_chunks(values))


class Matcher:
    def __init__(self, session: Session, own_node: str, orders: Sequence[Retraction]) -> None:
        self._session, self._own, self._orders = session, own_node, orders

    def runs_named(self) -> set[Run]:
        means = self._test("run")
        return {run for run in self._runs() if means(*run)} if means else set()

    def runs_of_subjects(self) -> set[Run]:
        found: set[Run] = set()
        if means := self._test("subject"):
            for table in (evidence, outcomes, traces, span_traces):
                run = "run" if "run" in table.c else "id"
                for node, subject in self._distinct(table, "subject"):
                    if means(node, subject):
                        found |= {
                            (n, id) for n, id in self._distinct(table, run, table.c.subject == subject) if n == node
                        }
        return found

    def nodes(self) -> set[str]:
        return {order.node for order in self._orders if order.kind == "all" and order.node}

    def runs_of_nodes(self) -> set[Run]:
        nodes = self.nodes()
        return {run for run in self._runs() if run[0] in nodes} if nodes else set()

    def task_filters(self) -> list[dict[str, str]]:
        """Each selects tasks and lookups of decision memory."""
        found = set()
        columns: dict[Kind, str] = {"subject": "subject", "task": "task_id"}
        for kind, column in columns.items():
            if means := self._test(kind):
                known = (pair for table in (tasks, lookups) for pair in self._distinct(table, column))
                found |= {(node, column, value) for node, value in known if means(node, value)}
        return [{"node": node, column: value} for node, column, value in sorted(found)]

    def _test(self, kind: Kind) -> Callable[[str, str], bool] | None:
        """Whether an order of this kind means a node's id. None when there is no such order."""
        by_target = defaultdict(list)
        for order in self._orders:
            if order.kind == kind:
                by_target[order.target].append(order)

        def means(node: str, value: str) -> bool:
            return any(order.covers(node) for order in by_target.get(target_of(self._session.tenant, kind, value), ()))

        return means if by_target else None

    def _runs(self) -> Iterator[Run]:
        """Every run that has left a mark here, even if that is only its id in the log."""
        for table in (evidence, outcomes, recalls, results):
            yield from self._distinct(table, "run")
        for table in (traces, span_traces):
            yield from self._distinct(table, "id")
        yield from self._distinct(events, "ref", events.c.kind.startswith("TRACE_"))
        withdrawn = select(events.c.data).where(events.c.tenant == TENANT, events.c.kind == EVIDENCE_WITHDRAWN)
        yield from ((data["node"], data["run"]) for data in self._session.run(withdrawn).scalars().all() if data)

    def _distinct(self, table: Table, name: str, *where: ColumnElement[bool]) -> list[tuple[str, str]]:
        """A column's values, each with its node. A table without that column holds only this node's."""
        columns = [table.c[name], *([table.c.node] if "node" in table.c else [])]
        statement = select(*columns).where(table.c.tenant == TENANT, table.c[name] != "", *where).distinct()
        return [(row.get("node", self._own), row[name]) for row in self._session.rows(statement)]
