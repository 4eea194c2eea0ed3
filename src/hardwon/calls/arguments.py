"""How a later call's arguments differ from a failed one's, without any private value."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from math import isclose
from typing import Any

from hardwon.calls.fix import Difference, Fix, Tweak
from hardwon.calls.language import Failure, Origin, Reading
from hardwon.privacy.lexicon import is_common, is_everyday, words
from hardwon.privacy.origins import Privacy, has_id_shape, is_identifying_key, is_money_key, is_personal_key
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
_TOO_MANY = re.compile(r"too (?:many|large|long)|at most|more than|max|limit|exceed|only one", re.I)
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.I)
_IDENTIFIER = re.compile(r"[A-Za-z][\w:-]{0,59}")


def key_name(key: str, privacy: Privacy) -> str:
    """An argument's name, unless the key is itself data, as in a map from customer to amount."""
    fit = re.fullmatch(r"[A-Za-z_$][A-Za-z_-]{0,40}\d?", key) and not privacy.is_personal(key)
    return key if fit else "<key>"


def is_setting(key: str, value: Any, reading: Reading, error: str = "") -> bool:
    """Whether a value may be shown. Where names are the operator's own, any identifier but a person's may."""
    if isinstance(value, dict | list):
        return False
    if (
        reading.trusted
        and isinstance(value, str)
        and _IDENTIFIER.fullmatch(value)
        and _PROSE_KEYS.isdisjoint(words(key))
    ):
        return not (is_identifying_key(key) or has_id_shape(value) or reading.privacy.is_personal(value))
    return reading.privacy.is_setting(key, value, offered_in=error)


def changed_arguments(failed: Failure[Call], later: Call, origin: Origin) -> Difference:
    changes = dict(_differences(failed.call.fields, later.fields, "", failed.reading.privacy))
    named = {path: change for path, change in changes.items() if _is_named(failed, path, *change)}
    # Where the error names some of many changes, the rest belong to the task.
    is_only_left_out = all(new is _ABSENT for _, new in named.values())  # then something else took its place
    chosen = named if len(changes) > 2 and not is_only_left_out else changes
    found = (_tweak(failed, later, origin, path, old, new) for path, (old, new) in sorted(chosen.items()))
    tweaks = list(islice(filter(None, found), _MAX_CHANGES))
    # That a value was changed says little. Beside what the error names, it is the task's own doing.
    tweaks = [t for t in tweaks if t.how != "change" or t.source or t.name in named or not named]
    is_named = any(tweak.name.startswith(path) for tweak in tweaks for path in named)
    # What a file is edited to is the task's own, unless the error finds fault with an argument by its name.
    is_about_its_text = failed.call.effect == "edit" and not any(
        failed.names(t.name.rpartition(".")[2]) for t in tweaks
    )
    if not tweaks or is_about_its_text or (len(chosen) > _MAX_CHANGES and not is_named):
        return Difference(None)
    # Where the error finds no fault with a value, another one may get something else done: production, for staging.
    replaced = [] if is_named else [changes[t.name][0] for t in tweaks if t.how == "use" and t.name in changes]
    if any(isinstance(old, str) and old.lower() in failed.reading.privacy.said for old in replaced):
        return Difference(None)
    is_vague = len(changes) > 1 and any(tweak.how == "change" for tweak in tweaks)
    return Difference(Fix.of_tweaks(*tweaks), is_named, is_mixed=is_vague or any(isinstance(o, str) for o in replaced))


def _is_named(failed: Failure[Call], path: str, old: Any, new: Any) -> bool:
    said = {word.removesuffix("s") for word in words(failed.error.line)}
    repeats_the_value = isinstance(old, str) and len(old) > 3 and failed.names(old)
    return repeats_the_value or not said.isdisjoint({word.removesuffix("s") for word in words(path)} - {"id"})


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


def _tweak(failed: Failure[Call], later: Call, origin: Origin, path: str, old: Any, new: Any) -> Tweak | None:
    key = path.rpartition(".")[2].strip("[]")
    if new is _ABSENT:
        return Tweak("drop", path)
    if isinstance(old, str) and isinstance(new, str) and new.endswith(f":{old}"):
        return Tweak(
            "form", path, "by its full name, with the prefix" + " that the error lists" * (new in failed.output)
        )
    if failed.call.effect == "edit" and old is not _ABSENT and isinstance(new, str) and _PROSE_KEYS & set(words(key)):
        return None
    if is_setting(key, new, failed.reading, failed.output):
        return Tweak("add" if old is _ABSENT else "use", path, json.dumps(new, ensure_ascii=False))
    if old is _ABSENT:
        inner = dict(_differences({}, new, path, failed.reading.privacy)) if isinstance(new, dict) else {}
        if len(inner) == 1:  # the one header says more than `headers`
            return _tweak(failed, later, origin, next(iter(inner)), _ABSENT, next(iter(new.values())))
        return Tweak("add", path, source=origin(new))
    if form := _new_form(old, new) or _in_smaller_units(key, old, new):
        return Tweak("form", path, form)
    if isinstance(new, list | int | float):
        return _resized(failed, path, old, new)
    source = origin(new)
    is_another_subject = not source and ("@" in str(new) or (is_identifying_key(key) and len(later.operands) <= 1))
    is_rewritten = not _PROSE_KEYS.isdisjoint(words(key)) or str(new).count(" ") > 5  # which tells nobody anything
    return None if is_another_subject or is_rewritten else Tweak("change", path, source=source)


def _resized(failed: Failure[Call], path: str, old: Any, new: list[Any] | float) -> Tweak | None:
    if isinstance(new, list) and len(new) > len(old):
        return Tweak("more", path)
    if isinstance(new, list):  # leaving out the item that failed does not get it done
        return Tweak("fewer", path) if _TOO_MANY.search(failed.error.line) else None
    figures = re.findall(r"\d+(?:\.\d+)?", re.sub(r"\.0+\b", "", failed.output[:2000]))
    if str(new).removesuffix(".0") in figures:
        return Tweak("stated", path)
    return None if is_money_key(path) else Tweak("lower" if new < old else "raise", path)  # that is another payment


def _in_smaller_units(key: str, old: Any, new: Any) -> str:
    are_amounts = is_money_key(key) and all(type(value) in (int, float) and abs(value) < 1e15 for value in (old, new))
    return "in hundredths, such as cents" if are_amounts and isclose(old * 100, new) else ""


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
    if _UUID.fullmatch(new) and not _UUID.fullmatch(old):
        return "as a UUID"
    if old.lower() == new.lower():
        return "in upper case" if new.isupper() else "in lower case" if new.islower() else "with its exact capitals"
    if old and new.endswith(old) and _PREFIX.fullmatch(new.removesuffix(old)):
        return f"with the prefix `{new.removesuffix(old)}`"
    if new.startswith("/") and not old.startswith("/") and new.endswith(old.lstrip("./")):
        return "as an absolute path"
    return "without punctuation" if new == re.sub(r"\W", "", old) else ""
