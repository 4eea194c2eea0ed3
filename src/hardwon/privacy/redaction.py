"""Removes secrets before anything is stored."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import quote, unquote

from hardwon.ids import digest
from hardwon.privacy.secret_finding import Found, find_secrets
from hardwon.privacy.secret_looks import is_chosen, is_generated
from hardwon.privacy.secret_names import PASSWORD, REDACTED, Strength, is_secret, scheme_length, strength
from hardwon.privacy.secret_shapes import starts_a_word
from hardwon.traces.model import Step, Trace
from hardwon.traces.values import clean, first

__all__ = ["REDACTED", "redact", "redact_trace", "redact_value"]

_SHORTEST_REPEAT = 6
_LONGEST_REPEAT = 4096
_UNMISTAKABLE = 12
_FEW_SECRETS = 100
_MAX_PASSES = 4
# Hidden where they stand as secrets, but elsewhere they are the names of things.
_ORDINARY_WORDS = frozenset(
    {"password", "secret", "api_key", "api-key", "x-api-key", "postgres", "example", "default", "testing", "docker"}
)
_COMMANDS = ("command", "cmd", "args", "argv")
_LABELS = ("name", "key", "field", "label", "selector", "locator", "element", "placeholder", "target", "header")


def redact(text: str) -> str:
    return str(redact_value(text))


def redact_value(value: Any, redact: Callable[[str], str] = redact) -> Any:
    """A copy of a JSON value with its strings redacted, and whatever stands under a key such as `password`.

    A secret that is recognised once is removed wherever else it stands. A `redact` of the user's own sees each text
    after the built-in rules.
    """
    (value,) = _redact_together([value], redact)
    return value


def redact_trace(trace: Trace, redact: Callable[[str], str] = redact) -> Trace:
    run = [trace.id, trace.task, trace.scopes, trace.subject, trace.recall_ids, trace.metadata]
    calls = [[step.tool, step.server, step.arguments, step.result] for step in trace.steps]
    said, fetched = [message.text for message in trace.messages], filter(None, map(_fetched_secret, trace.steps))
    run, calls, texts = _redact_together([run, calls, said], redact, fetched)
    id, task, scopes, subject, recall_ids, metadata = run
    return replace(
        trace,
        id=trace.id if id == trace.id else digest(trace.id),  # runs must stay apart
        task=task,
        scopes=tuple(scopes),
        subject=subject,
        recall_ids=tuple(recall_ids),
        metadata=metadata,
        steps=tuple(
            replace(step, tool=tool, server=server, arguments=arguments, result=result)
            for step, (tool, server, arguments, result) in zip(trace.steps, calls, strict=True)
        ),
        messages=tuple(replace(message, text=text) for message, text in zip(trace.messages, texts, strict=True)),
    )


def _fetched_secret(step: Step) -> str | None:
    """A result that is one word has no name but the call that asked for it, such as `print-access-token`."""
    result = (step.result or "").strip()
    if not 8 <= len(result) <= 200 or len(result.split()) > 1:
        return None
    asked = f"{step.tool} {json.dumps(step.arguments, default=str)[:500]}"
    is_asked_for = PASSWORD.search(asked) or re.search(r"(?i)(?:secret|token|api.?key|credential)s?(?![a-z])", asked)
    return result if is_asked_for and (is_chosen(result) or is_generated(result)) and result not in asked else None


def _redact_together(values: list[Any], extra: Callable[[str], str], known: Iterable[str] = ()) -> Any:
    seen = set(known)
    values = _hide(values, seen)
    if seen and (repeats := _Repeats(seen)):
        values = _map_texts(values, repeats.hide)
    return values if extra is redact else _map_texts(values, extra)


def _hide(value: Any, seen: set[str], trust: Strength | None = None, key: Any = None) -> Any:
    if isinstance(value, dict):
        return _rekeyed(
            (_hide(name, seen), _hide(item, seen, _trust(name, value, trust), name)) for name, item in value.items()
        )
    if isinstance(value, list | tuple):
        if len(value) > 2 and all(isinstance(item, str) and len(item) < 500 for item in value):  # perhaps a command
            line = " ".join(value)
            hidden = {
                line[start:end]
                for start, end, _, doubtful in find_secrets(line, is_command=key in _COMMANDS)
                if not doubtful
            }
            seen |= hidden  # and so they go wherever they stand
            value = [REDACTED if item in hidden else "-p" + REDACTED if item[2:] in hidden else item for item in value]
        previous = [None, *value]
        return [_hide(item, seen, trust or _after(previous[n], len(value))) for n, item in enumerate(value)]
    if isinstance(value, str):
        value = clean(value)
        scheme = scheme_length(value) if trust else 0
        if trust and is_secret(value[scheme:], trust):
            seen.add(value[scheme:])
            return value[:scheme] + REDACTED
        return _hide_in_text(value, seen, is_command=key in _COMMANDS)
    return REDACTED if trust in ("always", "if_number") and type(value) is int and value > 999 else value


def _trust(key: Any, record: dict[Any, Any], inherited: Strength | None) -> Strength | None:
    is_value = isinstance(key, str) and key.lower().endswith(("value", "text", "input")) and len(record) < 20
    if is_value and isinstance(label := first({_field(name): record[name] for name in record}, *_LABELS), str):
        # {"name": "DB_PASSWORD", "value": ...}, and a browser filling in a form.
        is_a_cookie = "httpOnly" in record
        return "always" if is_a_cookie or PASSWORD.search(label) else strength(label[-80:]) or strength(key)
    if key in ("data", "stringData") and record.get("kind") == "Secret":
        return "always"
    if key in ("k", "d", "p", "q", "dp", "dq", "qi") and "kty" in record:  # the private parts of a JSON Web Key
        return "always"
    if key == "key" and isinstance(held := record[key], str) and held.isalnum() and not held.islower():
        return "always" if len(held) >= 32 and is_generated(held) else None  # unlike the key of a file or a cache
    if key == "value":
        return inherited
    # An object under `credentials` also holds user names and regions.
    return strength(str(key)[-80:]) or ("if_token" if inherited == "always" else None)


def _field(name: Any) -> str:
    return re.sub(r"^(?:parameter|header|env|variable)_?(?=.)", "", str(name).lower())


def _after(previous: Any, length: int) -> Strength | None:
    """For what follows a flag in a command, or a name in a pair such as a header."""
    if not isinstance(previous, str) or not previous.replace("-", "").replace("_", "").isalpha():
        return None
    trust = strength(previous[-80:])
    return (
        trust
        if previous.startswith("--")
        else None
        if length != 2 or not trust
        else trust
        if previous.isupper()
        else "if_password"
    )


def _hide_in_text(text: str, seen: set[str], *, is_command: bool) -> str:
    # Taking one secret out can bare the start of another that was glued to it.
    for _ in range(_MAX_PASSES):
        found = find_secrets(text, is_command=is_command)
        if not found:
            break
        seen.update(text[start:end] for start, end, _, doubtful in found if not doubtful)
        text = _replaced(text, found)
    return text


def _replaced(text: str, found: Iterable[Found]) -> str:
    pieces, position = [], 0
    for start, end, mark, _ in sorted(found):
        if start >= position:
            pieces += [text[position:start], mark, REDACTED, mark]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


class _Repeats:
    """Finds known secrets, as they are or as a URL or JSON would spell them."""

    def __init__(self, secrets: set[str]) -> None:
        self._spellings = {
            spelling
            for secret in secrets
            if len(secret) <= _LONGEST_REPEAT and secret.lower() not in _ORDINARY_WORDS
            for spelling in (secret, quote(secret, safe=""), unquote(secret), json.dumps(secret)[1:-1])
            if min(len(secret), len(spelling)) >= _SHORTEST_REPEAT and spelling not in REDACTED
        }
        self._lengths: dict[str, set[int]] = {}
        for spelling in self._spellings:
            self._lengths.setdefault(spelling[:_SHORTEST_REPEAT], set()).add(len(spelling))

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def hide(self, text: str) -> str:
        found = [
            Found(start, start + length)
            for start in self._starts(text)
            for length in self._lengths[text[start : start + _SHORTEST_REPEAT]]
            if text[start : start + length] in self._spellings
            and (length >= _UNMISTAKABLE or _stands_alone(text, start, start + length))
        ]
        return _replaced(text, found) if found else text

    def _starts(self, text: str) -> Iterator[int]:
        if len(self._lengths) > _FEW_SECRETS:  # one search for each would be quadratic
            yield from (n for n in range(len(text)) if text[n : n + _SHORTEST_REPEAT] in self._lengths)
            return
        for opening in self._lengths:
            start = -1
            while (start := text.find(opening, start + 1)) >= 0:
                yield start


def _stands_alone(text: str, start: int, end: int) -> bool:
    after = text[end : end + 1]
    return starts_a_word(text, start) and not (after.isascii() and after.isalnum())


def _map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return _rekeyed((_map_texts(key, change), _map_texts(item, change)) for key, item in value.items())
    if isinstance(value, list):
        return [_map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _rekeyed(items: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    """Keys that redaction made equal are numbered, so that no value is lost."""
    result: dict[Any, Any] = {}
    for key, value in items:
        result[f"{key} {len(result)}" if key in result else key] = value
    return result
