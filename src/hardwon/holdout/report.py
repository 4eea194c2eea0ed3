"""Compares the tasks that were shown cards with those that were held out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from hardwon.cards.model import Card, CardRow, as_card
from hardwon.context import Context
from hardwon.db.totals import COUNT, added
from hardwon.errors import InvalidInput
from hardwon.holdout import repository, wording
from hardwon.holdout.comparison import Comparison, Totals, Treatment, Trial
from hardwon.holdout.harm import Blame, Outcomes, blame
from hardwon.learning import totals
from hardwon.scopes import parse_scope, with_parents


@dataclass(frozen=True, kw_only=True)
class CardEffect:
    """The tasks for which a card's present advice was chosen, shown against withheld."""

    card: Card
    comparison: Comparison
    harmful: bool
    """It lowers success by the sweep's test, which is stricter than one 95% interval."""
    travels_with: tuple[str, ...]
    """Harmful cards chosen along with it: those that account for its figures or, if it is harmful, share the blame."""

    @property
    def remark(self) -> str:
        """What becomes of a card that looks harmful, in a sentence; "" for any other."""
        company = ", ".join(self.travels_with)
        if not self.harmful:
            return f"Not blamed: it was chosen along with {company}, which does harm." if company else ""
        shared = f" The data cannot tell it from {company}." if company else ""
        if self.card.status == "archived":
            return f"Harmful, and withdrawn.{shared}"
        fate = "but pinned, so it is still served" if self.card.pinned else "so the next sweep withdraws it"
        return f"Harmful, {fate}.{shared}"


@dataclass(frozen=True, kw_only=True)
class Report:
    """How the tasks that were shown cards compare with those in the holdout, which were not."""

    scope: str | None
    since: datetime | None
    summary: str
    notes: list[str]
    """What is missing, inferred or left out."""
    overall: Comparison
    cards: list[CardEffect]
    """Harmful ones first, then by the number of tasks."""
    not_randomised: int
    """Tasks that are left out because their group was not drawn by chance."""


def report(
    context: Context, *, scope: str | None = None, since: datetime | None = None, by_card: bool = True
) -> Report:
    """Most of the time goes on the cards, so a caller that needs only the totals passes `by_card=False`."""
    if since is not None and (not isinstance(since, datetime) or since.tzinfo is None):
        raise InvalidInput(f"since is a datetime with a time zone, such as datetime.now(UTC); not {since!r}.")
    scope = None if scope is None else parse_scope(scope)
    with context.snapshot() as session:
        sums = added(totals.of_tasks(session, scope, since).spans)
    overall, cards = compare(context, scope=scope, since=since) if by_card else (Totals(sums).compare(), [])
    left_out = sums[COUNT] - sums["shown"] - sums["holdout"]
    has_holdout = 0 < context.settings.holdout < 1 and context.settings.mode != "shadow"
    return Report(
        scope=scope,
        since=since,
        summary=wording.summary(overall, has_holdout=has_holdout),
        notes=wording.caveats(overall, left_out),
        overall=overall,
        cards=cards,
        not_randomised=left_out,
    )


def compare(
    context: Context, *, scope: str | None = None, since: datetime | None = None
) -> tuple[Comparison, list[CardEffect]]:
    """Keeps sums for each card, never the tasks themselves."""
    overall = Totals()
    tallies: dict[Treatment, Totals] = defaultdict(Totals)
    outcomes: dict[Treatment, Outcomes] = defaultdict(Outcomes)
    for trial in _trials(context, scope, since):
        overall.add(trial)
        for treatment in trial.treatments:
            tallies[treatment].add(trial)
            outcomes[treatment].add(trial)
    # Archived cards and former wordings stand trial too, or their harm would pass to the cards that went with them.
    blamed = blame(outcomes, lambda: _trials(context, scope, since))
    with context.read() as session:
        rows = repository.cards_by_id(session, {treatment.card for treatment in tallies})
        effects = list(_effects(context, rows, tallies, blamed))
    return overall.compare(), sorted(effects, key=_most_telling_first)


def _trials(context: Context, scope: str | None, since: datetime | None) -> Iterator[Trial]:
    with context.read() as session:
        restored, reworded = repository.restored_at(session), repository.reworded_in(session)
    for row in repository.trials(context, since):
        if scope is None or scope in with_parents(row["scopes"]):
            at = row["at"]
            treatments = frozenset(
                Treatment(card, stance, version >= reworded.get(card, 0) and at >= restored.get(card, at))
                for card, version, stance in row["cards"]
            )
            week, inferred = (at.toordinal() - 1) // 7, row["success"] is not None and bool(row["inferred"])
            yield Trial(row["arm"] == "shown", week, treatments, row["success"], inferred, row["errors"], row["steps"])


def _effects(
    context: Context, rows: Iterable[CardRow], tallies: Mapping[Treatment, Totals], blamed: Blame
) -> Iterator[CardEffect]:
    for row in rows:
        present = Treatment(row["id"], row["stance"], fresh=True)
        if present in tallies:
            company = blamed.harmful.get(present) or blamed.bystanders.get(present, frozenset())
            yield CardEffect(
                card=as_card(row, needs_approval=context.settings.mode == "approve"),
                comparison=tallies[present].compare(),
                harmful=present in blamed.harmful,
                travels_with=tuple(sorted({other.card for other in company})),
            )


def _most_telling_first(effect: CardEffect) -> tuple[bool, int, str]:
    return not effect.harmful, -effect.comparison.shown.tasks - effect.comparison.holdout.tasks, effect.card.id
