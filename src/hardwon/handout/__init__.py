"""A replay as one page that needs no other file, for a team to pass round.

It holds what cards may hold, and counts. No run's task, results or id is in it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from hardwon.cards.model import Card
from hardwon.replay import Played, ReplayReport

_BATCHES = 24
_CARDS_IN_A_SCOPE = 200


@dataclass(frozen=True)
class Batch:
    """Runs that were played one after another."""

    first: int
    runs: int
    errors: int
    repeats: int
    warned: int
    dates: tuple[datetime, datetime] | None


@dataclass
class Stopper:
    """A card that would have stopped calls, in its latest words, with the runs in which it would have."""

    text: str = ""
    runs: Counter[str] = field(default_factory=Counter)
    """By what happened instead: "error" if such a call raised one, and otherwise the run's outcome."""


def page(report: ReplayReport, played: Sequence[Played], cards: Sequence[Card]) -> str:
    """`cards` are the scratch store's at the end, by scope."""
    served = (card for card in cards if card.status != "pending")
    by_scope = [(scope, list(its)) for scope, its in groupby(served, key=lambda card: card.scope)]
    templates = Environment(loader=PackageLoader(__name__, ""), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("page.html").render(
        report=report,
        batches=_batches(played),
        by_scope=sorted(by_scope, key=lambda pair: -sum(card.support for card in pair[1])),
        held=sum(card.status == "pending" for card in cards),
        most=_CARDS_IN_A_SCOPE,
        stoppers=_stoppers(played),
    )


def _batches(played: Sequence[Played]) -> list[Batch]:
    size = max(-(-len(played) // _BATCHES), 1)
    return [_batch(start + 1, played[start : start + size]) for start in range(0, len(played), size)]


def _batch(first: int, runs: Sequence[Played]) -> Batch:
    dates = [run.started_at for run in runs if run.started_at]
    errors, repeats, warned = map(sum, zip(*((run.errors, run.repeats, run.warned) for run in runs), strict=True))
    return Batch(first, len(runs), errors, repeats, warned, (min(dates), max(dates)) if dates else None)


def _stoppers(played: Sequence[Played]) -> list[Stopper]:
    found: dict[str, Stopper] = {}
    for run in played:
        for stop in run.stops:
            found.setdefault(stop.card, Stopper()).text = stop.text
        ends = {(stop.card, "error" if stop.failed else run.outcome or "unknown") for stop in run.stops}
        for card, end in ends:
            found[card].runs[end] += 1
    return sorted(found.values(), key=lambda stopper: (-stopper.runs.total(), stopper.text))
