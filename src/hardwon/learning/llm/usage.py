"""The SQL of a tenant's daily use of the model. A call is paid for before it is made, so the caps hold in a crash."""

from dataclasses import dataclass
from datetime import UTC, datetime

from hardwon.db.session import Session, Transaction
from hardwon.db.tables.model_calls import model_usage
from hardwon.tuning import Tuning


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    reserved_tokens: int = 0

    def allows(self, tokens: int, settings: Tuning) -> bool:
        spent = self.prompt_tokens + self.completion_tokens + self.reserved_tokens
        return self.calls < settings.learner_max_calls_per_day and spent + tokens <= settings.learner_max_tokens_per_day


def day_of(moment: datetime) -> str:
    return moment.astimezone(UTC).date().isoformat()


def on(session: Session, day: str) -> Usage:
    row = session.get(model_usage, day=day)
    return Usage(**{name: row[name] for name in Usage.__dataclass_fields__}) if row else Usage()


def add(tx: Transaction, day: str, change: Usage) -> None:
    before = vars(on(tx, day))
    tx.upsert(model_usage, {"day": day} | {name: before[name] + amount for name, amount in vars(change).items()})
