"""A pattern in words, with what the successful runs did in its place."""

from collections import Counter
from collections.abc import Sequence

from hardwon.lessons.contrast.conduct import Conduct, spelled
from hardwon.lessons.contrast.patterns import Pattern
from hardwon.lessons.contrast.rivals import other_action
from hardwon.lessons.contrast.traits import Trait

_ENDS_BADLY = "raises no error, but the task tends to fail."


def in_words(subject: str, pattern: Pattern) -> str:
    sort, name, value = pattern.trait
    if sort == "without":
        return f"`{subject}` without an earlier `{name}` {_ENDS_BADLY} Call `{name}` first."
    if sort == "act":
        instead = f"called `{other}` instead" if (other := other_action(pattern.split)) else "did without it"
        return f"`{name}` {_ENDS_BADLY} Runs that succeeded {instead}."
    instead = f"Runs that succeeded {_instead(name, pattern.split.successes)}."
    if sort == "guess":
        return f"`{subject}` with a guess for `{name}` {_ENDS_BADLY} {instead} Look it up or ask, and do not guess."
    return f"`{subject}` with an unrequested `{name}={value}` {_ENDS_BADLY} {instead}"


def _instead(argument: str, successes: Sequence[Conduct]) -> str:
    """What they did where the choice was theirs, if several agree. Otherwise what most did."""
    ways = Counter(
        t for one in successes for t in one.traits if t[1] == argument and t[0] in ("setting", "value", "taken")
    )
    left_out = sum(all(trait[1] != argument for trait in one.traits) for one in successes)
    from_the_task = ways.pop(("taken", argument, ""), 0)
    free = len(successes) - from_the_task
    for way, count in sorted(ways.items(), key=lambda item: (-item[1], item[0])):
        is_usual = count >= 2 and (count * 2 >= free - left_out if way[0] != "taken" else count * 4 >= free)
        if is_usual and (named := spelled(way, [one for one in successes if way in one.traits])):
            return _way(named)
    if max(left_out, from_the_task) * 3 < len(successes):
        return "passed other values"
    return "left it out" if left_out > from_the_task else "had it from the task"


def _way(trait: Trait) -> str:
    sort, name, value = trait
    return f"took it from `{value}`" if sort == "taken" else f"passed `{name}={value}`"
