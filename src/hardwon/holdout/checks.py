"""The check's record: each time that a card objected to a call, and how that run then ended."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from hardwon.context import Context
from hardwon.holdout import repository

Ending = Literal["success", "failure", "unknown"]

_SUCCESS = {"success": True, "failure": False, "unknown": None}


@dataclass(frozen=True)
class Objection:
    at: datetime
    was_told: bool
    """False in shadow mode and in the holdout, where the call went ahead."""
    cards: list[str]
    run: str | None
    """Known once the run has been learned."""
    success: bool | None


def objections(
    context: Context, *, since: datetime | None, told: bool | None, ended: Ending | None, limit: int, offset: int
) -> list[Objection]:
    """The newest first."""
    with context.read() as session:
        rows = repository.checks(session, since, told, {"success": _SUCCESS[ended]} if ended else {}, limit, offset)
    return [
        Objection(row["at"], row["arm"] == "shown", [card for card, *_ in row["cards"]], row["run"], row["success"])
        for row in rows
    ]


def endings(context: Context, *, since: datetime | None) -> dict[tuple[bool, bool | None], int]:
    """How many objections there were, by whether the agent was told and whether its run succeeded."""
    found = dict.fromkeys(((told, success) for told in (True, False) for success in (True, False, None)), 0)
    with context.read() as session:
        for arm, success, count in repository.alike_checks(session, since):
            found[arm == "shown", success] += count
    return found
