"""The errors that have cost the most calls."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

from hardwon.cards import evidence
from hardwon.cards.model import Card, as_card
from hardwon.context import Context
from hardwon.holdout import repository
from hardwon.lessons.proof import ErrorDetail
from hardwon.lessons.registry import KINDS

_LATEST_OF_A_SCOPE, _LATEST_UNPROVED = 200, 2000


@dataclass(frozen=True, kw_only=True)
class CostlyError:
    id: str
    scope: str
    card: Card | None
    """None for an error that is only a guess. It costs calls all the same."""
    call: str
    error: str
    runs: int
    wasted_calls: int
    """The runs that met the error, times the calls that it cost in each of the latest."""


def costliest_errors(context: Context, *, scope: str | None = None, limit: int = 10) -> list[CostlyError]:
    found = chain(_with_cards(context, scope, limit), _without_cards(context, scope))
    return heapq.nlargest(limit, (one for one in found if one.wasted_calls), key=lambda one: one.wasted_calls)


def _wasted(card: Mapping[Any, Any]) -> int:
    return round(float(card["support"] * card["facts"].get("wasted", 0)))


def _with_cards(context: Context, scope: str | None, limit: int) -> Iterator[CostlyError]:
    for row in heapq.nlargest(limit, (row for row in repository.error_cards(context, scope) if row["facts"]), _wasted):
        yield CostlyError(
            id=row["id"],
            scope=row["scope"],
            card=as_card(row, needs_approval=context.settings.mode == "approve"),
            call=row["facts"].get("call", ""),
            error=row["facts"].get("quotation", ""),
            runs=row["support"],
            wasted_calls=_wasted(row),
        )


def _without_cards(context: Context, scope: str | None) -> Iterator[CostlyError]:
    seen: dict[tuple[str, str], list[ErrorDetail]] = defaultdict(list)
    with context.read() as session:
        for row in evidence.unproved_errors(session, scope, _LATEST_OF_A_SCOPE, _LATEST_UNPROVED):
            seen[row["card"], row["scope"]].append(KINDS["error"].details.validate_python(row["detail"]))
    for (id, its_scope), details in seen.items():
        yield CostlyError(
            id=id,
            scope=its_scope,
            card=None,
            call=details[0].call,
            error=details[0].quotation,
            runs=len(details),
            wasted_calls=sum(detail.wasted for detail in details),
        )
