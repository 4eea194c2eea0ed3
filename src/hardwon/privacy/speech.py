"""What may be taken from a user's own words."""

import re

from hardwon.privacy.lexicon import FILLER, is_common

_FREE_STANDING = re.compile(r"^[A-Za-z]+\b|(?<![\w@./'-])[a-z]+(?![\w@/-]|\.\w)")  # not part of an address or an id


def topic(task: str, limit: int = 8) -> list[str]:
    """What a task is about, in everyday words."""
    found = dict.fromkeys(word.lower() for word in _FREE_STANDING.findall(task[:300]))
    return [word for word in found if word not in FILLER and is_common(word)][:limit]
