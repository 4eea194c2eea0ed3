"""A trace, read closely enough to learn from."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import accumulate
from typing import TypeVar, cast

from hardwon.calls import symptoms
from hardwon.calls.browser.language import entered_words, is_browsing
from hardwon.calls.language import Failure, Reading
from hardwon.calls.registry import language_of, read_call, read_failure, tool_name
from hardwon.calls.shell import hides_failure
from hardwon.calls.signature import ErrorSignature
from hardwon.lessons.directives import Directive, directives
from hardwon.lessons.tallies import is_banned
from hardwon.privacy.lexicon import words
from hardwon.privacy.origins import Privacy
from hardwon.privacy.speech import topic
from hardwon.scopes import GENERAL, home, hosts_in_urls, site
from hardwon.traces.call import Call
from hardwon.traces.echo import without_echoes
from hardwon.traces.model import Step, Trace

T = TypeVar("T")
TRUSTED_SCOPES = ("repo:*",)
_PAGE_VERBS = frozenset(
    {"browser", "click", "fill", "hover", "login", "page", "press", "scroll", "select", "submit", "type"}
)
_RELATIVE_PATH = re.compile(r"(?<![\w/.~-])(?:\./)?((?:[\w.-]+/)+[\w.-]+)")


def is_trusted(scope: str, patterns: Sequence[str]) -> bool:
    return scope != GENERAL and any(fnmatchcase(scope, pattern) for pattern in patterns)


@dataclass(frozen=True)
class Move:
    """A step, with its place in the run and what it means."""

    index: int
    step: Step
    call: Call
    failure: Failure[Call] | None = None
    is_the_work: bool = False
    """Whether its failure is how the task goes, like a failing test, and says nothing about the tool."""

    @property
    def error(self) -> ErrorSignature | None:
        """Set when the step failed in a way that says something about the tool."""
        return self.failure.error if self.failure and not self.is_the_work else None

    @property
    def is_quiet(self) -> bool:
        return not (self.step.result or "").strip()

    @property
    def ran(self) -> bool:
        """Whether the call did its job. A test runner that reports failing tests did."""
        reports = (
            self.failure is not None and self.is_the_work and not symptoms.is_missing_path(self.failure.error.line)
        )
        return self.step.succeeded or (reports and self.call.effect == "act")


class Run:
    """A run as it may be told in its trusted scopes, or else in its others: the two differ in what a card may hold."""

    def __init__(
        self, trace: Trace, trusted_scopes: Sequence[str] = TRUSTED_SCOPES, *, trusted: bool | None = None
    ) -> None:
        trace = replace(trace, scopes=tuple(dict.fromkeys(map(home, trace.scopes))))
        self.trace, self._patterns = trace, trusted_scopes
        self.trusted = any(is_trusted(scope, trusted_scopes) for scope in trace.scopes) if trusted is None else trusted
        self.privacy = Privacy(trace)
        self.reading = Reading(self.privacy, self.trusted)
        self._readings: dict[object, object] = {}
        self.moves = list(self._read_moves())
        entered = entered_words(move.step for move in self.moves if is_browsing(move.call))
        about = topic(without_echoes(trace.task))
        self.topic = tuple(word for word in about if word not in entered and not self.privacy.is_personal(word))

    def once(self, reading: Callable[["Run"], T]) -> T:
        """For a reading of the run that several kinds of lesson need."""
        if reading not in self._readings:
            self._readings[reading] = reading(self)
        return cast(T, self._readings[reading])

    def is_trusted(self, scope: str) -> bool:
        return is_trusted(scope, self._patterns)

    @cached_property
    def views(self) -> list["Run"]:
        """Itself, and the other telling if any of its scopes needs that."""
        scopes = {scope for move in self.moves for scope in self.all_scopes_of(move)} | set(self.trace.scopes)
        is_whole = all(self.is_trusted(scope) == self.trusted for scope in scopes)
        return [self] if is_whole else [self, Run(self.trace, self._patterns, trusted=not self.trusted)]

    def view(self, *, trusted: bool) -> "Run":
        found = (view for view in self.views if view.trusted == trusted)
        return next(found, None) or Run(self.trace, self._patterns, trusted=trusted)

    @cached_property
    def scopes(self) -> tuple[str, ...]:
        """Where a lesson of the run as a whole holds."""
        return self.in_view(self.trace.scopes or (GENERAL,))

    def scopes_of(self, move: Move) -> tuple[str, ...]:
        return self.in_view(self.all_scopes_of(move))

    def all_scopes_of(self, move: Move) -> tuple[str, ...]:
        """Where a step's lesson holds: the given scopes, and the site or service that the step dealt with."""
        own = [site(host) for host in move.call.hosts[:1] or self._page_host(move)]
        if move.step.server:
            own.append(f"service:{tool_name(move.step.server)}")
        if not own and (move.call.fields or not move.call.code) and not language_of(move.call).runs_files:
            own = [site(host) for host in self._task_hosts if not language_of(move.call).has_catalogue]
        return tuple(dict.fromkeys([*self.trace.scopes, *own])) or (GENERAL,)

    def edits_between(self, first: Move, last: Move) -> bool:
        """Whether the task's own files may have changed from one step to the other, the last included."""
        return self._edits_so_far[last.index] > self._edits_so_far[first.index]

    def is_off_limits(self, move: Move) -> bool:
        """Whether the operator forbade the call, or it does what a person or a policy had refused."""
        before = self.moves[max(0, move.index - 10) : move.index] if move.call.code else []
        was_refused = any(earlier.step.interrupted and earlier.call.action == move.call.action for earlier in before)
        return was_refused or is_banned(move.call.shape, self._bans)

    @cached_property
    def directives(self) -> list[Directive]:
        return directives(self.trace)

    def relative(self, path: str) -> str | None:
        """A path from the repository's root. None for one outside it, or where the root cannot be told."""
        if path.startswith(("/", "~")):
            path = path.removeprefix(f"{self.root}/") if self.root else path
        is_inside = not path.startswith(("/", "~", "..")) and not re.search(r"[*$]", path)
        return path.removeprefix("./").removesuffix("/...").rstrip("/") or None if is_inside else None

    @cached_property
    def root(self) -> str:
        """As the reader gave it, or else the folder from which most relative paths lead to the run's absolute ones."""
        if isinstance(given := self.trace.metadata.get("root"), str) and given:
            return given.rstrip("/")
        absolute = {path for move in self.moves for path in move.call.paths if path.startswith("/")}
        texts = (
            f"{move.call.code} {' '.join(move.call.paths)} {(move.step.result or '')[:600]}" for move in self.moves
        )
        relative = {path.rstrip(".") for text in texts for path in _RELATIVE_PATH.findall(text)}
        folders = {path.rpartition("/")[0] for path in relative if path.count("/") > 1}
        votes = Counter(
            path[: cut.start()]
            for path in absolute
            for cut in re.finditer("/", path)
            if path[cut.end() :] in relative or path[cut.end() :].rpartition("/")[0] in folders
        )
        names = [scope.rpartition("/")[2].removeprefix("repo:") for scope in self.trace.scopes]
        by_name = Counter(
            path.partition(f"/{name}/")[0] + f"/{name}"
            for path in absolute
            for name in names
            if f"/{name}/" in path and "worktree" not in path
        )
        found = votes or by_name
        root = min(found, key=lambda root: (-found[root], len(root)), default="")
        return root.rpartition("/")[0] if not votes and self._may_be_a_package(root, absolute) else root

    def _may_be_a_package(self, folder: str, paths: set[str]) -> bool:
        """A container has its checkout in a top folder, so `/app/shop` may well be the package in the checkout `/app`.

        Paths that keep the folder's name lead to the file either way.
        """
        marks = (f"{folder}/.", f"{folder}/{folder.rpartition('/')[2]}/")
        is_entered = any(move.call.enters == folder for move in self.moves)
        return folder.count("/") == 2 and not is_entered and not any(path.startswith(marks) for path in paths)

    def in_view(self, scopes: Sequence[str]) -> tuple[str, ...]:
        return tuple(scope for scope in scopes if self.is_trusted(scope) == self.trusted)

    @cached_property
    def _bans(self) -> list[str]:
        return [directive.forbids for directive in self.directives if directive.forbids]

    @cached_property
    def _edits_so_far(self) -> list[int]:
        return list(accumulate(int(move.call.moves_files and not move.step.interrupted) for move in self.moves))

    @cached_property
    def _task_hosts(self) -> list[str]:
        return [] if self.trusted or self.trace.metadata.get("root") else hosts_in_urls(self.trace.task)[:3]

    def _page_host(self, move: Move) -> tuple[str, ...]:
        """A click happens on the page that was opened last."""
        if _PAGE_VERBS.isdisjoint(words(move.call.tool)):
            return ()
        earlier = reversed(self.moves[max(0, move.index - 200) : move.index])
        return next((before.call.hosts[:1] for before in earlier if before.call.hosts), ())

    def _read_moves(self) -> Iterator[Move]:
        recent: list[frozenset[str]] = []
        for index, step in enumerate(self.trace.steps):
            call = read_call(step, self.reading)
            if (
                step.succeeded
                and step.exit_code in (0, None)
                and call.code
                and hides_failure(step.tool, step.arguments, step.result or "")
            ):
                step = replace(step, failed=True)
            if step.failed and not step.interrupted:
                failure = read_failure(
                    call, without_echoes(step.result or ""), self.reading, frozenset().union(*recent)
                )
                yield Move(index, step, call, failure, language_of(call).is_the_work(failure))
            else:
                yield Move(index, step, call)
            if language_of(call).runs_files and call.effect == "act":
                recent = [*recent[-30:], call.operands]
