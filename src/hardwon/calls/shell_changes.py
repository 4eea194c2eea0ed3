"""Which later command tries again what a failed one tried, and how it differs."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

from hardwon.calls import symptoms
from hardwon.calls.fix import Difference, Fix, Tweak
from hardwon.calls.http import same_resource
from hardwon.calls.language import Failure
from hardwon.calls.shell_additions import addition, setting
from hardwon.calls.shell_commands import SCRIPT, WRAPPERS, Command, read_command
from hardwon.calls.shell_spelling import spelled
from hardwon.calls.shell_syntax import SimpleCommand
from hardwon.calls.shell_words import missing_names
from hardwon.privacy.lexicon import is_common

_SKIPS_THE_CHECKS = re.compile(r"--no-(?:verify|hooks?)|(?:HUSKY=0|SKIP=)|.*hooksPath")
_REHEARSES = re.compile(r"-{0,2}(?:dry-?run|help|version|what-?if)(?:=|$)", re.I)


def counterpart(old: Command, later: Sequence[Command], failed: Failure[Any]) -> Command | None:
    same = [new for new in later if new.action == old.action and _keeps_the_aim(old, new, failed)]
    same = same or [new for new in later if addition(old, new, failed) and not _rehearses(old, new)]
    other = (new for new in later if new.head and _is_same_job(old, new, failed) and _keeps_the_aim(old, new, failed))
    return same[-1] if same else next(other, None)


def _keeps_the_aim(old: Command, new: Command, failed: Failure[Any]) -> bool:
    if old.request or new.request:
        (method, _, path), (other_method, _, other_path) = old.request.partition(" "), new.request.partition(" ")
        return method == other_method and same_resource(path, other_path)
    if old.effect != new.effect or _rehearses(old, new):
        return False
    if old.scripts or old.script:
        return bool(new.scripts or new.script)
    is_blamed = any(map(failed.names, old.operands))
    is_same_kind_of_work = bool(old.purposes & new.purposes) and symptoms.is_about_the_setup(failed.error.line)
    return not old.operands or is_blamed or is_same_kind_of_work or not _stems(old).isdisjoint(_stems(new))


def _rehearses(old: Command, new: Command) -> bool:
    return any(map(_REHEARSES.match, set(new.syntax.words) - set(old.syntax.words)))


def _stems(command: Command) -> set[str]:
    """`tests/queries/test_q.py` and `queries.test_q` are the same target."""
    paths = (re.sub(r"\.\w{1,3}$", "", operand.partition("::")[0]) for operand in command.operands)
    return {part for path in paths for part in re.findall(r"[\w-]+", path[:200])[-2:]} | set(command.operands)


def _is_same_job(old: Command, new: Command, failed: Failure[Any]) -> bool:
    ours, theirs = ([word.rpartition("/")[2] for word in re.split(r"[ ]+|(?<=\w)-", c.action)] for c in (old, new))
    if _runner(old, new) or _is_run_as_a_module(old, new):
        return True
    if ours == theirs or (
        len(theirs) > len(ours) and theirs[-len(ours) :] == ours and "install" not in theirs[: -len(ours)]
    ):
        return True  # `docker compose up` for `docker-compose up`; `npx jest` or `python -m jest` for `jest`
    if new.is_utility or {"install", "add"} & set(theirs) - set(ours) or SCRIPT in new.head:
        return False
    if any(word in old.operands for word in new.syntax.words[: len(new.prefix) + len(new.head)]):
        return False  # a file of tests that is run as a program runs no tests
    if old.purposes & new.purposes:
        return True
    if not symptoms.is_not_installed(failed.error.line):
        return len(ours) > 1 and "install" in ours and ours[1:] == theirs[1 - len(ours) :]
    is_sibling = ours[0] == theirs[0] and len(ours) == len(theirs) and not new.purposes - {"test"} - old.purposes
    is_sibling &= any(map(failed.names, old.head[1:] or old.head))  # not a program that the command would have run
    is_respelled = ours[1:] == theirs[1:] and (len(ours) > 1 or SequenceMatcher(None, ours[0], theirs[0]).ratio() > 0.7)
    return is_sibling or is_respelled


def _runner(old: Command, new: Command) -> tuple[str, ...]:
    """The words that run the very same command somewhere else, as `docker compose exec db` does."""
    runner, rest = new.syntax.words[: -len(old.syntax.words)], new.syntax.words[-len(old.syntax.words) :]
    return runner if rest == old.syntax.words and {"exec", "run"} & set(runner) and not new.is_utility else ()


def _is_run_as_a_module(old: Command, new: Command) -> bool:
    """`python -m app.cli` for `python app/cli.py`."""
    file = f"{new.head[2].replace('.', '/')}.py" if new.head[1:2] == ("-m",) else None
    return old.head[1:2] == (file,)


def changed_command(
    old: Command, new: Command, old_line: Sequence[Command], new_line: Sequence[Command], failed: Failure[Any]
) -> Difference | None:
    if any(_SKIPS_THE_CHECKS.match(word) for word in new.syntax.words if word not in old.syntax.words):
        return Difference(None)
    if completed := addition(old, new, failed):
        return completed
    if old.action != new.action or old.request != new.request:
        return _another_command(old, new, failed)
    if unwrapped := _without_a_wrapper(old, new, failed):
        return unwrapped
    if added := [part for part in new.prefix if part not in old.prefix]:
        fix = Fix(kind="call", key=f"call:{' '.join(added)}", call=new.shape, action=new.action)
        return Difference(fix, any(failed.names(part.partition("=")[0]) for part in added), old.shape, only_adds=True)
    found = _changed_options(old, new, failed)
    if found and found.fix and found.only_adds:
        return replace(found, fix=replace(found.fix, setting=setting(old, new, failed)))
    found = found or _quoted(old, new, failed) or _new_steps(old_line, new, new_line, failed)
    if found or old.operands == new.operands:
        return found
    return _changed_operand(old, new, failed)


def _without_a_wrapper(old: Command, new: Command, failed: Failure[Any]) -> Difference | None:
    """The machine lacks the program that was to run the command, as macOS lacks `timeout` and a container `sudo`."""
    lacked = missing_names((failed.error.line,))
    missing = [part for part in old.prefix if part in WRAPPERS and part not in new.prefix and part in lacked]
    if not missing:
        return None
    other = next((part for part in new.prefix if part in WRAPPERS and part not in old.prefix), "")
    return Difference(Fix.of_tweaks(Tweak("swap" if other else "drop", missing[0], other)))


def _another_command(old: Command, new: Command, failed: Failure[Any]) -> Difference:
    if SCRIPT in new.head and SCRIPT not in old.head:
        return Difference(None)  # a script of the run's own is no advice for the next
    shape = " ".join([*new.prefix, *new.head, *(new.tail if new.request else _without_the_tasks(old, new))])
    runner = _runner(old, new)
    if runner and not new.action.endswith(old.action):
        shape = f"{read_command(SimpleCommand(runner), failed.reading).shape} {old.shape}"
    fix = Fix(kind="call", key=f"call:{new.request or new.action}", call=shape, action=new.action)
    is_missing = symptoms.is_not_installed(failed.error.line) and any(map(failed.names, [old.program, *old.head]))
    is_offered = new.action in failed.output[:2000] and new.action not in old.shape
    only_adds = bool(runner) or _is_run_as_a_module(old, new)
    return Difference(fix, is_missing or is_offered, old.shape if old.request else old.action, only_adds)


def _without_the_tasks(old: Command, new: Command) -> list[str]:
    """Options that the failed command had too are the task's own choice."""
    is_respelled = old.action.replace("-", " ") == new.action.replace("-", " ")
    kept = [part for part in new.tail if is_respelled or part not in old.options]
    return [part for n, part in enumerate(kept) if kept[n - 1 : n] != [part]]


def _changed_options(old: Command, new: Command, failed: Failure[Any]) -> Difference | None:
    dropped = [option for option in old.options if option not in new.options]
    added = [option for option in new.options if option not in old.options]
    if blamed := [option for option in dropped if failed.names(option.partition("=")[0])]:
        is_replaced = len(dropped) == len(added) == 1 and (old.operands == new.operands or not new.operands)
        tweak = Tweak("swap", blamed[0], added[0]) if is_replaced else Tweak("drop", blamed[0])
        return Difference(Fix.of_tweaks(tweak), is_named=True, blames=old.shape)
    if asked := [option for option in added if len(option) > 2 and option.partition("=")[0] in failed.output[:2000]]:
        fix = Fix(kind="call", key=f"call:{' '.join(asked)}", call=new.shape, action=new.action)
        return Difference(fix, is_named=len(asked) == 1, blames=old.shape, only_adds=True)
    is_an_operand_blamed = any(map(failed.names, set(old.operands) - set(new.operands)))
    if not (dropped or added) or (dropped and is_an_operand_blamed):
        return None
    if len(dropped) > 1 or len(added) > 2 or (set(old.operands) - set(new.operands) and not (dropped and added)):
        return Difference(None)
    has_values = len(new.syntax.words) > len(old.syntax.words) + len(added)
    if not dropped and has_values:
        values = (word for before, word in pairwise(new.syntax.words) if before in added)
        names_what_failed = any(failed.names(value) and value not in " ".join(old.operands) for value in values)
        if names_what_failed and not symptoms.is_about_the_setup(failed.error.line):
            return Difference(None)  # to leave it out
        fix = Fix(kind="call", key=f"call:{' '.join(added)}", call=new.shape, action=new.action)
        return Difference(fix, blames=old.shape, only_adds=True)
    swaps = [Tweak("swap", *pair) for pair in zip(dropped, added, strict=False)]
    rest = [Tweak("drop", name) for name in dropped[len(swaps) :]] + [
        Tweak("add", name) for name in added[len(swaps) :]
    ]
    return Difference(Fix.of_tweaks(*swaps, *rest), blames=old.shape, only_adds=not dropped)


def _quoted(old: Command, new: Command, failed: Failure[Any]) -> Difference | None:
    """Unquoted, a word ends at its first `&` or space."""
    bare = [word for word in old.syntax.words if word not in old.syntax.quoted and len(word) > 1]
    newly = [word for word in new.syntax.quoted - old.syntax.quoted if word in failed.call.code.replace("\\", "")]
    word = next(
        (word for word in sorted(newly) if any(map(word.startswith, bare)) and re.search(r"[^\w./-]", word)), ""
    )
    if not word:
        return None
    what = (
        "the URL" if new.request or "://" in word else "the pattern" if re.search(r"[*?\[]", word) else "the argument"
    )
    return Difference(Fix.of_tweaks(Tweak("quote", what)), is_named=word in failed.output[:2000])


def _new_steps(
    old_line: Sequence[Command], new: Command, new_line: Sequence[Command], failed: Failure[Any]
) -> Difference | None:
    """What the line now does first."""
    known = {command.action for command in old_line}
    earlier = [command for command in new_line[: new_line.index(new)] if command.action not in known]
    steps = [c for c in earlier if (c.effect == "act" and not (c.script or c.scripts)) or _enters_a_folder(c, failed)]
    modes = [step for step in steps if step.program == "set"]
    steps = [step for step in steps if step not in modes]
    if len(steps) not in (1, 2):
        return Difference(None) if steps or modes else None
    names = [f"cd {step.operands[0]}" if step.program == "cd" else step.action for step in steps]
    calls = [name if step.program == "cd" else step.shape for name, step in zip(names, steps, strict=True)]
    full = [name if step.program == "cd" else spelled(step, failed) for name, step in zip(names, steps, strict=True)]
    if modes and earlier.index(modes[0]) < earlier.index(steps[0]):  # the shell's mode says how the step is run
        calls[0], full[0] = (f"{modes[0].shape} && {first}" for first in (calls[0], full[0]))
    fix = Fix.of_steps(names, calls, steps[-1].action, full)
    is_named = all(step.action in failed.output[:2000] and step.program != "cd" for step in steps)
    return Difference(fix, is_named, only_adds=True, is_mixed=len(steps) > 1)


def _enters_a_folder(command: Command, failed: Failure[Any]) -> bool:
    folder = command.operands[0] if command.program == "cd" and len(command.operands) == 1 else ""
    return bool(re.fullmatch(r"\w[\w./-]{0,60}", folder)) and (failed.reading.trusted or is_common(folder))


def _changed_operand(old: Command, new: Command, failed: Failure[Any]) -> Difference:
    """`main` for the `master` that the error names. Any other operand is the task's own."""
    gone, come = set(old.operands) - set(new.operands), set(new.operands) - set(old.operands)
    if len(gone) == len(come) == 1 and gone <= set(failed.error.names):
        (word,) = come
        if word.isalpha() and word.islower() and is_common(word):
            return Difference(Fix.of_name(word), is_named=True)
    return Difference(None)
