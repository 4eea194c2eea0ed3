"""A page's words as evidence holds them: unreadable until two different tasks have met them.

One run cannot tell a site's label from the title of somebody's order. Each text is sealed on its own, so that paths and
routes can be compared piece by piece while they are still unreadable.
"""

import re
from collections.abc import Iterable

from hardwon.privacy.sealing import Seal, seal, unseal

Sealed = str
"""A seal's one point, and then its ties, with spaces between."""

_SALT = "site"


def sealed(text: str, *ties: str) -> Sealed:
    as_a_word = "_" + re.sub(r"\W", lambda mark: f"+{ord(mark[0]):x}.", text)
    made = seal("", [as_a_word], ties, _SALT)
    return " ".join([*made["points"], *made["ties"]])


def tag(text: Sealed) -> str:
    """The same for equal texts, whoever sealed them."""
    return text.partition(":")[0]


def tag_of(text: str) -> str:
    return tag(sealed(text, ""))


def opened(texts: Iterable[Sealed]) -> dict[str, str]:
    """By tag, those that independent tasks have sealed."""
    parts = [text.split(" ") for text in dict.fromkeys(texts) if " " in text]
    found = unseal([Seal(form="", points=[point], ties=ties) for point, *ties in parts], _SALT)
    return {tag(point): _as_text(word) for (point, *_), (word,) in zip(parts, found, strict=True) if word}


def _as_text(word: str) -> str:
    return re.sub(r"\+((?:10|[0-9a-f])?[0-9a-f]{1,4})\.", lambda mark: chr(int(mark[1], 16)), word[1:])
