"""What an agent changed to get past an error. It is stored, so it holds no private value, and no sentence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

How = Literal["add", "change", "drop", "fewer", "form", "lower", "more", "quote", "raise", "stated", "swap", "use"]


@dataclass(frozen=True)
class Tweak:
    """One change to a call's arguments."""

    how: How
    name: str
    """The argument, option or keyword."""
    value: str = ""
    """The setting that worked; for `form`, how the value is written; for `swap`, what takes the name's place."""
    source: str = ""
    """The call in whose answer the agent found the value, or `USER`."""


USER = "the user"


@dataclass(frozen=True, kw_only=True)
class Fix:
    kind: Literal["arguments", "before", "call", "rename", "retry"]
    key: str
    """Equal for fixes that are the same advice."""
    tweaks: tuple[Tweak, ...] = ()
    call: str = ""
    """The shape of the call that it recommends; for `rename`, the right name."""
    action: str = ""
    earlier: str = ""
    """For `before`, a call that comes before `call` in turn."""
    owner: str = ""
    """For `rename`, the table that has the column."""
    setting: str = ""
    """An added option with its value, as in `-n shop`. The value may be the task's own, until tasks agree on it."""
    spelled: tuple[str, ...] = ()
    """For `before`, the calls with their operands. Those may be the task's own too."""
    say: str = ""
    """Only in what the first learner stored, which has words in place of `tweaks`."""

    @classmethod
    def of_tweaks(cls, *tweaks: Tweak) -> "Fix":
        key = " ".join(f"{tweak.how}:{tweak.name}={tweak.value}" for tweak in tweaks)
        return cls(kind="arguments", key=f"arguments:{key}", tweaks=tweaks)

    @classmethod
    def of_steps(cls, names: Iterable[str], calls: Sequence[str], action: str, spelled: Sequence[str]) -> "Fix":
        """One or two calls to make first. `action` is the last one's."""
        fix = cls(kind="before", key=f"before:{'+'.join(names)}", action=action)._calling(calls)
        return fix if list(spelled) == list(calls) else replace(fix, spelled=tuple(spelled))

    def in_full(self) -> "Fix":
        return replace(self._calling(self.spelled), spelled=()) if self.spelled else self

    def _calling(self, calls: Sequence[str]) -> "Fix":
        return replace(self, call=calls[-1], earlier="".join(calls[:-1]))

    @classmethod
    def of_name(cls, name: str, owner: str = "") -> "Fix":
        return cls(kind="rename", key=f"rename:{name.lower()}", call=name, owner=owner)


RETRY = Fix(kind="retry", key="retry")


@dataclass(frozen=True)
class Difference:
    """How a later call differs from a failed one."""

    fix: Fix | None
    """None when only the task's own values differ."""
    is_named: bool = False
    """Whether the error itself points at what changed."""
    blames: str = ""
    """The form of call that it gives up, which is no cause of the error if it usually works."""
    only_adds: bool = False
    """Whether the failed call is kept whole. What usually works may still need more in some cases."""
    is_mixed: bool = False
    """Whether it is several changes, of which any one may have been the cause."""
    may_be_the_tasks: bool = False
    """Whether what it adds may be this task's own, so that a second task has to add the same."""
