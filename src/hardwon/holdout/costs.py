"""The errors that have cost the most calls."""

import heapq
from dataclasses import dataclass

from hardwon.cards.model import Card, CardRow, as_card
from hardwon.context import Context
from hardwon.holdout import repository


@dataclass(frozen=True, kw_only=True)
class CostlyError:
    card: Card
    call: str
    error: str
    wasted_calls: int
    """The runs that met the error, times the calls that it cost in each of the latest."""


def costliest_errors(context: Context, *, scope: str | None = None, limit: int = 10) -> list[CostlyError]:
    rows = heapq.nlargest(limit, filter(_wasted, repository.error_cards(context, scope)), key=_wasted)
    return [
        CostlyError(
            card=as_card(row, needs_approval=context.settings.mode == "approve"),
            call=row["facts"]["call"],
            error=row["facts"]["quotation"],
            wasted_calls=round(_wasted(row)),
        )
        for row in rows
    ]


def _wasted(row: CardRow) -> float:
    return float(row["support"] * row["facts"].get("wasted", 0))
