"""Puts the difference between a failed call and a later one into words that hold no private value."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from hardwon.calls.plain import key_name
from hardwon.cards.lessons import Fix
from hardwon.learning.run import Move, Run
from hardwon.privacy.lexicon import is_common, is_everyday, words
from hardwon.privacy.origins import Privacy, is_identifying_key, is_personal_key
from hardwon.traces.call import Call

_ABSENT: Any = object()
_MAX_CHANGES = 3
_PROSE_KEYS = frozenset({"body", "code", "content", "patch", "script", "string", "text"})
_TYPES = {bool: "a boolean", int: "an integer", float: "a number", str: "a string", list: "a list", dict: "an object"}
_PREFIX = re.compile(r"[#@/+$]?[A-Z]{0,4}[-_]?|[a-z]{1,4}[-_:]|https?://")  # as in #W17, ORD-17 and cus_17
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
    is_only_left_out = all(new is _ABSENT for _, new in relevant.values())  # then something else took its place
    chosen = relevant if len(changes) > 2 and not is_only_left_out else changes
    phrases = (_phrase(run, failed, later, path, old, new) for path, (old, new) in sorted(chosen.items()))
    said = list(islice(filter(None, phrases), _MAX_CHANGES))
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
            inner = f"{path}.{'<key>' if path and _is_data(key, path, privacy) else key_name(key, privacy)}".lstrip(".")
            yield from _differences(old.get(key, _ABSENT), new.get(key, _ABSENT), inner, privacy)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for before, after in zip(old, new, strict=True):
            yield from _differences(before, after, f"{path}[]", privacy)
    elif old != new or type(old) is not type(new):
        yield path, (old, new)


def _is_data(key: str, path: str, privacy: Privacy) -> bool:
    """Whether an inner key is somebody's name, as in a map from customer to amount, and not the name of a field."""
    if is_everyday(key):
        return False
    return is_personal_key(path) or privacy.was_given(key) or not any(map(is_common, words(key)))


def _phrase(run: Run, failed: Move, later: Move, path: str, old: Any, new: Any) -> str:
    key, error = path.rpartition(".")[2].strip("[]"), failed.step.result or ""
    if new is _ABSENT:
        return f"leaving out `{path}`"
    if _is_setting(key, new, run.privacy, error):
        return f"{'adding' if old is _ABSENT else 'using'} `{path}={json.dumps(new, ensure_ascii=False)}`"
    source = _source(run, failed, later, new)
    if old is _ABSENT:
        inner = dict(_differences({}, new, path, run.privacy)) if isinstance(new, dict) else {}
        if len(inner) == 1:  # the one header says more than `headers`
            return _phrase(run, failed, later, next(iter(inner)), _ABSENT, next(iter(new.values())))
        return f"adding `{path}`{source}"
    if form := _new_form(old, new):
        return f"passing `{path}` {form}"
    if isinstance(new, list):
        return f"passing {'fewer' if len(new) < len(old) else 'more'} `{path}`"
    if isinstance(new, int | float):
        if str(new).removesuffix(".0") in re.findall(r"\d+(?:\.\d+)?", re.sub(r"\.0+\b", "", error)):
            return f"setting `{path}` to the figure in the error"
        return f"{'lowering' if new < old else 'raising'} `{path}`"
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
    if old and new.endswith(old) and _PREFIX.fullmatch(new.removesuffix(old)):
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
