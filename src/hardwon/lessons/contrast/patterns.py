"""Which traits set a scope's failed runs apart from its successful ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from hardwon.lessons.contrast.chance import Cell, at_the_rate, by_dealing
from hardwon.lessons.contrast.conduct import spelled
from hardwon.lessons.contrast.rivals import is_explained_away
from hardwon.lessons.contrast.split import Split, Witness
from hardwon.lessons.contrast.traits import Trait

FEWEST_FAILURES = 6
_FEWEST_SUCCESSES = 3
MOSTLY, _OFTEN = 0.75, 0.4
_CHANCE = 0.01
"""Shared among the traits of one family, in one form of call, that are common enough to be tested."""
_CHANCE_OF_A_HINT = 0.05
_LATELY = 8
_MOST_PATTERNS = 2
_SUSPECTS = {"setting": "values", "value": "values", "guess": "guesses", "without": "look-ups", "act": "actions"}
"""Each sort's family. Of traits that explain as much, the earlier is told."""


@dataclass(frozen=True)
class Pattern:
    stored: Trait
    trait: Trait
    """With its value spelled out."""
    split: Split


def patterns(runs: Sequence[Witness], usual: float) -> list[Pattern]:
    """`usual` is the scope's rate of failure. A second pattern has to hold among the runs that lack the first."""
    found: list[Pattern] = []
    while len(found) < _MOST_PATTERNS and (best := next(_proved(runs, usual), None)):
        found.append(best)
        runs = [run for run in runs if not run.shows(best.stored)]
    return found


def _proved(runs: Sequence[Witness], usual: float) -> Iterator[Pattern]:
    """The least likely to be chance first."""
    tested = _testable(runs)
    tests = Counter(_SUSPECTS[sort] for sort, _, _ in tested)
    splits = {trait: Split.by([trait], runs) for trait, tallies in tested.items() if _is_large(trait, *tallies)}
    chances = {trait: _chance(*split.tallies, usual) for trait, split in splits.items() if _stands_out(trait, split)}
    for trait in sorted(chances, key=lambda trait: (chances[trait], list(_SUSPECTS).index(trait[0]), trait)):
        split = splits[trait]
        is_beyond_chance = chances[trait] * tests[_SUSPECTS[trait[0]]] <= _CHANCE
        is_sound = is_beyond_chance and not is_explained_away(trait, split)
        if is_sound and (named := spelled(trait, [run.conduct for run in split.these])):
            yield Pattern(trait, named, split)


def _is_large(trait: Trait, these: Cell, others: Cell) -> bool:
    """Whether the difference would be worth acting on."""
    if these.failed < FEWEST_FAILURES or others.runs - others.failed < _FEWEST_SUCCESSES:
        return False
    return these.rate >= MOSTLY or (trait[0] != "act" and these.rate >= max(_OFTEN, 3 * others.rate))


def _stands_out(trait: Trait, split: Split) -> bool:
    """Whether it is large with each task counted once, and the latest runs still show it."""
    these, others = split.tallies
    return _is_large(trait, these, others) and Cell.of(r.failed for r in split.these[:_LATELY]).rate * 2 > these.rate


def _testable(runs: Sequence[Witness]) -> dict[Trait, tuple[Cell, Cell]]:
    """A trait of too few runs could never pass, and so costs the others nothing (Tarone's correction)."""
    distinct = {(run.task, run.conduct.traits): run.failed for run in reversed(runs)}
    shown = Counter(chain.from_iterable(traits for _, traits in distinct))
    failed = Counter(chain.from_iterable(traits for (_, traits), has_failed in distinct.items() if has_failed))
    whole = Cell.of(distinct.values())
    tallies: dict[Trait, tuple[Cell, Cell]] = {}
    for trait, count in shown.items():
        if count >= _FEWEST_SUCCESSES:
            having, lacking = Cell(failed[trait], count), Cell(whole.failed - failed[trait], whole.runs - count)
            if trait[0] == "after":
                tallies["without", trait[1], ""] = lacking, having
            elif trait[0] in _SUSPECTS:
                tallies[trait] = having, lacking
    return {
        t: pair for t, pair in tallies.items() if pair[0].runs >= FEWEST_FAILURES and pair[1].runs >= _FEWEST_SUCCESSES
    }


def _chance(these: Cell, others: Cell, usual: float) -> float:
    """The other runs of one call are often few. If they point the same way, the scope's rate may bear the weight."""
    dealt = by_dealing(these, others)
    if dealt > _CHANCE_OF_A_HINT:
        return 1.0
    return min(2 * dealt, at_the_rate(these, max(usual, (others.failed + 1) / (others.runs + 2))))
