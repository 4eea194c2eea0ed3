"""What the learner asks of a language that calls are written in. The defaults suit calls that are plain data."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from hardwon.calls import hazards
from hardwon.calls.fix import Difference, Fix
from hardwon.calls.signature import ErrorSignature
from hardwon.calls.tools import bare_name
from hardwon.privacy.origins import Privacy
from hardwon.traces.call import Call
from hardwon.traces.model import Step, Trace

CallT = TypeVar("CallT", bound=Call)
Origin = Callable[[Any], str]
"""Where the agent found a value: a call's action, `fix.USER`, or ""."""

NAME = re.compile(r"(?<![\w-])-{0,2}[^\W\d][\w.-]{0,62}\w")


@dataclass(frozen=True)
class Reading:
    """What is known of a run while its steps are read, one after the other."""

    privacy: Privacy
    trusted: bool = False
    """Whether the scope's names and paths are the operator's own."""
    own_files: set[str] = field(default_factory=set)
    """The names of the files that the run has made so far."""

    @classmethod
    def of_nothing(cls) -> "Reading":
        return cls(Privacy(Trace("")))


@dataclass(frozen=True)
class Failure(Generic[CallT]):
    call: CallT
    error: ErrorSignature
    output: str
    reading: Reading

    def names(self, text: str) -> bool:
        """Whether the error's own line holds this name or option."""
        return bool(text and re.search(rf"(?<![\w-]){re.escape(text)}(?![\w-])", self.error.line, re.I))


class Language(ABC, Generic[CallT]):
    name: ClassVar[str]
    shows_call: ClassVar[bool] = False
    """Whether one tool does many things, so that a card has to say which call failed."""
    has_catalogue: ClassVar[bool] = False
    """Whether its names can be listed, and belong to one scope, as a database's do."""
    takes_data: ClassVar[bool] = True
    """Whether a call's `fields` say what it does, and mean the same from one run to the next."""
    runs_files: ClassVar[bool] = False
    """Whether editing a file can change what a call does."""

    @abstractmethod
    def read(self, tool: str, step: Step, reading: Reading) -> CallT | None:
        """None for a call that is in another language."""

    @abstractmethod
    def same_aim(self, failed: Failure[CallT], later: CallT) -> bool:
        """Whether a later call of the same tool tries to do what the failed one was meant to."""

    @abstractmethod
    def difference(self, failed: Failure[CallT], later: CallT, origin: Origin) -> Difference | None:
        """None when the later call is the same call."""

    def stands_in(self, failed: Failure[CallT], other: Call) -> Difference | None:
        """For a call of another tool that does the same job."""
        return None

    def is_the_work(self, failed: Failure[CallT]) -> bool:
        """Whether the failure is how the task goes, like a failing test, and says nothing about the tool."""
        return False

    def place(self, call: CallT, error: ErrorSignature) -> str:
        """What tells errors of the same words apart, such as the route that gave a 404."""
        return ""

    def prepares(self, call: CallT, failed: Failure[Call]) -> bool:
        """Whether a call that worked may have cleared the way for the failed one."""
        return call.effect == "act" and not call.runs_own_code and call.action != failed.call.action

    def as_step(self, call: CallT, failed: Call, reading: Reading) -> str:
        """How a card shows a call that has to come before the failed one."""
        return call.shape

    def spelled(self, call: CallT, failed: Failure[Call]) -> str:
        """The same with those operands that may be the project's own."""
        return self.as_step(call, failed.call, failed.reading)

    def has_followed(self, call: CallT, mended: str, fix: Fix) -> bool:
        """Whether a call plainly has the fix already, which had mended a call of the shape `mended`."""
        return False

    def hazard(self, failed: Failure[CallT], later: Call, fix: Fix, advice: str) -> str:
        """Why a person must approve a fix, which `advice` puts in words; or ""."""
        return hazards.of_known_commands(failed.call, advice) or hazards.of_names(failed.call, later, fix)

    def method(self, call: CallT, result: str) -> bool:
        """Whether a call that worked may be a step of a procedure."""
        return call.effect == "act" and not call.runs_own_code

    def chores(self, call: CallT) -> list[tuple[str, str, str]]:
        """The purpose (`test`, `lint`), action and shape of each part of a call that does a project's usual work."""
        return []

    def runs(self, call: CallT, command: str, unless: Sequence[str]) -> bool:
        """Whether a call does what a person would write as `command`, and is none of the exceptions."""
        name, *rest = command.replace("(", " ").split() or [""]
        is_the_tool = name in (call.tool, bare_name(call.tool)) and (not rest or "(" in command)
        return is_the_tool or f"{call.shape} ".startswith(f"{command} ")

    def offered(self, call: CallT, answer: str) -> list[str]:
        """The names in the answer to a survey."""
        return NAME.findall(answer)

    def used(self, asked: CallT, later: Call) -> frozenset[str]:
        """The names from a survey's answer that a later call may have taken."""
        if later.columns and not later.survey:
            return later.names if set(asked.about) <= later.names else frozenset()
        return frozenset(later.about) if later.survey else later.names
