"""What a node understands. A fact that it skipped under one version is fetched again under the next."""

from functools import cache
from typing import Any

from hardwon import __version__
from hardwon.decisions.options import Options
from hardwon.fleet import facts
from hardwon.ids import digest
from hardwon.lessons.model import LEARNER_VERSION

FIRST_RELEASE = ""
"""It sent no version."""
_FIRST_FAMILIES = ("error", "lookup", "procedure", "insight", "note")
_FIRST_MARKS = ("archived", "pinned", "approved")


@cache
def current() -> str:
    """The release, and a digest of the kinds of fact, so that a new kind cannot be added without changing it."""
    return f"{__version__}+{digest(facts.vocabulary(), LEARNER_VERSION, sorted(Options.model_fields), length=8)}"


def known_to(version: str, page: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Spares the first release the kinds that came after it: it would warn of each, at every sync."""
    if version != FIRST_RELEASE:
        return page
    return [
        fact
        for fact in page
        if fact.get("family", "note") in _FIRST_FAMILIES and fact.get("name", "pinned") in _FIRST_MARKS
    ]
