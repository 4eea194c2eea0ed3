"""Which traits set a scope's failed runs apart from its successful ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hardwon.lessons.contrast.chance import Cell, at_the_rate, by_dealing
from hardwon.lessons.contrast.conduct import spelled
from hardwon.lessons.contrast.rivals import is_explained_away
from hardwon.lessons.contrast.split import Split, Witness
from hardwon.lessons.contrast.traits import Trait

FEWEST_FAILURES = 6
_FEWEST_SUCCESSES = 3
MOSTLY, _OFTEN = 0.75, 0.4
_CHANCE = 0.02
"""Shared among the traits of one family, in one form of call, that are common enough to be tested."""
_CHANCE_OF_A_HINT = 0.1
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
    splits = {trait: Split.by([trait], runs) for trait, tally in tested.items() if tally.failed >= FEWEST_FAILURES}
    chances = {trait: _chance(*split.tallies, usual) for trait, split in splits.items() if _stands_out(trait, split)}
    for trait in sorted(chances, key=lambda trait: (chances[trait], list(_SUSPECTS).index(trait[0]), trait)):
        split = splits[trait]
        is_beyond_chance = chances[trait] * tests[_SUSPECTS[trait[0]]] <= _CHANCE
        is_sound = is_beyond_chance and not is_explained_away(trait, split)
        if is_sound and (named := spelled(trait, [run.conduct for run in split.these])):
            yield Pattern(trait, named, split)


def _stands_out(trait: Trait, split: Split) -> bool:
    """Whether the difference is large enough to act on, and still there."""
    these, others = split.tallies
    if these.failed < FEWEST_FAILURES or others.runs - others.failed < _FEWEST_SUCCESSES:
        return False
    is_large = these.rate >= MOSTLY or (trait[0] != "act" and these.rate >= max(_OFTEN, 3 * others.rate))
    return is_large and Cell.of(run.failed for run in split.these[:_LATELY]).rate * 2 > these.rate


def _testable(runs: Sequence[Witness]) -> dict[Trait, Cell]:
    """A trait of too few runs could never pass, and so costs the others nothing (Tarone's correction)."""
    shown = Counter(trait for run in runs for trait in run.conduct.traits)
    failed = Counter(trait for run in runs if run.failed for trait in run.conduct.traits)
    whole = Cell.of(run.failed for run in runs)
    tallies: dict[Trait, Cell] = {}
    for trait, count in shown.items():
        if trait[0] == "after":
            tallies["without", trait[1], ""] = Cell(whole.failed - failed[trait], whole.runs - count)
        elif trait[0] in _SUSPECTS:
            tallies[trait] = Cell(failed[trait], count)
    return {t: tally for t, tally in tallies.items() if FEWEST_FAILURES <= tally.runs <= whole.runs - _FEWEST_SUCCESSES}


def _chance(these: Cell, others: Cell, usual: float) -> float:
    """The other runs of one call are often few. If they point the same way, the scope's rate may bear the weight."""
    dealt = by_dealing(these, others)
    if dealt > _CHANCE_OF_A_HINT:
        return 1.0
    return min(2 * dealt, at_the_rate(these, max(usual, (others.failed + 1) / (others.runs + 2))))
