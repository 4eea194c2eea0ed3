"""Which of the kept runs are meant. A figure and the list behind it use one selection, so they cannot disagree."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Text, func, or_, select, type_coerce

from hardwon.calls.headline import headline
from hardwon.cards.repository import MAX_WORDS
from hardwon.context import Context
from hardwon.db.session import TENANT
from hardwon.db.tables.cards import evidence, outcomes
from hardwon.db.tables.runs import recalls, traces
from hardwon.learning import records
from hardwon.learning.records import TraceRecord, TraceStatus
from hardwon.lessons.form import ANY_RUN, Forms
from hardwon.lessons.model import LessonKey
from hardwon.privacy.quotation import PLACEHOLDER
from hardwon.scopes import home
from hardwon.traces import repository
from hardwon.traces.model import Outcome

Trouble = Literal["errors", "repeats", "work"]

_TROUBLES = {
    "errors": traces.c.errors > traces.c.work_failures,
    "repeats": traces.c.repeat_errors > 0,
    "work": traces.c.work_failures > 0,
}


@dataclass(frozen=True, kw_only=True)
class Selection:
    scope: str | None = None
    """Given with the run, or taken from its calls."""
    status: TraceStatus | None = None
    outcome: Outcome | Literal["unknown"] | None = None
    trouble: Trouble | None = None
    error: str = ""
    """As a tool printed it, or as a card quotes it."""
    words: str = ""
    """Anywhere in the run."""
    since: datetime | None = None
    until: datetime | None = None
    """The last moment at which a run may have started."""
    taught: str = ""
    """The id of a card or guess that the run is evidence for."""
    scored: str = ""
    """The id of a card whose confidence the run counts towards."""
    arm: Literal["shown", "holdout"] | None = None
    """The group that chance put its task in."""
    chosen: str = ""
    """With `arm`, the id of a card that was chosen for its task."""

    def conditions(self, context: Context) -> list[Any]:
        """On the table of traces."""
        return [*self._on_its_row(), *self._on_its_words(), *self._on_other_rows(context)]

    def _on_its_row(self) -> Iterator[Any]:
        yield from repository.having(status=self.status)
        if self.outcome:
            yield traces.c.outcome == (None if self.outcome == "unknown" else self.outcome)
        if self.trouble:
            yield _TROUBLES[self.trouble]
        if self.since:
            yield traces.c.started_at >= self.since
        if self.until:
            yield traces.c.started_at <= self.until

    def _on_its_words(self) -> Iterator[Any]:
        for word in PLACEHOLDER.sub(" ", headline(self.error) or self.error).split()[:MAX_WORDS]:
            yield traces.c.error_lines.icontains(word, autoescape=True)
        for word in self.words.split()[:MAX_WORDS]:
            in_body = type_coerce(traces.c.body, Text).icontains(json.dumps(word)[1:-1], autoescape=True)
            yield or_(traces.c.title.icontains(word, autoescape=True), in_body)

    def _on_other_rows(self, context: Context) -> Iterator[Any]:
        if self.scope:
            every_run = LessonKey(home(self.scope), Forms.family, ANY_RUN).card_id(context.tenant)
            yield or_(_has_a_row_in(evidence, every_run, context), _lists(traces.c.scopes, self.scope))
        if self.taught:
            yield _has_a_row_in(evidence, self.taught, context)
        if self.scored:
            yield _has_a_row_in(outcomes, self.scored, context)
        if self.arm:
            drawn = (
                recalls.c.tenant == TENANT,
                recalls.c.kind == "task",
                recalls.c.randomised,
                recalls.c.arm == self.arm,
            )
            with_card = [_lists(recalls.c.cards, self.chosen)] if self.chosen else []
            yield traces.c.id.in_(select(recalls.c.run).where(*drawn, *with_card))


def runs(context: Context, selection: Selection, *, limit: int, offset: int) -> list[TraceRecord]:
    """The newest first."""
    with context.read() as session:
        return records.listed(session, selection.conditions(context), limit, offset)


def count(context: Context, selection: Selection) -> int:
    statement = select(func.count()).where(traces.c.tenant == TENANT, *selection.conditions(context))
    with context.read() as session:
        return int(session.run(statement).scalar_one())


def _has_a_row_in(table: Any, card: str, context: Context) -> ColumnElement[bool]:
    ours = (table.c.tenant == TENANT, table.c.card == card, table.c.node == context.db.node)
    return traces.c.id.in_(select(table.c.run).where(*ours))


def _lists(column: Any, value: str) -> ColumnElement[bool]:
    """Whether JSON holds this very string. SQLite's LIKE would ignore its case."""
    text = type_coerce(column, Text)
    return func.replace(text, json.dumps(value), "") != text
