"""`store.decisions`."""

from hardwon.context import Context


class Decisions:
    def __init__(self, context: Context) -> None:
        self._context = context

    def sweep(self) -> object:
        return None

    def reindex(self) -> int:
        return 0
