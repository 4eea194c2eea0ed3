"""Keeps a few connections out of the pool between uses. Going in and out takes longer than a recall's statements."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine

_MOST_KEPT = 4


class Spares:
    def __init__(self, engine: Engine, is_fit: Callable[[Connection], bool] = lambda _: True) -> None:
        """A connection that `is_fit` doubts goes back to the pool, which tests it before it is used again."""
        self._engine, self._is_fit = engine, is_fit
        self.idle: list[Connection] = []

    @contextmanager
    def lend(self) -> Iterator[Connection]:
        while (spare := self._take()) and not self._is_fit(spare):
            spare.close()
        connection = spare or self._engine.connect()
        try:
            yield connection
        except BaseException:
            connection.close()
            raise
        # Whatever was not run directly has begun SQLAlchemy's transaction, and is for the pool to clean up after.
        if len(self.idle) >= _MOST_KEPT or connection.in_transaction() or connection.invalidated:
            connection.close()
        else:
            self.idle.append(connection)

    def give_back(self) -> None:
        while connection := self._take():
            connection.close()

    def _take(self) -> Connection | None:
        try:
            return self.idle.pop()
        except IndexError:
            return None
