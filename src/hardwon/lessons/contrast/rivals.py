"""Other reasons why the runs with a trait may fail more: they were longer, or their tasks were of a harder kind."""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from heapq import nlargest

from hardwon.lessons.contrast.chance import Cell, like_for_like
from hardwon.lessons.contrast.conduct import Conduct
from hardwon.lessons.contrast.split import Split
from hardwon.lessons.contrast.traits import Trait

Grouping = Callable[[Conduct], Hashable]

_NEIGHBOURS, _MOST_MATCHED = 3, 16


def is_explained_away(trait: Trait, split: Split) -> bool:
    """A choice is blamed only if comparable runs chose otherwise and did better.

    A guess is suspect in itself, and whether one is needed depends on the task. So it is cleared only where
    comparable runs exist, and did no better.
    """
    if trait[0] == "guess":
        return any(_compare(by, split) is False for by in _by_length(split))
    groupings = [*_by_length(split), *_by_word(split)]
    is_borne_out = all(_compare(by, split) for by in groupings) and _holds_among_neighbours(split)
    return not is_borne_out or (trait[0] == "act" and not (other_action(split) or _is_an_extra(split)))


def other_action(split: Split) -> str:
    """The action that most successful runs took, and few of those with the trait."""
    rare = (act for act in _usual_actions(split) if sum(run.shows(act) for run in split.these) * 4 <= len(split.these))
    return next((action for _, action, _ in rare), "")


def _is_an_extra(split: Split) -> bool:
    """Whether the runs did what the successful ones did, and this on top."""
    return any(sum(run.shows(act) for run in split.these) * 2 > len(split.these) for act in _usual_actions(split))


def _usual_actions(split: Split) -> list[Trait]:
    taken = Counter(trait for conduct in split.successes for trait in conduct.traits if trait[0] == "act")
    return sorted((act for act in taken if taken[act] * 2 >= len(split.successes)), key=lambda act: (-taken[act], act))


def _by_length(split: Split) -> Iterator[Grouping]:
    ours, theirs = ([run.conduct.calls for run in side] for side in (split.these, split.others))
    if sum(ours) / len(ours) > sum(theirs) / len(theirs) + 1.5:  # the trait itself may be one call more
        lengths = sorted(ours + theirs)
        yield partial(_length_class, [lengths[len(lengths) * n // 6] for n in range(1, 6)])


def _by_word(split: Split) -> Iterator[Grouping]:
    for side in (split.these, split.others):
        said = Counter(word for run in side for word in run.conduct.topic)
        yield from (partial(_mentions, word) for word, count in said.items() if count * 2 >= len(side))


def _length_class(bounds: list[int], conduct: Conduct) -> int:
    return bisect(bounds, conduct.calls)


def _mentions(word: str, conduct: Conduct) -> bool:
    return word in conduct.topic


def _compare(group: Grouping, split: Split) -> bool | None:
    """Whether half of the difference remains within the groups. None if too few runs share a group."""
    ours, theirs = ([(group(run.conduct), run.failed) for run in side] for side in (split.these, split.others))
    difference, weight = like_for_like(ours, theirs)
    these, others = split.tallies
    if weight * 4 < these.runs * others.runs / (these.runs + others.runs):
        return None
    return difference * 2 >= these.rate - others.rate


def _holds_among_neighbours(split: Split) -> bool:
    """The same, against those of the other runs whose tasks read most like a task that had the trait."""
    topics = Counter(frozenset(run.conduct.topic) for run in (*split.these, *split.others))
    near: set[frozenset[str]] = set()
    for ours in {frozenset(run.conduct.topic) for run in split.these[:_MOST_MATCHED]}:
        likeness = {theirs: len(ours & theirs) / max(len(ours | theirs), 1) for theirs in topics}
        least = nlargest(_NEIGHBOURS + 1, map(likeness.__getitem__, topics.elements()))[-1]  # one is the run itself
        near.update(theirs for theirs in topics if likeness[theirs] >= least)
    these, others = split.tallies
    matched = Cell.of(run.failed for run in split.others if frozenset(run.conduct.topic) in near)
    return matched.runs - matched.failed >= 2 and (these.rate - matched.rate) * 2 >= these.rate - others.rate
