"""Checks on what callers pass in."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, get_args
from uuid import UUID

from pydantic import AfterValidator, ValidationError

from hardwon import ids
from hardwon.errors import InvalidInput
from hardwon.settings import explain

MAX_NAME_LENGTH = 200
MAX_REASON_BYTES = 65_536
_MAX_INTEGER = 2**63 - 1


def name(value: object, what: str = "A name") -> str:
    if isinstance(value, str) and value.strip() and value.isprintable() and len(value) <= MAX_NAME_LENGTH:
        return value
    raise InvalidInput(f"{what} is a text of 1 to {MAX_NAME_LENGTH} printable characters, not {value!r:.60}.")


Name = Annotated[str, AfterValidator(name)]


def text(value: object, what: str) -> None:
    """For what is only looked up, where any text will do. The usual slip is to pass a record for its id."""
    if not isinstance(value, str):
        raise InvalidInput(f"{what} is a text, not a value of type {type(value).__name__}.")


def reason(value: object) -> str:
    if isinstance(value, str) and len(value.encode(errors="replace")) <= MAX_REASON_BYTES:
        return value
    raise InvalidInput(f"A reason is a text of at most {MAX_REASON_BYTES:,} bytes.")


def subject(subject: object) -> str:
    """As it is stored."""
    if subject is None:
        return ""
    # An empty name is most likely a variable that was never set, and would pool strangers' answers.
    if not isinstance(subject, str | int | UUID) or isinstance(subject, bool) or not ids.as_name(subject):
        raise InvalidInput("A subject is a text that is not blank. Pass None for a task that belongs to nobody.")
    return ids.subject_digest(subject)


def is_none(value: object) -> bool:
    return value is None


def page(limit: int, offset: int) -> dict[str, int]:
    if not all(isinstance(number, int) and 0 <= number <= _MAX_INTEGER for number in (limit, offset)):
        raise InvalidInput(f"limit and offset are whole numbers from 0 up, not {limit!r} and {offset!r}.")
    return {"limit": limit, "offset": offset}


def aware(*moments: datetime | None) -> None:
    if any(moment is not None and not (isinstance(moment, datetime) and moment.tzinfo) for moment in moments):
        raise InvalidInput("A time is a datetime with a time zone, as in datetime(2026, 1, 5, tzinfo=UTC).")


@contextmanager
def validating(what: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InvalidInput(f"{what}: {explain(error).removeprefix(': ')}") from None


def one_of(value: object, literal: object) -> None:
    """A mistyped filter is an error, not an empty list."""
    if value is not None and value not in get_args(literal):
        raise InvalidInput(f"{value!r} is not one of {', '.join(get_args(literal))}.")
