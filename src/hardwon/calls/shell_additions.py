"""A later command that keeps every word of a failed one, and adds what that lacked: a target, an option or time."""

import re
from dataclasses import replace
from itertools import pairwise
from typing import Any

from hardwon.calls import symptoms
from hardwon.calls.arguments import changed_arguments
from hardwon.calls.fix import Difference, Fix, Tweak
from hardwon.calls.language import Failure, Origin
from hardwon.calls.shell_commands import Command
from hardwon.calls.shell_words import OPTION, is_the_projects_target, is_the_projects_value, shown_option
from hardwon.traces.call import ELLIPSIS, Call

_PLACE_IN_A_FILE = re.compile(r"\.\w+:\d")
_TOOLCHAIN = re.compile(r"\+[a-z]{1,12}")


def addition(old: Command, new: Command, failed: Failure[Any]) -> Difference | None:
    """For additions that may change how the rest of the command is read, so that it passes for another."""
    if old.is_utility:
        return _empty_value(old, new)
    return None if old.request else _leading_option(old, new, failed) or _target(old, new, failed)


def setting(old: Command, new: Command, failed: Failure[Any]) -> str:
    """The one option that was added, with the value that the command's shape leaves out."""
    added = [word for word in new.syntax.words if word not in old.syntax.words]
    option, value = added if len(added) == 2 else " ".join(added).partition("=")[::2]
    is_one = len(added) == 1 or (option, value) in pairwise(new.syntax.words)
    is_shown = is_one and option.startswith("-") and is_the_projects_value(option, value, failed.reading)
    return " ".join(added) if is_shown and " ".join(added) not in new.shape else ""


def more_time(failed: Failure[Any], later: Call, origin: Origin) -> Difference:
    """For a call that took too long. Only figures count, since another of a tool's settings may lift its sandbox."""
    old, new = (
        replace(call, fields={key: value for key, value in call.fields.items() if type(value) in (int, float)})
        for call in (failed.call, later)
    )
    if failed.call.fields.keys() - old.fields != later.fields.keys() - new.fields:
        return Difference(None)
    found = changed_arguments(replace(failed, call=old), new, origin)
    return Difference(found.fix, blames=old.shape, only_adds=True, may_be_the_tasks=True)


def _empty_value(old: Command, new: Command) -> Difference | None:
    """An option that needs a value had taken the next word for it, as BSD's `sed -i` does."""
    theirs = new.syntax.words
    at = theirs.index("") if "" in theirs else 0
    if not at or theirs[:at] + theirs[at + 1 :] != old.syntax.words or (option := theirs[at - 1]) not in old.options:
        return None
    return Difference(Fix.of_tweaks(Tweak("swap", option, f"{option} ''")), blames=old.shape, only_adds=True)


def _leading_option(old: Command, new: Command, failed: Failure[Any]) -> Difference | None:
    """One that stands before the verb, as in `docker compose -f deploy/compose.yml up`."""
    ours, theirs, at = old.syntax.words, new.syntax.words, len(new.head)
    added = theirs[at : at + len(theirs) - len(ours)]
    if not (0 < at < len(old.head) and len(added) in (1, 2) and theirs == ours[:at] + added + ours[at:]):
        return None
    option, *value = added
    is_an_option = OPTION.fullmatch(option.partition("=")[0]) or _TOOLCHAIN.fullmatch(option)
    if not is_an_option or "=" in "".join(value):  # `-c key=value` may set anything
        return None
    option = shown_option(option, failed.reading)
    shape = " ".join([*old.head[:at], option, *[ELLIPSIS] * len(value), *old.head[at:], *old.tail])
    fix = Fix(kind="call", key=f"call:{option}", call=shape, action=old.action, setting=setting(old, new, failed))
    return Difference(fix, blames=old.shape, only_adds=True)


def _target(old: Command, new: Command, failed: Failure[Any]) -> Difference | None:
    """What a command that was given nothing is to work on. It may be the task's own, until tasks agree on it."""
    if old.operands or new.syntax.words[:-1] != old.syntax.words or _had_begun(failed.error.line):
        return None
    if old.effect != new.effect or not is_the_projects_target(target := new.syntax.words[-1], failed.reading):
        return None
    fix = Fix(kind="call", key=f"call:{old.action} {target}", call=f"{old.shape} {target}", action=new.action)
    return Difference(fix, blames=old.shape, only_adds=True, may_be_the_tasks=True)


def _had_begun(error: str) -> bool:
    """Then a target only leaves out the part of the work that failed."""
    signs = (symptoms.is_exception, symptoms.is_not_installed, symptoms.is_passing, _PLACE_IN_A_FILE.search)
    return any(sign(error) for sign in signs)
