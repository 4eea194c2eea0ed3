"""`store.decisions.blacklist`."""

from collections.abc import Sequence

from hardwon.context import Context
from hardwon.decisions import checks
from hardwon.decisions.repository import blacklist
from hardwon.decisions.results import BlacklistEntry
from hardwon.errors import NotFound


class Blacklist:
    """`store.decisions.blacklist`: the answers that must not be given again."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def list(
        self, *, task_type: str | None = None, include_cleared: bool = False, limit: int = 100, offset: int = 0
    ) -> Sequence[BlacklistEntry]:
        """Newest first. `include_cleared` adds the expired entries too."""
        with self._context.read() as session:
            return blacklist.entries(
                session, self._context.now(), checks.page(limit, offset), task_type, include_cleared
            )

    def clear(self, entry_id: str) -> Sequence[BlacklistEntry]:
        """Lets the entry's answer be given to its inputs again. Returns what was cleared: nothing, on a repeat."""
        checks.text(entry_id, "An entry's id")
        with self._context.write() as tx:
            cleared = blacklist.clear(tx, entry_id, self._context.db.node, tx.now)
            if cleared is None:
                raise NotFound(f"There is no blacklist entry {entry_id!r}. `hardwon blacklist list` shows their ids.")
            for entry in cleared:
                tx.record("BLACKLIST_CLEARED", entry.task_id, entry=entry.id, candidate_hash=entry.candidate_hash)
        return cleared
