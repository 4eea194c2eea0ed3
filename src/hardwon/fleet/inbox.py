"""Takes in a page of another store's facts. One that cannot be used is skipped, and never holds up the others."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import ValidationError
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError

from hardwon.cards import logged
from hardwon.context import Context
from hardwon.db.session import Transaction
from hardwon.decisions.exchange import transfer
from hardwon.decisions.exchange.dossiers import Dossier
from hardwon.errors import InvalidInput, StorageError
from hardwon.fleet import facts
from hardwon.fleet.writer import Parsed, Writer
from hardwon.settings import explain
from hardwon.trust import Refused, Sender

Result = TypeVar("Result")

_MAX_KEY = 200
_ABOUT_A_ROW = ("21", "22", "23", "54", "P0")
"""The classes of PostgreSQL's codes for bad data, a constraint, a limit of size, and a trigger's objection."""


class _Unusable(Exception):
    def __init__(self, number: int | None, reason: str) -> None:
        self.number, self.reason = number, reason


class Delivery:
    def __init__(self, context: Context, given: Sequence[Any], source: str) -> None:
        """`source` names the sender in the reasons."""
        self._context, self._source = context, source
        self._facts: dict[int, Parsed] = {}
        self._unusable: list[tuple[int, str]] = []
        self._refused: list[tuple[int, str]] = []
        self._one_by_one = False
        for number, one in enumerate(given, 1):
            try:
                with _blaming(number):
                    self._facts[number] = _parsed(context, one)
            except _Unusable as error:
                self._unusable.append((number, error.reason))

    @property
    def skipped(self) -> list[str]:
        reasons = sorted([*self._unusable, *self._refused])
        return [f"fact {number} from {self._source}: {reason}"[:300] for number, reason in reasons]

    def commit(self, work: Callable[[Transaction], Result]) -> Result:
        """Runs `work`, which calls `apply`, in a transaction; and again without any fact that broke it."""
        while True:
            try:
                with self._context.write() as tx:
                    return work(tx)
            except _Unusable as error:
                if error.number is None:
                    self._one_by_one = True
                else:
                    del self._facts[error.number]
                    self._unusable.append((error.number, error.reason))

    def apply(self, tx: Transaction, sender: Sender) -> int:
        """Returns how many facts changed something. Cards follow at the end, unless that has to find a culprit."""
        writer, changed, self._refused = Writer(self._context, tx, sender), 0, []
        for number, fact in self._facts.items():
            with _blaming(number):
                try:
                    changed += writer.write(fact)
                except Refused as error:
                    self._refused.append((number, str(error)))
                self._refused += [(number, reason) for reason in writer.take_refusals()]
                if self._one_by_one:
                    writer.finish()
        if not self._one_by_one:
            with _blaming(None):
                writer.finish()
        return changed


@contextmanager
def _blaming(number: int | None) -> Iterator[None]:
    """Whatever goes wrong is the fact's fault, except the database's own trouble, which a later sync may not meet."""
    try:
        yield
    except (StorageError, OSError, MemoryError):
        raise
    except DBAPIError as error:
        state = getattr(error.orig, "sqlstate", None) or ""
        if not (isinstance(error, IntegrityError | DataError) or state.startswith(_ABOUT_A_ROW)):
            raise
        raise _Unusable(number, f"the database refuses it ({type(error.orig).__name__})") from error
    except ValidationError as error:
        raise _Unusable(number, explain(error)) from error
    except Exception as error:
        raise _Unusable(number, str(error) if isinstance(error, InvalidInput) else type(error).__name__) from error


def _parsed(context: Context, given: Any) -> Parsed:
    fact = facts.parse(given)
    match fact:
        case facts.DecisionRecord():
            return _bounded(transfer.parse(context, [fact.record])[0])
        case facts.Wording() if not logged.is_written(vars(fact)):
            raise InvalidInput("a model's wording travels only as a note")
        case facts.Wording():
            return fact.model_copy(update={"text": context.redact(fact.text)})
    return fact


def _bounded(record: transfer.Record) -> transfer.Record:
    """These stand in indexes, whose entries PostgreSQL limits. What SQLite would take must not be lost further on."""
    keys = []
    if isinstance(record, Dossier):
        keys = [record.task.subject, *(row.candidate_hash for row in record.verdicts)]
        keys += [row.candidate_hash for row in record.blacklist]
    if any(len(key) > _MAX_KEY for key in keys):
        raise InvalidInput(f"a hash is longer than {_MAX_KEY} characters")
    return record
