"""What may be served, and from which scopes."""

from collections.abc import Iterable

from hardwon.cards import repository
from hardwon.cards.model import CardRow
from hardwon.context import Context
from hardwon.db.session import Session
from hardwon.scopes import with_parents

_REPO = "repo:"


def may_serve(context: Context, row: CardRow) -> bool:
    """The one rule for prompts, hints, checks and exports."""
    return row["status"] in ("active", "flagged") and (bool(row["approved"]) or context.settings.mode != "approve")


def reach(context: Context, scopes: Iterable[str]) -> tuple[str, ...]:
    """The scopes, the sites above them, and a repository's other name."""
    found = with_parents(scopes)
    repositories = [scope.removeprefix(_REPO) for scope in found if scope.startswith(_REPO)]
    short = [_REPO + name.rpartition("/")[2] for name in repositories if "/" in name]
    if len(short) == len(repositories):
        return tuple(dict.fromkeys([*found, *short]))
    with context.read() as session:
        return tuple(dict.fromkeys([*found, *short, *_only_ones_named(session, repositories)]))


def _only_ones_named(session: Session, names: list[str]) -> list[str]:
    known = repository.scopes_starting(session, _REPO)
    matches = ([scope for scope in known if scope.endswith(f"/{name}")] for name in names if "/" not in name)
    return [found[0] for found in matches if len(found) == 1]
