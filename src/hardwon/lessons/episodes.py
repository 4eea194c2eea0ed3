"""Follows each error of a run up to the first attempt in which it is gone, and weighs what changed on the way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property, partial
from itertools import groupby
from typing import Any, Literal

from hardwon.calls import symptoms
from hardwon.calls.fix import RETRY, USER, Difference, Fix
from hardwon.calls.language import Failure
from hardwon.calls.registry import language_of
from hardwon.calls.signature import ErrorSignature, wording
from hardwon.calls.tools import bare_name
from hardwon.lessons.run import Move, Run
from hardwon.privacy.lexicon import is_everyday, words
from hardwon.traces.call import Call

HORIZON = 15
"""How many steps after an error its fix is looked for."""
_WORDS_IN_A_CAUSE = 5

Proof = Literal["named", "alone", "guess", "unconfirmed"]
"""The error itself names the fix; nothing else changed; something else did, which may have been the cause; or nothing
else did, but the fix may have worked by chance, or for this task alone."""
UNPROVED: tuple[Proof, ...] = ("guess", "unconfirmed")


@dataclass(frozen=True)
class Resolution:
    by: Move | None = None
    """The first attempt in which the error is gone."""
    fix: Fix | None = None
    proof: Proof = "guess"
    blames: str = ""
    only_adds: bool = False
    in_vain: tuple[Fix, ...] = ()
    steps: tuple[Move, ...] = ()
    """The calls in between that the fix consists of."""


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

    @property
    def in_vain(self) -> list[Fix]:
        fix = self.resolved[1].fix
        tried = {attempt.key: attempt for resolution in self.resolutions for attempt in resolution.in_vain}
        return [attempt for key, attempt in tried.items() if not fix or key != fix.key][:3]

    def wasted_steps(self, run: Run) -> list[int]:
        """The failures, and the looking around between the first of them and the fix."""
        needed = self.resolved[1].steps
        detour = (m for m in self.detour(run) if m.call.effect == "look" and not m.error and m not in needed)
        return sorted(move.index for move in (*self.failures, *detour))

    def detour(self, run: Run) -> list[Move]:
        by = self.resolved[1].by
        return run.moves[self.failures[0].index + 1 : by.index] if by else []


def episodes(run: Run) -> list[Episode]:
    return run.once(_episodes)


def _episodes(run: Run) -> list[Episode]:
    grouped: dict[tuple[str, tuple[str, ...]], list[Move]] = {}
    for move in (_reconsidered(run, move) for move in run.moves):
        if move.error:
            grouped.setdefault((move.error.key, run.all_scopes_of(move)), []).append(move)
    return [Episode(moves, [_weighed(run, move) for move in moves]) for moves in grouped.values()]


def _reconsidered(run: Run, move: Move) -> Move:
    """What passes for a bug in the code at hand is none, if it goes when only the way of running the code changes.

    An option may merely silence a test's or a compiler's findings, so there the command has to stay as it was.
    """
    if not (move.failure and move.is_the_work and move.call.code) or symptoms.is_slip(move.failure.error.line):
        return move
    is_a_finding = _is_a_finding(move)
    if not (_gives_a_cause(move.failure.error) if is_a_finding else symptoms.is_exception(move.failure.error.line)):
        return move
    found = _resolve(run, as_an_error := replace(move, is_the_work=False))
    if found.fix is None:
        return move
    keeps_the_command = found.fix.call.endswith(f" {move.call.shape}") if is_a_finding else found.only_adds
    is_set_up = keeps_the_command or found.fix.kind == "before"
    return as_an_error if is_set_up and found.proof == "alone" and found.by and found.by.step.succeeded else move


def _is_a_finding(move: Move) -> bool:
    return bool(move.failure and move.is_the_work and symptoms.reports_on_the_code(move.failure.output))


def _gives_a_cause(error: ErrorSignature) -> bool:
    """A tally or a task runner's verdict reads the same whatever is wrong, so its card would answer every failure."""
    is_a_sentence = len(wording(error.quotation).split()) >= _WORDS_IN_A_CAUSE
    return symptoms.is_diagnostic(error.line) or (is_a_sentence and not symptoms.reports_on_the_code(error.line))


def _weighed(run: Run, failed: Move) -> Resolution:
    """A test may pass the next time by chance, so it takes a second task to show what cured a finding."""
    found = _resolve(run, failed)
    return replace(found, proof="unconfirmed") if _is_a_finding(run.moves[failed.index]) else found


def fix_of(run: Run, failed: Move) -> Fix | None:
    return next((e.resolved[1].fix for e in episodes(run) if failed.index in [move.index for move in e.failures]), None)


def following(run: Run, failed: Move, horizon: int) -> list[Move]:
    """Calls made in parallel with a failed one are no reaction to it."""
    batch = failed.step.batch
    return [
        m for m in run.moves[failed.index + 1 : failed.index + 1 + horizon] if batch is None or m.step.batch != batch
    ]


def _resolve(run: Run, failed: Move) -> Resolution:
    assert failed.failure
    failure, language, later = failed.failure, language_of(failed.call), following(run, failed, HORIZON)
    same_tool = (m for m in later if (m.call.tool, m.call.language) == (failed.call.tool, failed.call.language))
    tries = _before_a_refusal(
        _own_retries(failed, [move for move in same_tool if language.same_aim(failure, move.call)])
    )
    in_vain: list[Fix] = []
    for n, attempt in enumerate(tries):
        difference = language.difference(failure, attempt.call, partial(_origin, run, failed, attempt))
        if _is_gone(failed, attempt, difference) and not _only_clears_the_way(failed, attempt, tries[n + 1 :]):
            found = _explain(run, failed, attempt, difference, later)
            is_doubtful = not any(move.ran for move in tries[n:]) and found.proof != "named"
            return replace(found, in_vain=tuple(in_vain), proof="guess" if is_doubtful else found.proof)
        if attempt.error and (fix := _explain(run, failed, attempt, difference, later).fix):
            in_vain.append(fix)
    for other in _before_a_refusal(later[:5]):
        is_candidate = other.step.succeeded and other.call.tool != failed.call.tool
        if is_candidate and (difference := language.stands_in(failure, other.call)):
            proof: Proof = "named" if difference.is_named else "alone"
            return Resolution(other, difference.fix, proof, difference.blames, in_vain=tuple(in_vain))
    return Resolution(in_vain=tuple(in_vain))


def _own_retries(failed: Move, tries: Sequence[Move]) -> list[Move]:
    """Of calls that are retried side by side, each has its own: the one that is most like it."""

    def likeness(move: Move) -> float:
        ours, theirs = (words(str(one.step.arguments)[:1000]) for one in (failed, move))
        return SequenceMatcher(None, ours, theirs).ratio()

    if failed.step.batch is None:
        return list(tries)
    batches = (
        list(group) for _, group in groupby(tries, lambda m: -1 - m.index if m.step.batch is None else m.step.batch)
    )
    return [max(batch, key=likeness) if len(batch) > 1 else batch[0] for batch in batches]


def _before_a_refusal(moves: Sequence[Move]) -> list[Move]:
    """What works after a person or a policy has said no is a way round them."""
    end = next((n for n, move in enumerate(moves) if move.step.interrupted), len(moves))
    return [move for move in moves[:end] if move.step.result is not None]


def _is_gone(failed: Move, attempt: Move, difference: Difference | None) -> bool:
    """Another error in its place is progress, unless the attempt is another call, or is blamed for what it changed."""
    assert failed.failure
    if attempt.failure is None:
        return True
    if attempt.failure.error.key == failed.failure.error.key:
        return False
    if attempt.is_the_work:
        return True
    fix = difference and difference.fix
    introduced = (
        [fix.call if fix.kind == "rename" else "", *(_introduced(t.how, t.name, t.value) for t in fix.tweaks)]
        if fix
        else []
    )
    is_blamed = any(map(attempt.failure.names, introduced))
    return attempt.call.action == failed.call.action and not is_blamed and not _is_same_rule(failed, attempt)


def _introduced(how: str, name: str, value: str) -> str:
    return value.strip('"') if how in ("swap", "use") else name if how == "add" else ""


def _is_same_rule(failed: Move, attempt: Move) -> bool:
    """The same complaint about another value, where the new value is the agent's next guess."""
    assert failed.error and attempt.error
    is_old_name = bool(attempt.error.names) and all(
        name.lower().rpartition(".")[2] in failed.call.names for name in attempt.error.names
    )
    return (
        attempt.error.shape == failed.error.shape and symptoms.is_missing_thing(failed.error.line) and not is_old_name
    )


def _only_clears_the_way(failed: Move, attempt: Move, rest: Sequence[Move]) -> bool:
    """If the very call works next, another call of its tool has only prepared it, as a click on a banner does."""
    if attempt.step.arguments == failed.step.arguments or not attempt.ran:
        return False
    is_retried = any(move.ran and move.step.arguments == failed.step.arguments for move in rest[:2])
    # A command that exits quietly may have done nothing. If the agent went on to another, so do we.
    went_on = attempt.is_quiet and any(m.ran and not m.is_quiet and m.call.action != attempt.call.action for m in rest)
    return (is_retried and not failed.call.code) or (went_on and attempt.call.action != failed.call.action)


def _explain(run: Run, failed: Move, attempt: Move, difference: Difference | None, later: Sequence[Move]) -> Resolution:
    assert failed.failure
    if symptoms.is_from_a_guard(failed.failure.output[:3000]) or run.is_off_limits(attempt):
        return Resolution(attempt)
    between = [move for move in later if move.index < attempt.index and move.step.succeeded]
    steps = [m for m in between if language_of(m.call).prepares(m.call, failed.failure) and not run.is_off_limits(m)]
    named = [move for move in steps if _is_asked_for(move.call, failed.failure)]
    is_edited = _reads_files(failed.call) and run.edits_between(failed, attempt)
    if difference and difference.fix and (difference.is_named or not named):
        edited = (write.path.rpartition("/")[2] for move in between for write in move.call.writes)
        if difference.fix.tweaks and not difference.is_named and any(map(failed.failure.names, edited)):
            return Resolution(attempt)  # the file that the error blames was mended, and the option came along
        has_rivals = steps or is_edited or difference.is_mixed or _asks_for_another(failed.failure, difference.fix)
        unrivalled: Proof = "unconfirmed" if difference.may_be_the_tasks else "alone"
        proof: Proof = "named" if difference.is_named else "guess" if has_rivals else unrivalled
        fix = difference.fix
        if fix.kind == "call" and attempt.call.enters != failed.call.enters:
            fix = replace(fix, call=in_its_folder(run, attempt, fix.call))
        return Resolution(attempt, fix, proof, difference.blames, difference.only_adds)
    if steps and not named and symptoms.is_passing(failed.failure.error.line):
        return Resolution(attempt)  # the step may have helped, or the time that it took
    if chosen := list({move.call.action: move for move in named or steps}.values()):
        is_alone = len(chosen) == 1 and not is_edited and difference is None
        fix = _steps_before(run, failed, chosen[-2:])
        return Resolution(
            attempt, fix, "named" if named else "alone" if is_alone else "guess", steps=tuple(chosen[-2:])
        )
    if difference or is_edited or attempt.call.code != failed.call.code:
        return Resolution(attempt)
    was_helped = any(m.role == "user" and failed.index < m.position <= attempt.index for m in run.trace.messages)
    return Resolution(
        attempt, RETRY, "guess" if was_helped or any(m.call.effect != "look" for m in between) else "alone"
    )


def in_its_folder(run: Run, move: Move, call: str) -> str:
    """With the `cd` that it needs when it is run from the repository's root."""
    folder = run.relative(move.call.enters) if run.trusted and move.call.enters else None
    is_shown = folder and folder != "." and folder.count("/") < 2 and not call.startswith("cd ")
    return f"cd {folder} && {call}" if is_shown and run.reading.own_files.isdisjoint(str(folder).split("/")) else call


def _asks_for_another(failure: Failure[Call], fix: Fix) -> bool:
    """After "not found", any call that asks for something else works."""
    is_another = all(tweak.how in ("change", "use") and not tweak.source for tweak in fix.tweaks)
    return bool(fix.tweaks) and is_another and symptoms.is_missing_thing(failure.error.line)


def _reads_files(call: Call) -> bool:
    return language_of(call).runs_files or call.runs_own_code


def _is_asked_for(step: Call, failure: Failure[Call]) -> bool:
    """Whether the error names the step, or the thing that the step supplies."""
    if step.effect == "look" or step.action in failure.output[:2000]:
        return True
    supplied = {*step.shape.split(), *(operand.rpartition("/")[2] for operand in step.operands)}
    if step.code:
        return (
            any(name in supplied or name.lower() in supplied for name in failure.error.names) or step.effect == "edit"
        )
    said = {word[:5] for word in words(failure.error.line)}
    verbs = [word for word in words(bare_name(step.tool)) if word not in words(failure.call.tool)]
    return bool(verbs) and all(word[:5] in said for word in verbs)


def _steps_before(run: Run, failed: Move, steps: Sequence[Move]) -> Fix:
    assert failed.failure
    calls = [language_of(m.call).as_step(m.call, failed.call, run.reading) for m in steps]
    spelled = [language_of(m.call).spelled(m.call, failed.failure) for m in steps]
    return Fix.of_steps((move.call.action for move in steps), calls, steps[-1].call.action, spelled)


def _origin(run: Run, failed: Move, attempt: Move, value: Any) -> str:
    """Where the agent found the value that worked."""
    if not isinstance(value, str) or len(value) < 3:
        return ""
    # An everyday word stands in any output by chance, unless the agent has only just gone to look for it.
    start = failed.index if value.isalpha() and is_everyday(value) else max(0, attempt.index - 50)
    for move in reversed(run.moves[start : attempt.index]):
        if move.step.succeeded and value in (move.step.result or "") and value.lower() not in move.call.operands:
            return move.call.action
    asked = (m for m in run.trace.messages if m.role == "user" and failed.index < m.position <= attempt.index)
    return USER if any(value in message.text for message in asked) else ""
