"""What a step does, apart from the values it does it with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Effect = Literal["look", "edit", "act"]
ELLIPSIS = "..."


@dataclass(frozen=True)
class Write:
    """Text that a call puts into a file."""

    path: str
    text: str
    whole: bool
    """Whether it is all of the file, and not an insertion."""


@dataclass(frozen=True)
class Call:
    """`tool`, `action`, `shape`, `survey` and `about` are fit for a card. The rest may hold private values."""

    tool: str
    language: str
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
    forms: tuple[str, ...] = ()
    """The forms of call that it is an instance of. How each fares in a scope is counted."""
    paths: tuple[str, ...] = ()
    """The files and folders that it names."""
    writes: tuple[Write, ...] = ()
    moves_files: bool = False
    """Whether the task's own files may be different after it, whatever else it does."""
    enters: str = ""
    """The folder that it leaves the shell in."""
    script: str = ""
    """A program of the run's own that is given in the call itself."""
    scripts: tuple[str, ...] = ()
    """The names of the run's own files that it runs."""
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By table, the columns that it uses."""
    literals: tuple[str, ...] = ()
    """The values written inside its code."""

    @property
    def runs_own_code(self) -> bool:
        return bool(self.script or self.scripts)
