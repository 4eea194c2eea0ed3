"""Between rows and dataclasses."""

from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Select, bindparam

from hardwon.decisions import checks

Shape = TypeVar("Shape")
Query = Select[*tuple[Any, ...]]


@cache
def _names(shape: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(shape))


def build(shape: type[Shape], row: Mapping[Any, Any], /, **given: Any) -> Shape:
    known: Any = shape
    return shape(**{name: given[name] if name in given else row[name] for name in _names(known)})


def paged(statement: Query) -> Query:
    return statement.limit(bindparam("limit")).offset(bindparam("offset"))


def narrowed(statement: Query, *pairs: tuple[ColumnElement[Any], Any]) -> Query:
    """Filters by each text column whose value is not None."""
    given = [(column, value) for column, value in pairs if value is not None]
    for column, value in given:
        checks.text(value, str(column.key))
    return statement.where(*(column == value for column, value in given))
