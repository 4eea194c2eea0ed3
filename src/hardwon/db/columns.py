"""Column types that hold the same values on SQLite and PostgreSQL."""

import json
import re
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import BigInteger, Dialect, Text, TypeDecorator

from hardwon.db.refusals import Garbled

MICROSECOND = timedelta(microseconds=1)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_as_json = json.JSONEncoder(separators=(",", ":")).encode


def storable(text: str) -> str:
    """PostgreSQL refuses NUL and both databases refuse lone surrogates: they become U+FFFD."""
    return text if text.isascii() and "\0" not in text else _UNSTORABLE.sub("\ufffd", text)


def as_microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // MICROSECOND


def as_moment(microseconds: int) -> datetime:
    return _EPOCH + microseconds * MICROSECOND


def from_json(text: str) -> Any:
    try:
        return {} if text == "{}" else json.loads(text)
    except ValueError as error:
        raise Garbled from error


class Str(TypeDecorator[str]):
    """Text, compared by code point."""

    impl = Text().with_variant(Text(collation="C"), "postgresql")
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else storable(value)


class Json(TypeDecorator[Any]):
    """JSON kept as text, because jsonb refuses NUL and respells numbers, which would change digests."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else _as_json(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else from_json(value)


class Moment(TypeDecorator[datetime]):
    """An aware datetime, as microseconds since 1970."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else as_microseconds(value)

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else as_moment(value)
