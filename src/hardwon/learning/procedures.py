"""Lessons from runs that went right first time: the order of the calls that led to the goal."""

from collections.abc import Iterator

from hardwon.cards.lessons import Lesson, LessonKey, ProcedureDetail, ProcedureStep
from hardwon.ids import digest
from hardwon.learning.run import Move, Run
from hardwon.traces.echo import echoes
from hardwon.traces.lexicon import words
from hardwon.traces.quotation import orders_in

_MAX_STEPS = 8


def procedure_lessons(run: Run, *, verified: bool) -> Iterator[Lesson]:
    """For a run that succeeded."""
    if any(move.error for move in run.moves):
        return
    moves = [move for move in run.moves if move.step.succeeded and _is_part_of_the_method(move)]
    goal = next((move for move in reversed(moves) if move.call.effect == "act"), moves[-1] if moves else None)
    if goal is None:
        return
    before = {move.call.action: move for move in reversed(moves) if move.index < goal.index}
    path = [*sorted((m for m in before.values() if m.call.action != goal.call.action), key=lambda m: m.index), goal]
    if not 2 <= len(path) <= _MAX_STEPS or _was_told(run, path):
        return
    steps = [ProcedureStep(action=move.call.action, call=move.call.shape) for move in path]
    detail = ProcedureDetail(tool=goal.call.tool, steps=steps, verified=verified, topic=run.topic)
    for scope in run.scopes_of(goal):
        key = LessonKey(scope, "procedure", digest(goal.call.tool, goal.call.action))
        yield Lesson(key, detail, tuple(move.index for move in path))


def _is_part_of_the_method(move: Move) -> bool:
    """Reading around, editing and throwaway scripts differ from task to task. A tool's own look-ups do not."""
    call = move.call
    if call.language in ("shell", "sql"):
        return call.effect == "act" and "<script>" not in call.action and not call.action.endswith((" -c", " -e", " -"))
    return call.effect != "edit" and (call.effect == "act" or bool((move.step.result or "").strip()))


def _was_told(run: Run, path: list[Move]) -> bool:
    """A run that follows a recalled card, or a tool's orders, is no fresh evidence for them."""
    texts = [run.trace.task, *(message.text for message in run.trace.messages)]
    recalled = " ".join(echo for text in texts for echo in echoes(text))
    if all(move.call.action in recalled for move in path):
        return True
    orders = [set(words(order)) for move in path for order in orders_in((move.step.result or "")[:4000])]
    return any(set(words(move.call.action)) <= order for move in path[1:] for order in orders)
