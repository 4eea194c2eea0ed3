"""Inputs as text, and the order of Similar hits."""

import re
from collections.abc import Iterator
from typing import Any

WORD_WEIGHT = 0.1
"""Enough to settle near ties. More would put shared wording above shared meaning."""


def closeness(cosine: float, ours: set[str], theirs: set[str]) -> float:
    """An embedding blurs the one name or number that tells two near twins apart; their words do not."""
    overlap = 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)
    return (1 - WORD_WEIGHT) * cosine + WORD_WEIGHT * overlap


def words_of(inputs: Any) -> set[str]:
    return set(re.findall(r"\w+", text_of(inputs).lower()))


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
