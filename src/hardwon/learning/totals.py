"""What a learned run, and a task that asked for cards, add to the store's running totals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial

from hardwon.cards import evidence
from hardwon.context import Context
from hardwon.db.session import Session, Transaction
from hardwon.db.totals import COUNT, EVERY_SCOPE, RUNS, TASKS, Entry, Reading, Row
from hardwon.scopes import home, with_parents

MEASURES = ("success", "errors", "steps")


def catch_up(tx: Transaction, node: str) -> bool:
    """Counts a page of runs and one of tasks. Returns whether more may be waiting."""
    return any([RUNS.count(tx, partial(_of_runs, tx, node)), TASKS.count(tx, _of_tasks)])


def count_all(context: Context) -> None:
    """In short transactions, so that other writers take turns."""
    while True:
        with context.write() as tx:
            if not catch_up(tx, context.db.node):
                return


def count_if_behind(context: Context) -> None:
    with context.read() as session:
        is_behind = TASKS.is_behind(session) or RUNS.is_behind(session)
    if is_behind:
        count_all(context)


def of_runs(context: Context, session: Session, scope: str | None, since: datetime | None) -> Reading:
    uncounted = _of_runs(session, context.db.node if scope else None, RUNS.uncounted(session))
    return Reading(session, RUNS, uncounted, home(scope) if scope else EVERY_SCOPE, since)


def of_tasks(session: Session, scope: str | None, since: datetime | None) -> Reading:
    return Reading(session, TASKS, _of_tasks(TASKS.uncounted(session)), scope or EVERY_SCOPE, since)


def _of_runs(session: Session, node: str | None, rows: Sequence[Row]) -> Iterator[Entry]:
    """A run is in the scopes that it was given and, if `node` is, in those that were taken from its calls."""
    taken = defaultdict(set)
    for run, scope in evidence.scopes_of_runs(session, node, [row["id"] for row in rows]) if node else ():
        taken[run].add(scope)
    for row in rows:
        sums = {
            COUNT: 1,
            "errors": row["errors"] - row["work_failures"],
            "repeat_errors": row["repeat_errors"],
            "work_failures": row["work_failures"],
            "successes": int(row["outcome"] == "success"),
            "failures": int(row["outcome"] == "failure"),
        }
        scopes = taken[row["id"]].union(map(home, row["scopes"]))
        yield Entry(row["at"], sorted(scopes), {name: value for name, value in sums.items() if value})


def _of_tasks(rows: Sequence[Row]) -> Iterator[Entry]:
    """For each measure, the sums of its powers 0, 1 and 2, which give a mean and a variance."""
    for row in rows:
        sums, arm = {COUNT: 1}, "shown" if row["arm"] == "shown" else "holdout"
        if row["randomised"]:
            sums |= {arm: 1, f"{arm} inferred": int(row["success"] is not None and bool(row["inferred"]))}
            known = [name for name in MEASURES if row[name] is not None]
            sums |= {f"{arm} {name} {power}": int(row[name]) ** power for name in known for power in range(3)}
        yield Entry(row["at"], with_parents(row["scopes"]), {name: value for name, value in sums.items() if value})
