"""Finds what resolved an error. That is often not the next call, but the next one with the same aim."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hardwon.calls.plain import bare_name
from hardwon.cards.lessons import Fix
from hardwon.learning.changes import changed_arguments, changed_operand, with_settings
from hardwon.learning.run import Move, Run
from hardwon.learning.sql_changes import changed_statement
from hardwon.privacy.lexicon import words
from hardwon.privacy.origins import is_document, is_identifying_key, is_setting_key, leaves
from hardwon.traces.call import Call

HORIZON = 15
"""How many steps after an error its fix is looked for."""

_WRONG_SUBJECT = re.compile(r"not found|unknown|no such|invalid|not exist", re.I)
_NO_SUCH_COMMAND = re.compile(
    r"command not found|missing script|no rule to make|(?:unknown|no such) (?:command|task)", re.I
)
_GIVING_UP = frozenset({"archive", "delete", "escalate", "flag", "log", "notify", "remove", "skip"})
_PREPARING = frozenset({"activate", "add", "chmod", "export", "fetch", "install", "pull", "source"})
_CREDENTIALS = frozenset({"auth", "credentials", "login", "session", "token"})
_RETRY = Fix(kind="retry", key="retry", say="Retrying unchanged")


@dataclass(frozen=True)
class Resolution:
    by: Move | None
    """The call that did what the failed one was meant to."""
    fix: Fix | None
    in_vain: list[Fix]
    attempts: list[Move]
    """The further calls that failed on the way."""


def resolve(run: Run, failed: Move) -> Resolution:
    assert failed.error
    batch = failed.step.batch
    following = run.moves[failed.index + 1 : failed.index + 1 + HORIZON]
    later = [move for move in following if batch is None or move.step.batch != batch]
    tries = [move for move in later if _has_same_aim(failed.call, move.call, failed.error.quotation)]
    by = _first_that_worked(failed, tries) or _stand_in(failed, later)
    attempts = [move for move in tries if move.error and (by is None or move.index < by.index)]
    refuted = [move for move in attempts if _is_same_error(failed, move) or _is_other_call(failed, move)]
    in_vain = {fix["key"]: fix for move in refuted if (fix := _describe(run, failed, move, later))}
    fix = _describe(run, failed, by, later) if by else None
    if fix:
        in_vain.pop(fix["key"], None)
    return Resolution(by, fix, list(in_vain.values())[:3], attempts)


def _is_same_error(one: Move, other: Move) -> bool:
    return one.error is not None and other.error is not None and one.error.key == other.error.key


def _has_same_aim(failed: Call, later: Call, error: str) -> bool:
    if (failed.tool, failed.language) != (later.tool, later.language):
        return False
    if failed.language == "sql":
        return later.action.split()[0] == failed.action.split()[0] and bool(later.survey) == bool(failed.survey)
    if failed.language == "http":
        return _is_same_request(failed, later)
    if failed.language == "shell":
        return _is_same_job(failed, later, error)
    return bool(_WRONG_SUBJECT.search(error)) or not _is_about_another(failed, later)


def _is_about_another(failed: Call, later: Call) -> bool:
    """Whether a call acts on another order, say: the agent has moved on, which fixes nothing."""
    key = next(iter(failed.fields), "")
    if failed.effect != "act" or key not in later.fields:
        return False
    old, new = (re.sub(r"\W", "", str(call.fields[key])).lower() for call in (failed, later))
    is_subject = is_identifying_key(key) or (len(failed.fields) == 1 and old.isdecimal() and not is_setting_key(key))
    is_retyped = sorted(old) == sorted(new) or old in new or new in old  # swapped digits, or a prefix
    return is_subject and not is_retyped


def _is_same_request(failed: Call, later: Call) -> bool:
    if failed.action == later.action:
        return True
    resources = [[part for part in call.action.split("/")[1:] if part != "<id>"][-1:] for call in (failed, later)]
    return bool(resources[0] and resources[1]) and resources[0][0].rstrip("s") == resources[1][0].rstrip("s")


def _is_same_job(failed: Call, later: Call, error: str) -> bool:
    if later.effect != failed.effect or later.action == failed.action:
        return later.effect == failed.effect
    if _is_respelled(failed, later):
        return True
    (program, *verbs), (other, *other_verbs) = failed.action.split(), later.action.split()
    if _is_preparation(later) or "git" in (program, other):  # git's commands all take the same files and branches
        return False
    if _NO_SUCH_COMMAND.search(error) and (program == other or (verbs and verbs == other_verbs)):
        return True  # `make check` for `make test`, or `python3 -m x` for `python -m x`
    if program in other_verbs:
        return True  # `npx jest` or `python -m jest` for `jest`
    has_same_purpose = "<script>" not in later.action and not _purpose(failed).isdisjoint(_purpose(later))
    return has_same_purpose or _have_same_target(failed, later)


def _is_respelled(failed: Call, later: Call) -> bool:
    """The same job by another program: `uv pip install` or `pnpm install` for `npm install`, or `docker compose up`."""
    ours, theirs = (re.split(r"[ -]+", call.action) for call in (failed, later))
    installs_the_same = "install" in ours and ours[1:] == theirs[1 - len(ours) :] and failed.operands == later.operands
    return len(ours) > 1 and (ours == theirs or installs_the_same)


def _is_preparation(call: Call) -> bool:
    return not _PREPARING.isdisjoint(call.action.split())


def _have_same_target(failed: Call, later: Call) -> bool:
    """`tests/queries/test_q.py` and `queries.test_q` are the same target."""
    theirs = {part for path in _paths(later) for part in path}
    return any(path[-1] in theirs for path in _paths(failed) if path)


def _paths(call: Call) -> list[list[str]]:
    paths = [*call.operands, *(word for word in call.action.split()[1:] if "/" in word)]
    split = (
        re.split(r"[/.]+", re.sub(r"\.\w{1,3}$", "", path.partition("::")[0])) for path in paths if " " not in path
    )
    return [[part for part in parts if len(part) > 2 and part not in ("test", "tests", "src")] for parts in split]


def _purpose(call: Call) -> set[str]:
    """`pytest` and `bin/test` are both for testing."""
    return set(re.findall(r"test|build|lint|format|deploy|migrate|compile", call.action))


def _first_that_worked(failed: Move, tries: Sequence[Move]) -> Move | None:
    worked = [move for move in tries if move.ran]
    # If the very call works in the end, the calls of its tool in between cleared the way, as a click on a banner does.
    unchanged = [move for move in worked[:3] if move.step.arguments == failed.step.arguments]
    if unchanged and (failed.call.language == "plain" or _only_shares_a_target(failed.call, worked[0].call)):
        return unchanged[0]
    # A command that exits quietly may have done nothing, as `python test_x.py` does. If the agent went on, so do we.
    if worked and worked[0].call.language == "shell" and worked[0].is_quiet:
        louder = (move for move in worked if move.call.action != worked[0].call.action and not move.is_quiet)
        return next(louder, worked[0])
    return next(iter(worked), None)


def _only_shares_a_target(failed: Call, later: Call) -> bool:
    """As `unlock x` does with `publish x`."""
    is_alike = _purpose(failed) & _purpose(later) or set(words(failed.action)) & set(words(later.action))
    return failed.language == "shell" and not is_alike


def _stand_in(failed: Move, later: Sequence[Move]) -> Move | None:
    """Another tool that did the job, when the failed one never did."""
    if failed.call.language not in ("plain", "http"):
        return None
    others = (m for m in later[:5] if m.step.succeeded and m.call.tool != failed.call.tool)
    return next((m for m in others if _is_referred_to(failed, m) or _does_the_same(failed.call, m.call)), None)


def _is_referred_to(failed: Move, other: Move) -> bool:
    """As in "retired, use export_v2 instead". A tool that is to be called first is no stand-in."""
    name = re.escape(bare_name(other.call.tool))
    return bool(re.search(rf"\buse\W+{name}\b(?!.*\b(?:first|before|to)\b)", (failed.step.result or "")[:1000], re.I))


def _does_the_same(failed: Call, other: Call) -> bool:
    if other.language not in ("plain", "http") or (other.effect == "look") != (failed.effect == "look"):
        return False
    if _GIVING_UP & set(words(other.tool)) - set(words(failed.tool)):
        return False
    ours, theirs = ({word.removesuffix("s") for word in words(bare_name(call.tool))} for call in (failed, other))
    values, others = (
        {str(value) for _, value in leaves([call.code, call.fields]) if value} for call in (failed, other)
    )
    shared = values & others
    same_input = bool(shared) and len(shared) * 2 > len(values)
    same_verb = words(bare_name(failed.tool))[:1] == words(bare_name(other.tool))[:1]
    alike = len(ours & theirs) * 2 > min(len(ours), len(theirs)) and (same_verb or same_input)
    is_distinctive = len(shared) > 1 or any(len(value) > 15 or is_document(value) for value in shared)
    telling_input = same_input and (is_distinctive or failed.effect == "look")
    return alike or telling_input or (same_input and same_verb)


def _is_other_call(failed: Move, later: Move) -> bool:
    """Whether the later call is another way of doing it, not the same way with other values."""
    if failed.call.language in ("shell", "http"):
        return (failed.call.tool, failed.call.shape) != (later.call.tool, later.call.shape)
    return failed.call.tool != later.call.tool


def _describe(run: Run, failed: Move, later: Move, following: Sequence[Move]) -> Fix | None:
    old, new = failed.call, later.call
    if _is_other_call(failed, later):
        return _other_call(old, new)
    if old.language == "sql" and old.code != new.code:
        return changed_statement(run, failed, later)
    if old.language in ("plain", "http") and old.fields != new.fields:
        return changed_arguments(run, failed, later)
    edited = old.language == "shell" and run.edits_between(failed, later)
    between = [move for move in following if move.index < later.index and move.step.succeeded]
    helpful = [move for move in between if _clears_the_way(move, failed)]
    if steps := [move for move in helpful if not edited or _is_preparation(move.call)]:
        named = set(failed.error.names if failed.error else ())
        return _step_before(run, failed, [move for move in steps if named & set(move.call.shape.split())] or steps)
    if old.operands != new.operands:
        return changed_operand(failed, later) if old.language == "shell" else None
    return None if edited else _RETRY


def _clears_the_way(move: Move, failed: Move) -> bool:
    call = move.call
    if call.effect == "look":  # only where the error asks for it: "Read it first", or "401" for a new token
        name, error = words(bare_name(call.tool)), set(words(failed.error.quotation if failed.error else ""))
        is_refused = error & (_CREDENTIALS | {"401", "unauthorized"})
        is_asked_for = error.intersection(name[:1]) or (is_refused and _CREDENTIALS.intersection(name))
        return bool(is_asked_for) and call.language == "plain" and call.tool != failed.call.tool
    is_own_attempt = call.action == failed.call.action and call.language != "plain"
    return call.effect == "act" and "<script>" not in call.action and not is_own_attempt


def _other_call(old: Call, new: Call) -> Fix | None:
    if "<script>" in new.action and ("<script>" not in old.action or new.shape.startswith(old.action)):
        return None  # a script of the run's own is no advice for the next, though a variable set for it is
    shape = new.shape if new.tool == old.tool or new.language == "plain" else f"{new.tool} {new.shape}"
    key = new.shape if new.action == old.action else new.action
    return Fix(kind="call", key=f"call:{key}", say=f"`{shape}`", call=new.shape, action=new.action)


def _needs_its_values(call: Call, failed: Move) -> bool:
    """`click(selector)` before a click says nothing, nor does `install(package)`."""
    return call.action == failed.call.action or (call.language == "plain" and "install" in words(call.tool))


def _step_before(run: Run, failed: Move, steps: Sequence[Move]) -> Fix:
    calls = list({move.call.action: move.call for move in steps}.values())[-2:]
    shapes = [with_settings(call, run.privacy) if _needs_its_values(call, failed) else call.shape for call in calls]
    say = "Calling " + " and ".join(f"`{shape}`" for shape in shapes) + " first"
    key = "before:" + "+".join(call.action for call in calls)
    return Fix(kind="before", key=key, say=say, call=calls[-1].shape, action=calls[-1].action)
