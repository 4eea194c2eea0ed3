"""Compares the tasks that were shown cards with those that were held out."""

from dataclasses import dataclass
from datetime import datetime

from hardwon.context import Context


@dataclass(frozen=True)
class Report:
    pass


def report(context: Context, *, scope: str | None = None, since: datetime | None = None) -> Report:
    return Report()
