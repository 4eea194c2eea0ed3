"""Whether a shell line runs a command that somebody has named, such as `git push --force`, or that a card has."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from hardwon.calls.fix import Fix
from hardwon.calls.language import Reading
from hardwon.calls.shell_commands import Command, read_command
from hardwon.calls.shell_syntax import simple_commands
from hardwon.traces.call import ELLIPSIS

_SHELLS = frozenset({"bash", "sh", "zsh"})


def runs(commands: Sequence[Command], named: str, unless: Sequence[str]) -> bool:
    """`unless` are other commands or options that make a part of the line something else."""
    return any(_is(part, named) and not any(_is(part, other) for other in unless) for part in _parts(commands))


def has_followed(commands: Sequence[Command], mended: str, fix: Fix) -> bool:
    """Word for word, and in every command of the line that may be the one that failed."""
    own = (command for command in commands if command.head and not command.syntax.is_fed)
    lines = [" ".join(word or "''" for word in command.syntax.words) for command in own]
    if fix.kind == "before":
        steps = [step.replace('"', "") for call in (fix.earlier, fix.call) if call for step in call.split(" && ")]
        return lines[:-1] == steps
    if fix.kind == "call":
        opening = f"{fix.call.removesuffix(ELLIPSIS).strip()} "
        return bool(lines) and all(f"{line} ".startswith(opening) for line in lines) and not mended.startswith(opening)
    gained = [{"add": tweak.name, "swap": tweak.value}.get(tweak.how) for tweak in fix.tweaks]
    return bool(lines and gained) and all(part and f" {part} " in f" {line} " for part in gained for line in lines)


def _parts(commands: Sequence[Command]) -> Iterator[Command]:
    for command in commands:
        yield command
        if command.script and command.program.rpartition("/")[2] in _SHELLS:
            yield from _parts([read_command(inner, Reading.of_nothing()) for inner in simple_commands(command.script)])


def _is(command: Command, named: str) -> bool:
    """The same program, the named operands in front and in order, and the named options anywhere."""
    wanted, written = named.split(), command.syntax.words
    operands = [word for word in wanted if not word.startswith("-") and word != "..."]
    start = written.index(command.program) if command.program in written else len(written) - 1
    if not _options(wanted) <= _options(written):
        return False
    # A ban on `sudo` or `HUSKY=0` is one on what stands before the program.
    return bool(wanted) and any(_opens_with(written[first:], operands) for first in range(start + 1))


def _opens_with(written: Sequence[str], operands: Sequence[str]) -> bool:
    if not operands:
        return True
    if operands[0].removeprefix("./") not in (written[0].removeprefix("./"), _installed_name(written[0])):
        return False
    left = list(operands[1:])
    for before, word in pairwise(written):
        if left and word == left[0]:
            left.pop(0)
        elif left and not (word.startswith("-") or before.startswith("-")):  # as `dir` is in `git -C dir push`
            return False
    return not left


def _installed_name(program: str) -> str:
    """`/usr/bin/make` is `make`, and a project's `bin/make` is not."""
    return program.rpartition("/")[2] if program.startswith("/") else ""


def _options(written: Sequence[str]) -> set[str]:
    """`-rf`, `-fr` and `-r -f` are the same."""
    flags = (word.partition("=")[0] for word in written if word.startswith("-"))
    return {part for flag in flags for part in (flag[1:] if re.fullmatch(r"-[A-Za-z]{1,3}", flag) else [flag])}
