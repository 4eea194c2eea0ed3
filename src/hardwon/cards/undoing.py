"""Takes back an approval or an archiving that was a slip. Unlike restoring a card, it vouches for nothing."""

from typing import Literal

from hardwon.cards import lineage, merge, repository, standing
from hardwon.context import Context
from hardwon.errors import NotFound
from hardwon.lessons.model import LessonKey


def undo(context: Context, id: str, name: Literal["approved", "archived"], *, had_it: bool = False) -> None:
    """A flag that the slip lifted returns. A card that `had_it`, the mark, before the slip keeps it."""
    with context.write() as tx:
        row = lineage.current(tx, id)
        if row is None:
            raise NotFound(f"There is no card {id!r}.")
        if not had_it:
            merge.mark(context, tx, row, name, "")
        if mark := lineage.of(tx, row["id"]).marks.get(name):
            repository.mark(tx, row["id"], standing.UNDONE + name, "yes", after=mark["at"])
        merge.refresh(context, tx, LessonKey.of(row))
