"""The texts under which a task is searched for. A long opening must not hide the request that follows it."""

from collections import deque
from collections.abc import Callable
from itertools import chain
from weakref import WeakKeyDictionary

from hardwon.cards.model import CardRow
from hardwon.context import Context
from hardwon.db.database import Database
from hardwon.search.differing import boilerplate_of, clipped, ending, is_long
from hardwon.traces.echo import without_echoes

Scored = tuple[CardRow, float]

_EMBEDDED_CHARACTERS = 4000
_REMEMBERED, _COMPARED = 64, 8

# Tenant and redacted text. A recall's task is not stored, so only the process knows what the latest had in common.
_latest: WeakKeyDictionary[Database, deque[tuple[str, str]]] = WeakKeyDictionary()


def wordings_of(context: Context, task: str) -> list[str]:
    """The task, and for a long one also what sets it apart from the latest tasks, or else its ending. Redacted."""
    text = context.redact(without_echoes(clipped(task)))
    if not is_long(text):
        return [text[:_EMBEDDED_CHARACTERS]]
    latest = _latest.setdefault(context.db, deque(maxlen=_REMEMBERED))
    others = [other for tenant, other in latest.copy() if tenant == context.tenant and other != text][-_COMPARED:]
    latest.append((context.tenant, text))
    boilerplate = boilerplate_of(text, others)
    own = boilerplate.strip(text) if boilerplate else ending(text)
    return list(dict.fromkeys(wording[:_EMBEDDED_CHARACTERS] for wording in (text, own)))


def embed_ahead(context: Context, task: str) -> None:
    """The built-in model remembers the vector for the task's recall. A long one would cost too much to redact twice."""
    if not is_long(task):
        context.search.try_embed(wordings_of(context, task))


def by_best_wording(context: Context, task: str, find: Callable[[str], list[Scored]]) -> list[Scored]:
    """The cards that any wording finds, each with its highest similarity."""
    found = [find(wording) for wording in wordings_of(context, task)]
    if len(found) == 1:
        return found[0]
    best: dict[str, Scored] = {}
    for row, similarity in chain(*found):
        if row["id"] not in best or similarity > best[row["id"]][1]:
            best[row["id"]] = (row, similarity)
    return list(best.values())
