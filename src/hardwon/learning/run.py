"""A trace, read closely enough to learn from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from hardwon.calls.reading import read_calls, tool_name
from hardwon.calls.shell import is_utility, runs_own_code
from hardwon.calls.shell_syntax import files_written
from hardwon.calls.signature import ErrorSignature, error_signature
from hardwon.privacy.lexicon import words
from hardwon.privacy.origins import Privacy
from hardwon.privacy.speech import topic
from hardwon.scopes import GENERAL, hosts_in_urls, site
from hardwon.traces.call import Call
from hardwon.traces.echo import without_echoes
from hardwon.traces.model import Step, Trace

_PAGE_VERBS = frozenset(
    {"browser", "click", "fill", "hover", "login", "page", "press", "scroll", "select", "submit", "type"}
)
_TESTS_FAILED = re.compile(
    r"\b\d+ (?:failed|failing|failures?|exceptions)\b|^FAILED \((?:failures|errors)=|^(?:--- )?FAIL\b|AssertionError"
    r"|test result: FAILED|Tests run: \d+",
    re.M,
)
_BUG = re.compile(
    r"(?:\w+\.)*(?:Assertion|Attribute|Indentation|Index|Key|Name|NotImplemented|Recursion|Reference|Runtime|Syntax"
    r"|Tab|Type|UnboundLocal|Value|ZeroDivision)Error\b"
)
_CODE_KEYS = frozenset({"code", "script", "source"})
_NO_SUCH_FILE = re.compile(r"no such file|file (?:or directory )?not found|does not exist", re.I)
_ENVIRONMENT = re.compile(
    r"command not found|: not found$|No module named|Cannot find module|permission denied|codec can't"
    r"|(?:invalid|illegal|unknown|unrecogni[sz]ed) (?:option|flag|argument)|timed out|not configured|not installed"
    r"|connection refused|environment variable|ImproperlyConfigured",
    re.I,
)


@dataclass(frozen=True)
class Move:
    """A step, with its place in the run and what it means."""

    index: int
    step: Step
    call: Call
    error: ErrorSignature | None
    """Set when the step failed in a way that says something about the tool."""

    @property
    def is_quiet(self) -> bool:
        return not (self.step.result or "").strip()

    @property
    def ran(self) -> bool:
        """Whether the call did its job. A test runner that reports failing tests did."""
        reported = self.step.failed and self.error is None and self.call.effect == "act"
        return self.step.succeeded or (reported and not _NO_SUCH_FILE.search((self.step.result or "")[:300]))


class Run:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.privacy = Privacy(trace)
        self.topic = [word for word in topic(without_echoes(trace.task)) if not self.privacy.is_personal(word)]
        self.moves = list(self._read_moves())

    def edits_between(self, first: Move, last: Move) -> bool:
        """Whether the task's own files may have changed from one step to the other, the last included."""
        return self._edits_so_far[last.index] > self._edits_so_far[first.index]

    def scopes_of(self, move: Move) -> tuple[str, ...]:
        """Where a step's lesson holds: the given scopes, and the site or service that the step dealt with."""
        own = [site(host) for host in move.call.hosts[:1] or self._page_host(move)]
        if move.step.server:
            own.append(f"service:{tool_name(move.step.server)}")
        if not own and move.call.language in ("plain", "http"):
            own = [site(host) for host in self._task_hosts]
        return tuple(dict.fromkeys([*self.trace.scopes, *own])) or (GENERAL,)

    @cached_property
    def _edits_so_far(self) -> list[int]:
        return list(accumulate(int(_may_edit(move.call)) for move in self.moves))

    @cached_property
    def _task_hosts(self) -> list[str]:
        return hosts_in_urls(self.trace.task)[:3]

    def _page_host(self, move: Move) -> tuple[str, ...]:
        """A click happens on the page that was opened last."""
        if _PAGE_VERBS.isdisjoint(words(move.call.tool)):
            return ()
        earlier = reversed(self.moves[max(0, move.index - 200) : move.index])
        return next((before.call.hosts[:1] for before in earlier if before.call.hosts), ())

    def _read_moves(self) -> Iterator[Move]:
        steps = self.trace.steps
        recent: list[frozenset[str]] = []
        for index, (step, call) in enumerate(zip(steps, read_calls(steps, self.privacy), strict=True)):
            error = None
            if step.failed and not step.interrupted:
                output = without_echoes(step.result or "")
                error = error_signature(output, call, self.privacy, frozenset().union(*recent))
                error = None if _is_the_work_itself(call, output, error) else error
            if call.language == "shell" and call.effect == "act":
                recent = [*recent[-30:], call.operands]
            yield Move(index, step, call, error)


def _may_edit(call: Call) -> bool:
    writes_files = call.language == "shell" and ("<script>" in call.shape or bool(files_written(call.code)))
    return call.effect == "edit" or writes_files


def is_about_the_environment(error: ErrorSignature) -> bool:
    return bool(_ENVIRONMENT.search(error.quotation))


def _is_the_work_itself(call: Call, output: str, error: ErrorSignature) -> bool:
    """A failing test, a bug in the code at hand or a probe that finds nothing is how such a task goes, not a lesson."""
    shows_a_bug = bool(_BUG.match(error.quotation) or _TESTS_FAILED.search(output[-2000:]))
    if call.language != "shell":
        runs_code = not _CODE_KEYS.isdisjoint(call.fields) or "test" in call.tool.lower()
        return runs_code and shows_a_bug
    if is_about_the_environment(error):  # unless a slip in quoting had the shell run a word of some text
        slipped = re.match(r"(\w+): command not found", error.quotation)
        return bool(slipped and slipped[1] not in call.shape and f"`{slipped[1]}`" in call.code)
    is_own_code = "<script>" in call.shape or runs_own_code(call.action)
    program, complainant = call.action.split()[0], error.quotation.partition(":")[0]
    is_probe = is_utility(program) or is_utility(complainant) or (program == "git" and call.effect != "act")
    is_mistyped_path = "<path>" in error.quotation and _NO_SUCH_FILE.search(error.quotation)
    return shows_a_bug or is_own_code or is_probe or bool(is_mistyped_path)
