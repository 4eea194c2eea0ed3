"""How values read on a page. Whatever returns Markup escapes what it was given."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from difflib import SequenceMatcher
from typing import Any

from markupsafe import Markup

from hardwon.calls.headline import headline
from hardwon.decisions.codes import KNOWN, ReasonCode
from hardwon.traces.model import Step

_CODE_SPAN = re.compile(r"`([^`\n]+)`")
_UNITS = (("week", 7 * 86_400), ("day", 86_400), ("hour", 3600), ("minute", 60))
_UNITS_IN_ONE = 10_000


def number(value: float) -> str:
    return f"{value:,.0f}"


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(length: timedelta | float) -> str:
    seconds = int(length.total_seconds() if isinstance(length, timedelta) else length)
    unit, size = next(((unit, size) for unit, size in _UNITS if seconds >= size), ("second", 1))
    return counted(max(seconds, 0) // size, unit)


def moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def ago(at: datetime, now: datetime) -> Markup:
    age = now - at
    words = (
        f"{at:%Y-%m-%d}" if abs(age.days) >= 7 else "just now" if age.total_seconds() < 60 else f"{duration(age)} ago"
    )
    return Markup('<time datetime="{}" title="{}">{}</time>').format(at.isoformat(), moment(at), words)


def prose(text: str) -> Markup:
    """A card's words, with what stands between backticks set as code."""
    pieces = enumerate(_CODE_SPAN.split(text))
    return Markup().join(Markup("<code>{}</code>").format(piece) if n % 2 else piece for n, piece in pieces)


def as_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False, default=str)


def as_text(value: Any, indent: int | None = None) -> str:
    """A command or a query reads as it was written, without the quotes and escapes of JSON."""
    return value if isinstance(value, str) else as_json(value, indent)


def in_a_line(arguments: Mapping[str, Any], length: int = 160, *, named: bool = False) -> str:
    """A call's only argument needs no name, if it is text."""
    is_plain = not named and [type(value) for value in arguments.values()] == [str]
    parts = (("" if is_plain else f"{name}: ") + as_text(value)[: 4 * length] for name, value in arguments.items())
    line = " ".join(", ".join(parts).split())
    return line if len(line) <= length else f"{line[: length - 1]}\N{HORIZONTAL ELLIPSIS}"


def differing(step: Step, other: Step | None) -> Mapping[str, Any]:
    """Of a call that failed and one of the same tool that did not, only the arguments in which they differ, if any."""
    if other is None or other.tool != step.tool or other.failed == step.failed:
        return step.arguments
    return {
        name: value for name, value in step.arguments.items() if other.arguments.get(name) != value
    } or step.arguments


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + "." * (text[-1:] not in ("", ".", "?", "!"))


def clipped(text: str, length: int = 4000) -> str:
    """An error is often at the end of a long output, so both ends stay."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}\n[{len(text) - length:,} characters left out]\n{text[-length // 2 :]}"


def changes(old: str, new: str) -> Markup:
    return Markup(" ").join(_changed_words(old.split(), new.split()))


def _changed_words(old: list[str], new: list[str]) -> Iterator[str]:
    for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag in ("delete", "replace"):
            yield Markup("<del>{}</del>").format(" ".join(old[i:j]))
        if tag != "delete":
            yield Markup("{}" if tag == "equal" else "<ins>{}</ins>").format(" ".join(new[k:m]))


def reputation(units: int) -> str:
    return f"{units / _UNITS_IN_ONE:+z,.2f}"


def reason_code(code: int) -> str:
    return ReasonCode(code).name if code in KNOWN else str(code)


FILTERS: dict[str, Callable[..., Any]] = {
    show.__name__: show
    for show in (
        number,
        percent,
        counted,
        duration,
        moment,
        ago,
        prose,
        as_json,
        as_text,
        in_a_line,
        differing,
        sentence,
        headline,
        clipped,
        changes,
        reputation,
        reason_code,
    )
}
