"""What a step does, apart from the values it does it with."""

from dataclasses import dataclass, field
from typing import Any, Literal

Language = Literal["plain", "shell", "sql", "http"]
Effect = Literal["look", "edit", "act"]

ELLIPSIS = "..."


@dataclass(frozen=True)
class Call:
    """`tool`, `action`, `shape`, `survey` and `about` are fit for a card. The rest may hold private values."""

    tool: str
    language: Language
    action: str
    """What is being done, at its coarsest: `refund`, `git push`, `SELECT`, `GET /v1/export`."""
    shape: str
    """The call with its values left out: `refund(order)`, `git push -u ...`."""
    effect: Effect
    """Whether it only looks, edits the task's own files, or acts on the world."""
    survey: str = ""
    """For a call that asks what there is, the kind of question: `describe` for `DESCRIBE orders`."""
    about: tuple[str, ...] = ()
    """What a survey asks about: `orders`."""
    names: frozenset[str] = frozenset()
    """The names that it uses, in lower case: tables, columns, programs, folders."""
    operands: frozenset[str] = frozenset()
    """What it works on, to tell whether a later call is after the same thing."""
    code: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    """The arguments other than the code."""
    hosts: tuple[str, ...] = ()
