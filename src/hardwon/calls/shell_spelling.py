"""A preparing command with its operands. `rm ...` tells the next task nothing, and `rm .git/index.lock` does."""

import re
import shlex
from typing import Any

from hardwon.calls.language import Failure
from hardwon.calls.shell_commands import SCRIPT, Command
from hardwon.calls.shell_words import OPTION, is_fixed_word, is_login, is_plain, is_the_projects_target
from hardwon.privacy.secret_names import strength
from hardwon.traces.call import ELLIPSIS

_MOST_OPERANDS = 3
_SUBSTITUTION = re.compile(r"\$\(([a-z][a-z -]{0,40})\)")


def spelled(step: Command, failed: Failure[Any]) -> str:
    """Its shape, unless each of its operands may be the project's and none is the task's."""
    syntax, known = step.syntax, step.shape.split()
    is_simple = not (step.request or step.script or syntax.output or syntax.input or SCRIPT in step.head)
    if not (failed.reading.trusted and is_simple and ELLIPSIS in step.tail and len(step.operands) <= _MOST_OPERANDS):
        return step.shape
    given = syntax.words[syntax.words.index(step.program) + len(step.head) :]
    pairs = zip(("", *given), given, strict=False)
    shown = [word if word in known else _operand(word, before, failed) for before, word in pairs]
    return " ".join([*step.prefix, *step.head, *shown]) if all(shown) else step.shape


def _operand(word: str, before: str, failed: Failure[Any]) -> str:
    reading = failed.reading
    if inner := _SUBSTITUTION.fullmatch(word):
        parts = inner[1].split()
        is_fixed = all(part == "-" or OPTION.fullmatch(part) or is_fixed_word(part, reading) for part in parts)
        return f'"{word}"' if is_fixed else ""
    is_the_tasks = word in failed.call.operands or reading.privacy.is_users_word(word)
    is_private = is_login(before) or strength(before) or not reading.privacy.may_name(word)
    # A lone word that nothing vouches for may be a password, or anybody's name.
    is_vouched_for = bool(re.search(r"[./]", word)) or is_plain(word) or failed.names(word)
    is_shown = is_the_projects_target(word, reading) and is_vouched_for and not (is_the_tasks or is_private)
    return shlex.quote(word) if is_shown else ""
