"""What a node understands. A fact that it skipped under one version is fetched again under the next."""

from functools import cache

from hardwon import __version__
from hardwon.decisions.options import Options
from hardwon.fleet import facts
from hardwon.ids import digest

FIRST_RELEASE = ""
"""It sent no version."""


@cache
def current() -> str:
    """The release, and a digest of the kinds of fact, so that a new kind cannot be added without changing it."""
    return f"{__version__}+{digest(facts.vocabulary(), sorted(Options.model_fields), length=8)}"
