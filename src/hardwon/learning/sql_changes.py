"""Puts the difference between a failed SQL statement and a later one into words."""

import re
from difflib import SequenceMatcher

from hardwon.calls import sql
from hardwon.cards.lessons import Fix
from hardwon.learning.run import Move, Run

_EVERYDAY_WORDS = frozenset({"AND", "BY", "FROM", "IN", "IS", "NOT", "ON", "OR", "SELECT", "WHERE", "WITH"})


def changed_statement(run: Run, failed: Move, later: Move) -> Fix | None:
    """The name that replaced the one in the error, or else the keywords that changed."""
    assert failed.error
    quoted = [name.rpartition(".")[2] for name in failed.error.names]
    wrong = next((name for name in quoted if name.lower() in failed.call.names), None)
    if wrong is None or re.search(r"syntax|ambiguous|group", failed.error.quotation, re.I):
        return _reworded(failed, later, wrong)
    right = _replacement(wrong, failed, later)
    if right is None or not sql.is_fit_name(right, run.privacy):
        return None
    owners = [table for table, columns in sql.columns(later.call.code).items() if right in columns]
    where = f" of `{owners[0]}`" if owners and sql.is_fit_name(owners[0], run.privacy) else ""
    return Fix(kind="rename", key=f"rename:{right.lower()}", say=f"Using `{right}`{where}")


def _replacement(wrong: str, failed: Move, later: Move) -> str | None:
    if wrong.lower() in later.call.names:
        return None
    new = [name for name in sql.names(later.call.code) if name.lower() not in failed.call.names]
    is_table = wrong.lower() in sql.tables(failed.call.code) or wrong.lower() in failed.call.about
    tables = {*sql.tables(later.call.code).values(), *later.call.about}
    new = [name for name in new if (name.lower() in tables) == is_table]
    alike = max(new, key=lambda name: _likeness(wrong, name), default=None)
    if alike and _likeness(wrong, alike) >= 0.6:
        return alike
    swapped = (after[0] for before, after in _swaps(failed, later) if before == [wrong] and len(after) == 1)
    return next((name for name in swapped if name in new), None)


def _likeness(one: str, other: str) -> float:
    one, other = (name.lower().replace("_", "") for name in (one, other))
    return max(SequenceMatcher(None, one, other).ratio(), 0.6 * (one in other or other in one))


def _swaps(failed: Move, later: Move) -> list[tuple[list[str], list[str]]]:
    before, after = sql.tokens(failed.call.code), sql.tokens(later.call.code)
    matcher = SequenceMatcher(None, [token.lower() for token in before], [token.lower() for token in after])
    return [(before[i:j], after[k:m]) for tag, i, j, k, m in matcher.get_opcodes() if tag != "equal"]


def _reworded(failed: Move, later: Move, name: str | None) -> Fix | None:
    assert failed.error
    if name and "ambiguous" in failed.error.quotation.lower():
        qualified = re.search(rf"\.{re.escape(name)}\b", later.call.code, re.I)
        return Fix(kind="arguments", key="arguments:qualify", say="Qualifying it with its table") if qualified else None
    # A rewritten statement changes much. Only a keyword or function that the error points at can be the cause.
    before, after = sql.syntax(failed.call.code), sql.syntax(later.call.code)
    blamed = re.findall(r"\w+|\|\||::", (failed.step.result or "")[:1000].upper())
    dropped = [word for word in before if word not in after and word in blamed and word not in _EVERYDAY_WORDS]
    added = [word for word in after if word not in before]
    gone = [word for word in before if word not in after]
    if len(gone) == len(added) == 1 and "SYNTAX" in blamed:  # the only change, wherever the parser stumbled
        dropped = [word for word in gone if word not in _EVERYDAY_WORDS]
    if len(dropped) == 1 and len(added) <= 1:
        say = f"Using `{added[0]}` for `{dropped[0]}`" if added else f"Doing without `{dropped[0]}`"
    elif added and set(added) <= set(blamed) and set(added) - _EVERYDAY_WORDS:
        say = f"Adding `{' '.join(added)}`"
    else:
        return None
    return Fix(kind="arguments", key=f"arguments:{say}", say=say)
