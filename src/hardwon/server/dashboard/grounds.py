"""The runs behind a card or a guess, joined with what is still kept of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from hardwon.cards.explaining import Witness, grounds
from hardwon.context import Context
from hardwon.db.session import Session
from hardwon.holdout.repository import outcomes_of_runs
from hardwon.lessons.model import LessonKey
from hardwon.server.dashboard import paging
from hardwon.traces import repository as traces
from hardwon.traces.model import Step

_RUNS_PER_PAGE = 8


@dataclass(frozen=True)
class Count:
    label: str
    remark: str
    runs: int
    tasks: int
    succeeded: int
    failed: int


@dataclass(frozen=True)
class Showing:
    witness: Witness
    is_kept: bool
    outcome: str | None
    steps: list[tuple[int, Step]]
    """The first that it cites and the last: for an error, the call that failed and the one that worked."""


@dataclass(frozen=True)
class Case:
    counts: list[Count]
    control: str
    runs: paging.Page[Showing]
    read: int
    """How many runs the lesson rests on now. Older ones only add to its support."""


def case_for(context: Context, key: LessonKey, *, group: int | None, page: int) -> Case:
    with context.read() as session:
        found = grounds(session, key)
        own = [one for one in found.witnesses if one.cited.node == context.db.node]
        ended = outcomes_of_runs(session, [one.cited.run for one in own])
        kept = {one: ended[one.cited.run] for one in own if one.cited.run in ended}
        cut = paging.cut([one for one in found.witnesses if group in (None, one.group)], page, _RUNS_PER_PAGE)
        shown = [
            Showing(one, one in kept, kept.get(one), _steps(session, one) if one in kept else []) for one in cut.rows
        ]
    counts = [
        _count(*words, [one for one in found.witnesses if one.group == n], kept) for n, words in enumerate(found.groups)
    ]
    return Case(counts, found.control, paging.Page(shown, cut.number, cut.has_more), len(found.witnesses))


def _count(label: str, remark: str, runs: Sequence[Witness], kept: dict[Witness, str | None]) -> Count:
    ends = [kept.get(one) for one in runs]
    return Count(
        label, remark, len(runs), len({one.task for one in runs}), ends.count("success"), ends.count("failure")
    )


def _steps(session: Session, witness: Witness) -> list[tuple[int, Step]]:
    row, cited = traces.get(session, witness.cited.run), witness.cited.steps
    steps = traces.as_trace(row).steps if row else ()
    return [(n, steps[n]) for n in dict.fromkeys([*cited[:1], *cited[-1:]]) if n < len(steps)]
