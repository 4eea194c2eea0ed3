"""What a process has read of each tenant's cards. It holds until the tenant's event log moves.

Every transaction that writes a memoised table logs an event, so one look at the log's end vouches for all of it.
"""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from hardwon.db import forks

Rows = Sequence[Mapping[str, Any]]

MEMOISED = "memoised"
"""In a table's `info`. Such a table is written only by a `Transaction`'s insert, upsert, update and delete."""
MAX_ROWS = 8192
"""Of all tenants together: about 20 MB of notes, and twice that of learned cards."""


class Memo:
    """One tenant's answers, none of them older than the event `stamp`."""

    def __init__(self, stamp: object) -> None:
        self.stamp, self.size = stamp, 1
        self.answers: dict[Hashable, Rows] = {}


class Memos:
    def __init__(self, max_rows: int = MAX_ROWS) -> None:
        self._max_rows = max_rows
        self.after_fork()
        forks.watch(self)

    def of(self, tenant: str, stamp: object) -> Memo:
        """Read `stamp` before whatever is to be kept under it, so that a write in between is not missed."""
        with self._lock:
            memo = self._memos.get(tenant)
            if memo is None or memo.stamp != stamp:
                self._drop(tenant)
                memo = self._memos[tenant] = Memo(stamp)
                self._grow(memo.size)
            else:
                self._memos.move_to_end(tenant)
            return memo

    def keep(self, tenant: str, memo: Memo, answers: Mapping[Hashable, Rows]) -> None:
        size = sum(len(rows) or 1 for rows in answers.values())
        with self._lock:
            if self._memos.get(tenant) is memo:
                memo.answers.update(answers)
                memo.size += size
                self._grow(size)

    def before_fork(self) -> None:
        """Nothing to put away."""

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._memos: OrderedDict[str, Memo] = OrderedDict()  # the least recently used first
        self.size = 0

    def _grow(self, size: int) -> None:
        self.size += size
        while self.size > self._max_rows:
            self._drop(next(iter(self._memos)))

    def _drop(self, tenant: str) -> None:
        if memo := self._memos.pop(tenant, None):
            self.size -= memo.size
