"""A preparing command with its operand. `rm ...` tells the next task nothing, and `rm .git/index.lock` does."""

import re
from typing import Any

from hardwon.calls.language import Failure
from hardwon.calls.shell_commands import SCRIPT, Command
from hardwon.calls.shell_words import OPTION, is_fixed_word, is_login, is_the_projects_target
from hardwon.privacy.secret_names import strength
from hardwon.traces.call import ELLIPSIS

_DOTTED_VERB = re.compile(r"[a-z]+(?:\.[a-z_]+)+")
_SUBSTITUTION = re.compile(r"\$\(([a-z][a-z -]{0,40})\)")


def spelled(step: Command, failed: Failure[Any]) -> str:
    """Its shape, unless it has one operand that something vouches for. Any other may be a password or a name."""
    is_simple = not (step.request or step.script or step.syntax.output or SCRIPT in step.head)
    if not (failed.reading.trusted and is_simple and step.tail.count(ELLIPSIS) == len(step.operands) == 1):
        return step.shape
    shown = _operand(step, failed) or ELLIPSIS
    return " ".join([*step.prefix, *step.head, *(shown if part == ELLIPSIS else part for part in step.tail)])


def _operand(step: Command, failed: Failure[Any]) -> str:
    (word,), reading = step.operands, failed.reading
    if inner := _SUBSTITUTION.fullmatch(word):
        is_fixed = all(
            part == "-" or OPTION.fullmatch(part) or is_fixed_word(part, reading) for part in inner[1].split()
        )
        return f'"{word}"' if is_fixed and step.action == "eval" else ""
    before = ["", *step.tail][step.tail.index(ELLIPSIS)]
    is_the_tasks = word in failed.call.operands or reading.privacy.is_users_word(word)
    is_private = is_login(before) or strength(before) or not reading.privacy.may_name(word)
    is_its_verb = len(step.head) == 1 and not before and not step.is_utility and _DOTTED_VERB.fullmatch(word)
    is_a_named_file = failed.names(word) and (step.is_utility or step.action == "chmod")
    is_shown = (is_its_verb or is_a_named_file) and is_the_projects_target(word, reading)
    return word if is_shown and not (is_the_tasks or is_private) else ""
