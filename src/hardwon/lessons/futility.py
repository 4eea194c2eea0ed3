"""When an error's card may stop a call: its form has never worked in the scope, and this run has not seen to that."""

import json
from collections.abc import Sequence

from hardwon.calls.fix import Fix, Tweak
from hardwon.lessons import tallies
from hardwon.lessons.model import Sighting
from hardwon.lessons.proof import ErrorDetail
from hardwon.lessons.proposal import Proposal
from hardwon.traces.call import ELLIPSIS, Call

_TASKS_WITH_A_FIX, _TASKS_WITHOUT = 2, 3
_SHOWS_IN_THE_CALL = frozenset({"add", "drop", "swap", "use"})


def suspect_form(sightings: Sequence[Sighting[ErrorDetail]], typical: ErrorDetail, fix: Fix | None) -> str:
    """The form of call that met the error. "" if too few tasks did, or if the fix would not show in a call."""
    is_visible = fix is None or (fix.kind not in ("retry", "rename") and all(map(_shows, fix.tweaks)))
    is_known = tallies.tasks(sightings) >= (_TASKS_WITH_A_FIX if fix else _TASKS_WITHOUT)
    return (typical.blames or typical.action) if is_visible and is_known else ""


def is_seen_to(proposal: Proposal, form: str, failed: str, names: Sequence[str], fix: Fix | None) -> bool:
    """Whether this call differs from the `failed` one as the fix says, or the run has prepared for it, or tried it."""
    if fix and _has_the_fix(proposal, failed, fix):
        return True
    missing = {form.partition(" ")[0], *names}
    calls = [proposal.call, *proposal.done]
    is_installed = any("install" in (parts := _words(call)) and missing & parts for call in calls)
    is_prepared = bool(fix and fix.kind == "before") and any(_does(call, fix) for call in calls if fix)
    return is_installed or is_prepared or proposal.has_done(form)


def _has_the_fix(proposal: Proposal, failed: str, fix: Fix) -> bool:
    call = proposal.call
    if fix.kind == "arguments":
        return all(_has_tweak(call, tweak) for tweak in fix.tweaks)
    added = {word.partition("=")[0] for word in fix.call.split()} - {ELLIPSIS, *failed.split()}
    return fix.kind == "call" and bool(added) and added <= _words(call)


def _has_tweak(call: Call, tweak: Tweak) -> bool:
    is_given = tweak.name.replace(" ", "=").partition("=")[0] in _words(call) or tweak.name in call.fields
    if tweak.how in ("drop", "swap"):
        return not is_given
    return is_given and (tweak.how == "add" or json.dumps(call.fields.get(tweak.name), default=str) == tweak.value)


def _shows(tweak: Tweak) -> bool:
    is_inner = not tweak.name.startswith("-") and any(mark in tweak.name for mark in ".[<")
    return tweak.how in _SHOWS_IN_THE_CALL and not is_inner


def _does(call: Call, fix: Fix) -> bool:
    return fix.action in (call.action, *call.forms) or (bool(call.code) and fix.action in _words(call))


def _words(call: Call) -> set[str]:
    return {word.partition("=")[0] for word in f"{call.shape} {call.code[:2000]}".replace("(", " ").split()}
