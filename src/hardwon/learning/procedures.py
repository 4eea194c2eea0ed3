"""Lessons from runs that went right first time: the order of the calls that led to the goal."""

import re
from collections.abc import Iterator

from hardwon.calls.shell import runs_own_code
from hardwon.cards.lessons import Lesson, LessonKey, ProcedureDetail, ProcedureStep
from hardwon.ids import digest
from hardwon.learning.run import Move, Run
from hardwon.privacy.lexicon import words
from hardwon.privacy.orders import orders_in
from hardwon.traces.echo import echoes

_MAX_STEPS = 8
_SETS_UP = re.compile(r"\b(?:(?:log|sign) ?(?:in|out)|auth\w*|token|session|(?:dis)?connect|navigate|activate)\b")
_NO_METHOD = re.compile(r"\b(?:human|escalate|hand ?off|final answer|finish|done|think|calculate)\b")


def procedure_lessons(run: Run, *, verified: bool) -> Iterator[Lesson]:
    """For a run that succeeded."""
    if any(move.error for move in run.moves):
        return
    moves = [move for move in run.moves if move.step.succeeded and _is_part_of_the_method(move)]
    deeds = [m for m in moves if m.call.effect == "act" and not _SETS_UP.search(" ".join(words(m.call.action)))]
    goal = next(reversed(deeds or moves), None)
    if goal is None:
        return
    before = {move.call.action: move for move in reversed(moves) if move.index < goal.index}
    path = [*sorted((m for m in before.values() if m.call.action != goal.call.action), key=lambda m: m.index), goal]
    if not 2 <= len(path) <= _MAX_STEPS or _was_told(run, path):
        return
    if goal.call.effect == "look" and (not _builds_on(goal, path[:-1]) or goal.call.about):
        return
    steps = [ProcedureStep(action=move.call.action, call=move.call.shape) for move in path]
    detail = ProcedureDetail(tool=goal.call.tool, steps=steps, verified=verified, topic=run.topic)
    for scope in run.scopes_of(goal):
        key = LessonKey(scope, "procedure", digest(goal.call.tool, goal.call.action))
        yield Lesson(key, detail, tuple(move.index for move in path))


def _is_part_of_the_method(move: Move) -> bool:
    """Not thinking aloud or handing over; nor reading, editing and throwaway scripts, which differ with each task."""
    call = move.call
    if _NO_METHOD.search(" ".join(words(call.tool))):
        return False
    if call.language in ("shell", "sql"):
        return call.effect == "act" and not runs_own_code(call.action)
    return call.effect != "edit" and (call.effect == "act" or not move.is_quiet)


def _builds_on(goal: Move, earlier: list[Move]) -> bool:
    """Independent look-ups have no order worth learning, unless something has to be done first."""
    needed = [operand for operand in goal.call.operands if len(operand) > 2]
    return any(
        move.call.effect == "act" or any(operand in (move.step.result or "").lower() for operand in needed)
        for move in earlier
    )


def _was_told(run: Run, path: list[Move]) -> bool:
    """A run that follows a recalled card, or a tool's orders, is no fresh evidence for them."""
    texts = [run.trace.task, *(m.text for m in run.trace.messages), *(move.step.result or "" for move in path)]
    recalled = " ".join(echo for text in texts for echo in echoes(text))
    if all(move.call.action in recalled for move in path if not echoes(move.step.result or "")):
        return True
    orders = [set(words(order)) for move in path for order in orders_in((move.step.result or "")[:4000])]
    return any(set(words(move.call.action)) <= order for move in path[1:] for order in orders)
