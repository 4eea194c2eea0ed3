"""The filters that several pages share: a period and a scope."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated

from fastapi import Depends, Query
from pydantic import BeforeValidator

from hardwon.cards import repository
from hardwon.errors import InvalidInput
from hardwon.scopes import parse_scope
from hardwon.server.dashboard.session import Reader, Visit

BLANK = BeforeValidator(lambda value: value or None)
"""A form sends the fields that were left empty too."""

Days = Annotated[Annotated[int, Query(ge=1, le=3650)] | None, BLANK]
Words = Annotated[str, Query(max_length=4000)]

_SUGGESTED = 200


@dataclass(frozen=True)
class ScopeField:
    typed: str
    known: list[str]
    value: str | None = None
    problem: str = ""
    """Why what was typed is no scope. The page then comes back with its form, and shows nothing else."""

    @property
    def status(self) -> int:
        return 400 if self.problem else 200


def since(visit: Visit, days: int | None) -> datetime | None:
    return None if days is None else visit.context.now() - timedelta(days=days)


def scope_field(visit: Reader, scope: str = "") -> ScopeField:
    with visit.context.read() as session:
        counts = repository.count_by(session, "scope")
    known = sorted(sorted(counts, key=counts.__getitem__, reverse=True)[:_SUGGESTED])
    try:
        return ScopeField(scope, known, parse_scope(scope) if scope.strip() else None)
    except InvalidInput as error:
        alike = sorted((one for one in counts if scope.strip().lower() in one.lower()), key=len)[:3]
        return ScopeField(scope, known, None, f"{error} Did you mean {' or '.join(alike)}?" if alike else str(error))


Scope = Annotated[ScopeField, Depends(scope_field)]
