"""Inputs as text, and the order of Similar hits."""

import re
from collections.abc import Iterator
from typing import Any

WORD_WEIGHT = 0.1
"""Enough to settle near ties. More would put shared wording above shared meaning."""


def closeness(cosine: float, ours: list[str], theirs: list[str]) -> float:
    """An embedding blurs the one name or number that tells two near twins apart; their words do not."""
    return (1 - WORD_WEIGHT) * cosine + WORD_WEIGHT * overlap(ours, theirs)


def overlap(ours: list[str], theirs: list[str]) -> float:
    return 2 * len(set(ours).intersection(theirs)) / (len(ours) + len(theirs) or 1)


def words_of(text: str) -> list[str]:
    """Each once, in the order in which they first come."""
    return list(dict.fromkeys(re.findall(r"\w+", text.lower())))


def text_of(inputs: Any) -> str:
    """What is embedded. A lone value goes without its key, which all requests share and would only blur them."""
    leaves = list(_leaves("", inputs))
    return "\n".join(f"{key}: {value}" if key and len(leaves) > 1 else value for key, value in leaves)


def _leaves(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name in sorted(value):
            yield from _leaves(name, value[name])
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(key, item)
    else:
        yield key, str(value)
