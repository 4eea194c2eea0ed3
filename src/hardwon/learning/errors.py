"""Lessons from errors: recoveries and pitfalls."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from hardwon.cards.lessons import ErrorDetail, Fix, Lesson, LessonKey
from hardwon.cards.merge import LENT
from hardwon.ids import digest
from hardwon.learning.fixes import Resolution, resolve
from hardwon.learning.run import Move, Run, is_about_the_environment
from hardwon.privacy.lexicon import FILLER, words
from hardwon.privacy.orders import orders_in
from hardwon.scopes import GENERAL, is_transferable
from hardwon.traces.echo import without_echoes

_GONE = re.compile(r"\b(?:410|gone|deprecated|removed|retired|sunset|no longer|unknown tool|command not found)\b", re.I)
_DROPS_A_GUARD = frozenset({"bypass", "disable", "force", "insecure", "skip", "sudo", "unsafe", "verify"})
_MAX_CITED_STEPS = 20


@dataclass(frozen=True)
class Episode:
    """Every time that one run met one error."""

    failures: list[Move]
    resolutions: list[Resolution]

    @cached_property
    def resolved(self) -> tuple[Move, Resolution]:
        """The failure that shows the fix best: the last before a fix, since it differs from the fix the least."""
        pairs = list(zip(self.failures, self.resolutions, strict=True))
        fixed = [pair for pair in pairs if pair[1].fix] or [pair for pair in pairs if pair[1].by] or pairs[:1]
        return [pair for pair in fixed if pair[1].by is fixed[0][1].by][-1]

    @property
    def is_resolved(self) -> bool:
        return self.resolutions[-1].by is not None

    def wasted_steps(self, run: Run) -> list[int]:
        """The failures, and the looking around between the first of them and the fix."""
        detour = (move for move in self.detour(run) if move.call.effect == "look" and not move.error)
        return sorted(move.index for move in (*self.failures, *detour))

    def detour(self, run: Run) -> list[Move]:
        by = self.resolved[1].by
        return run.moves[self.failures[0].index + 1 : by.index] if by else []

    @property
    def in_vain(self) -> list[Fix]:
        fix = self.resolved[1].fix
        tried = {attempt["key"]: attempt for resolution in self.resolutions for attempt in resolution.in_vain}
        return [attempt for key, attempt in tried.items() if not fix or key != fix["key"]][:3]


def episodes(run: Run) -> list[Episode]:
    grouped: dict[tuple[str, tuple[str, ...]], list[Move]] = {}
    for move in run.moves:
        if move.error:
            grouped.setdefault((move.error.key, run.scopes_of(move)), []).append(move)
    return [Episode(moves, [resolve(run, move) for move in moves]) for moves in grouped.values()]


def error_lessons(run: Run, episode: Episode, *, trusted: bool) -> Iterator[Lesson]:
    failed, resolution = episode.resolved
    assert failed.error
    detail = _detail(run, episode, trusted)
    if not detail["fix"] and (not detail["quotation"] or _was_mended_by_editing(run, episode)):
        return
    cited = [move.index for move in episode.failures][:_MAX_CITED_STEPS] + (
        [resolution.by.index] if resolution.by else []
    )
    steps, scopes = tuple(sorted(set(cited))), run.scopes_of(failed)
    for scope in scopes:
        yield Lesson(LessonKey(scope, "error", failed.error.key), detail, steps)
    # The names in one database's error say nothing about another's.
    is_local = failed.call.language == "sql" and any(
        name.lower().rpartition(".")[2] in failed.call.names for name in detail["names"]
    )
    if not is_local and GENERAL not in scopes and not all(map(is_transferable, scopes)):
        claim = digest(failed.error.key, detail["fix"] and detail["fix"]["key"])
        yield Lesson(LessonKey(GENERAL, "error", LENT + claim), detail, steps, lent_by=scopes[0])


def _was_mended_by_editing(run: Run, episode: Episode) -> bool:
    """Then the fault lay in the task's own files, like a failing test."""
    failed, resolution = episode.resolved
    assert failed.error
    if failed.call.effect == "edit":
        return resolution.by is not None
    if failed.call.language != "shell" or is_about_the_environment(failed.error):
        return False
    return run.edits_between(failed, resolution.by) if resolution.by else run.edits_between(run.moves[0], failed)


def _detail(run: Run, episode: Episode, trusted: bool) -> ErrorDetail:
    failed, resolution = episode.resolved
    assert failed.error
    fix = resolution.fix
    if fix and resolution.by and _was_dictated(run, fix, resolution.by):
        fix = None
    is_missing_route = (
        failed.call.language == "http" and "404" in failed.error.quotation and "<id>" not in failed.call.shape
    )
    return ErrorDetail(
        tool=failed.call.tool,
        language=failed.call.language,
        action=failed.call.action,
        call=failed.call.shape,
        quotation=failed.error.quotation,
        shape=failed.error.shape,
        names=list(failed.error.names),
        fix=fix,
        in_vain=[tried for tried in episode.in_vain if not _was_dictated(run, tried, episode.failures[-1])],
        surveys=sorted({move.call.survey for move in episode.detour(run) if move.call.survey and move.step.succeeded}),
        gone=is_missing_route or bool(_GONE.search(failed.error.quotation)),
        trusted=trusted,
        wasted=len(episode.wasted_steps(run)),
        topic=run.topic,
    )


def _was_dictated(run: Run, fix: Fix, applied_in: Move) -> bool:
    """Whether the agent only did what some tool's output ordered. Repeating that would pass the order on."""
    advised = {word for code in re.findall(r"`([^`]*)`", fix["say"]) for word in words(code)} - FILLER
    earlier = run.moves[max(0, applied_in.index - 30) : applied_in.index]
    novel = advised - {word for move in earlier if move.error for word in words(move.call.shape)} - {"true", "false"}
    # Source code and manuals are full of "always", so what a shell prints counts only against a fix that drops a guard.
    heeded = [move for move in earlier if move.call.language != "shell" or move.error or novel & _DROPS_A_GUARD]
    orders = (order for move in heeded for order in orders_in(without_echoes(move.step.result or "")[:4000]))
    return bool(novel) and any(len(novel & set(words(order))) * 2 > len(novel) for order in orders)
