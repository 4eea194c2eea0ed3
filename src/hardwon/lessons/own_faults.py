"""Tells an error that the next task may meet from one that lies in this task's own files and slips."""

import re

from hardwon.calls import symptoms
from hardwon.calls.registry import language_of
from hardwon.lessons.episodes import HORIZON, Resolution
from hardwon.lessons.run import Move, Run


def is_a_lesson(run: Run, failed: Move, resolution: Resolution) -> bool:
    assert failed.failure
    call, error, fix = failed.call, failed.failure.error, resolution.fix
    if not error.quotation:
        return False
    if symptoms.is_missing_path(error.line) and (call.paths or "<path>" in error.quotation):  # a kind of its own
        return bool(fix and any(tweak.how == "form" for tweak in fix.tweaks)) or _was_yet_to_be_made(failed, resolution)
    if fix:
        return True
    if call.effect == "edit" or symptoms.is_from_a_guard(failed.failure.output[:3000]):
        return False
    if symptoms.is_not_installed(error.line):
        return not _is_made_up(run, failed)
    if not (language_of(call).runs_files or call.runs_own_code):
        return True
    # What an edit mends, or may have brought about, lies in the task's own files.
    end = resolution.by or run.moves[min(failed.index + HORIZON, len(run.moves) - 1)]
    is_rewritten = call.script != end.call.script and end is resolution.by
    start = failed if resolution.by or symptoms.is_about_the_setup(error.line) else run.moves[0]
    return not (is_rewritten or run.edits_between(start, end))


def is_imported(run: Run, module: str) -> bool:
    """By code that the run wrote."""
    statement = rf"""\b(?:import|from|require)[ (]+['"]?{re.escape(module)}\b"""
    return bool(re.search(statement, run.once(_own_code)))


def _was_yet_to_be_made(failed: Move, resolution: Resolution) -> bool:
    """A program lacked what an earlier step makes. An exception would read the same for any file."""
    assert failed.error
    is_a_program = failed.call.effect == "act" and not failed.call.runs_own_code
    return (
        bool(resolution.steps)
        and resolution.proof != "guess"
        and is_a_program
        and not symptoms.is_exception(failed.error.line)
    )


def _is_made_up(run: Run, failed: Move) -> bool:
    """A module that the run has yet to write, or that it only ever named in a script's text."""
    assert failed.error
    names = {name.partition(".")[0] for name in failed.error.names}
    made = (
        part.partition(".")[0] for move in run.moves for w in move.call.writes if w.whole for part in w.path.split("/")
    )
    is_only_named = failed.call.runs_own_code and any(
        name in run.once(_own_code) and not is_imported(run, name) for name in names
    )
    return is_only_named or not names.isdisjoint(made)


def _own_code(run: Run) -> str:
    return "\n".join(text for move in run.moves for text in (move.call.script, *(w.text for w in move.call.writes)))
