"""Puts the difference between a failed call and a later one into words that hold no private value."""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from hardwon.cards.lessons import Fix
from hardwon.learning.run import Move, Run
from hardwon.traces.call import Call
from hardwon.traces.languages import sql
from hardwon.traces.languages.plain import key_name
from hardwon.traces.lexicon import is_common, words
from hardwon.traces.privacy import Privacy, is_identifying_key, is_personal_key

_ABSENT: Any = object()
_MAX_CHANGES = 3
_EVERYDAY_WORDS = frozenset({"AND", "BY", "FROM", "IN", "IS", "NOT", "ON", "OR", "SELECT", "WHERE", "WITH"})
_PROSE_KEYS = frozenset({"body", "code", "content", "patch", "script", "string", "text"})
_TYPES = {bool: "a boolean", int: "an integer", float: "a number", str: "a string", list: "a list", dict: "an object"}
_DATE_FORMATS = {
    r"\d{4}-\d\d-\d\d": "YYYY-MM-DD",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d[\d:.]*(?:Z|[+-][\d:]+)": "ISO 8601 with a time zone",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d[\d:.]*": "YYYY-MM-DDThh:mm:ss",
    r"\d\d/\d\d/\d{4}": "nn/nn/YYYY",
}


def changed_arguments(run: Run, failed: Move, later: Move) -> Fix | None:
    """None when the later call merely asks about something else."""
    changes = dict(_differences(failed.call.fields, later.call.fields, "", run.privacy))
    named = set(words(failed.error.quotation if failed.error else ""))
    relevant = {path: change for path, change in changes.items() if named & set(words(path)) - {"id"}}
    # Where the error names some of many changes, the rest belong to the task.
    chosen = relevant if relevant and len(changes) > 2 else changes
    phrases = [_phrase(run, failed, later, path, old, new) for path, (old, new) in sorted(chosen.items())]
    said = [phrase for phrase in phrases if phrase][:_MAX_CHANGES]
    if not said:
        return None
    say = " and ".join(said)
    key = re.sub(r" \(.*?\)", "", say)
    return Fix(kind="arguments", key=f"arguments:{key}", say=say[0].upper() + say[1:])


def changed_operand(failed: Move, later: Move) -> Fix | None:
    """`main` for the `master` that the error names. Any other operand is the task's own."""
    old, new = failed.call.operands - later.call.operands, later.call.operands - failed.call.operands
    if len(old) != 1 or len(new) != 1 or not failed.error or not old <= set(failed.error.names):
        return None
    (word,) = new
    return (
        Fix(kind="rename", key=f"rename:{word}", say=f"Using `{word}`") if word.islower() and is_common(word) else None
    )


def with_settings(call: Call, privacy: Privacy) -> str:
    """A call's shape with the values that may be shown, for when the tool's name alone would say nothing."""
    arguments = (
        key_name(key, privacy) + (f"={json.dumps(value)}" if _is_setting(key, value, privacy) else "")
        for key, value in list(call.fields.items())[:4]
    )
    return f"{call.tool}({', '.join(arguments)})"


def _is_setting(key: str, value: Any, privacy: Privacy, error: str = "") -> bool:
    return not isinstance(value, dict | list) and privacy.is_setting(key, value, offered_in=error)


def _differences(old: Any, new: Any, path: str, privacy: Privacy) -> Iterator[tuple[str, tuple[Any, Any]]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            is_data = path and not all(map(is_common, words(key))) and (is_personal_key(path) or privacy.was_given(key))
            inner = f"{path}.{'<key>' if is_data else key_name(key, privacy)}".lstrip(".")
            yield from _differences(old.get(key, _ABSENT), new.get(key, _ABSENT), inner, privacy)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for before, after in zip(old, new, strict=True):
            yield from _differences(before, after, f"{path}[]", privacy)
    elif old != new or type(old) is not type(new):
        yield path, (old, new)


def _phrase(run: Run, failed: Move, later: Move, path: str, old: Any, new: Any) -> str:
    key, error = path.rpartition(".")[2].strip("[]"), failed.step.result or ""
    if new is _ABSENT:
        return f"leaving out `{path}`"
    if _is_setting(key, new, run.privacy, error):
        return f"{'adding' if old is _ABSENT else 'using'} `{path}={json.dumps(new, ensure_ascii=False)}`"
    source = _source(run, failed, later, new)
    if old is _ABSENT:
        return f"adding `{path}`{source}"
    if form := _new_form(old, new):
        return f"passing `{path}` {form}"
    if isinstance(new, list):
        return f"passing {'fewer' if len(new) < len(old) else 'more'} `{path}`"
    if isinstance(new, int | float):
        is_named = re.search(rf"(?<![\d.]){re.escape(f'{new:g}')}(?!\.?\d)", error)
        return (
            f"setting `{path}` to the figure in the error"
            if is_named
            else f"{'lowering' if new < old else 'raising'} `{path}`"
        )
    is_another_subject = is_identifying_key(key) and not source and len(later.call.operands) <= 1
    is_rewritten = not _PROSE_KEYS.isdisjoint(words(key))  # "changing `code`" tells nobody anything
    return "" if is_another_subject or is_rewritten else f"changing `{path}`{source}"


def _new_form(old: Any, new: Any) -> str:
    """How the same value is written differently, or ""."""
    numbers = {type(old), type(new)} == {int, float}
    if type(old) is not type(new) and not (numbers and old != new):
        return f"as {_TYPES.get(type(new), 'null')}"
    if not isinstance(new, str):
        return ""
    for pattern, name in _DATE_FORMATS.items():
        if re.fullmatch(pattern, new) and not re.fullmatch(pattern, old):
            return f"as {name}"
    if old.lower() == new.lower():
        return "in upper case" if new.isupper() else "in lower case" if new.islower() else "with its exact capitals"
    if (
        old
        and new.endswith(old)
        and re.fullmatch(r"[#@/+$]?[A-Z]{0,4}[-_]?|[a-z]{1,4}[-_:]|https?://", new.removesuffix(old))
    ):
        return f"with the prefix `{new.removesuffix(old)}`"
    if new.startswith("/") and not old.startswith("/") and new.endswith(old.lstrip("./")):
        return "as an absolute path"
    return "without punctuation" if new == re.sub(r"\W", "", old) else ""


def _source(run: Run, failed: Move, later: Move, value: Any) -> str:
    """Where the agent found the value that worked."""
    if not isinstance(value, str) or len(value) < 3 or is_common(value):
        return ""
    for move in reversed(run.moves[max(0, later.index - 50) : later.index]):
        if move.step.succeeded and value in (move.step.result or "") and value.lower() not in move.call.operands:
            return f" (from `{move.call.action}`)"
    asked = (m for m in run.trace.messages if m.role == "user" and failed.index < m.position <= later.index)
    return " (after asking the user)" if any(value in message.text for message in asked) else ""


def changed_statement(run: Run, failed: Move, later: Move) -> Fix | None:
    """The name that replaced the one in the error, or else the keywords that changed."""
    assert failed.error
    quoted = [name.rpartition(".")[2] for name in failed.error.names]
    wrong = next((name for name in quoted if name.lower() in failed.call.names), None)
    if wrong is None or re.search(r"syntax|ambiguous|group", failed.error.quotation, re.I):
        return _reworded(failed, later, wrong)
    right = _replacement(wrong, failed, later)
    if right is None or not sql.is_fit_name(right, run.privacy):
        return None
    owners = [table for table, columns in sql.columns(later.call.code).items() if right in columns]
    where = f" of `{owners[0]}`" if owners and sql.is_fit_name(owners[0], run.privacy) else ""
    return Fix(kind="rename", key=f"rename:{right.lower()}", say=f"Using `{right}`{where}")


def _replacement(wrong: str, failed: Move, later: Move) -> str | None:
    if wrong.lower() in later.call.names:
        return None
    new = [name for name in sql.names(later.call.code) if name.lower() not in failed.call.names]
    is_table = wrong.lower() in sql.tables(failed.call.code) or wrong.lower() in failed.call.about
    tables = {*sql.tables(later.call.code).values(), *later.call.about}
    new = [name for name in new if (name.lower() in tables) == is_table]
    alike = max(new, key=lambda name: _likeness(wrong, name), default=None)
    if alike and _likeness(wrong, alike) >= 0.6:
        return alike
    swapped = (after[0] for before, after in _swaps(failed, later) if before == [wrong] and len(after) == 1)
    return next((name for name in swapped if name in new), None)


def _likeness(one: str, other: str) -> float:
    one, other = (name.lower().replace("_", "") for name in (one, other))
    return max(SequenceMatcher(None, one, other).ratio(), 0.6 * (one in other or other in one))


def _swaps(failed: Move, later: Move) -> list[tuple[list[str], list[str]]]:
    before, after = sql.tokens(failed.call.code), sql.tokens(later.call.code)
    matcher = SequenceMatcher(None, [token.lower() for token in before], [token.lower() for token in after])
    return [(before[i:j], after[k:m]) for tag, i, j, k, m in matcher.get_opcodes() if tag != "equal"]


def _reworded(failed: Move, later: Move, name: str | None) -> Fix | None:
    assert failed.error
    if name and "ambiguous" in failed.error.quotation.lower():
        qualified = re.search(rf"\.{re.escape(name)}\b", later.call.code, re.I)
        return Fix(kind="arguments", key="arguments:qualify", say="Qualifying it with its table") if qualified else None
    # A rewritten statement changes much. Only a keyword or function that the error points at can be the cause.
    before, after = sql.syntax(failed.call.code), sql.syntax(later.call.code)
    blamed = re.findall(r"\w+|\|\||::", (failed.step.result or "")[:1000].upper())
    dropped = [word for word in before if word not in after and word in blamed and word not in _EVERYDAY_WORDS]
    added = [word for word in after if word not in before]
    if len(dropped) == 1 and len(added) <= 1:
        say = f"Using `{added[0]}` for `{dropped[0]}`" if added else f"Doing without `{dropped[0]}`"
    elif added and set(added) <= set(blamed) and set(added) - _EVERYDAY_WORDS:
        say = f"Adding `{' '.join(added)}`"
    else:
        return None
    return Fix(kind="arguments", key=f"arguments:{say}", say=say)
