"""The kinds of lesson that this version knows."""

from collections.abc import Mapping
from typing import Any

from hardwon.lessons.chore import Chores
from hardwon.lessons.contrast.kinds import Contrasts, Controls
from hardwon.lessons.form import Forms
from hardwon.lessons.insight import Insights
from hardwon.lessons.instruction import Instructions
from hardwon.lessons.kind import LessonKind
from hardwon.lessons.lookup import Lookups
from hardwon.lessons.model import Facts, Lesson
from hardwon.lessons.otherwise import Otherwise
from hardwon.lessons.place import Places
from hardwon.lessons.procedure import Procedures
from hardwon.lessons.recovery import Recoveries
from hardwon.lessons.script import Scripts
from hardwon.lessons.site.kind import Sites

_ALL: tuple[LessonKind[Any, Any], ...] = (
    Forms(),
    Otherwise(),
    Instructions(),
    Recoveries(),
    Places(),
    Scripts(),
    Lookups(),
    Chores(),
    Procedures(),
    Sites(),
    Contrasts(),
    Controls(),
    Insights(),
)
KINDS = {kind.family: kind for kind in _ALL}
"""By family. A person's note is the one family without a kind: it has no evidence."""


def stored_detail(lesson: Lesson[Any]) -> dict[str, Any]:
    stored: dict[str, Any] = KINDS[lesson.key.family].details.dump_python(
        lesson.detail, mode="json", exclude_defaults=True
    )
    return stored


def stored_facts(family: str, facts: Facts | None) -> dict[str, Any]:
    return {} if facts is None else dict(KINDS[family].facts.dump_python(facts, mode="json", exclude_defaults=True))


def facts_of(card: Mapping[Any, Any]) -> Any:
    """The facts of a row of `cards`, in their kind's type. None for a card that has only a person's words."""
    return KINDS[card["family"]].facts.validate_python(card["facts"]) if card["facts"] else None
