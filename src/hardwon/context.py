"""What every job works with: one tenant's view of the database, the embedder and the settings."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime

from hardwon.db.database import Database
from hardwon.db.session import Session, Transaction
from hardwon.errors import InvalidInput
from hardwon.search.service import Search
from hardwon.tuning import Tuning

MAX_TENANT_LENGTH = 128

log = logging.getLogger("hardwon")


def system_clock() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class Context:
    db: Database
    search: Search
    settings: Tuning
    tenant: str
    clock: Callable[[], datetime]
    redact: Callable[[str], str]
    """Removes secrets from a text: the built-in rules, then the user's own."""
    learner_model: object = None
    """A pydantic-ai model or its name, when a model joins the critic and the learner."""
    warnings: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        name = self.tenant
        if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= MAX_TENANT_LENGTH):
            raise InvalidInput(f"A tenant's name is 1 to {MAX_TENANT_LENGTH} printable characters, not {name!r}.")

    def now(self) -> datetime:
        moment = self.clock()
        if moment.tzinfo is None:
            raise InvalidInput("The clock must return a datetime with a time zone, such as datetime.now(UTC).")
        return moment

    def warn_once(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.add(message)
            log.warning(message)

    def read(self) -> AbstractContextManager[Session]:
        return self.db.read(self.tenant)

    def snapshot(self) -> AbstractContextManager[Session]:
        return self.db.snapshot(self.tenant)

    def write(self) -> AbstractContextManager[Transaction]:
        return self.db.write(self.tenant, self.now())

    def append(self) -> AbstractContextManager[Session]:
        return self.db.append(self.tenant)
