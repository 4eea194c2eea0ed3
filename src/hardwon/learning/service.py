"""Learning from many runs at once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, get_args

from hardwon.cards import indexing
from hardwon.context import Context
from hardwon.errors import Conflict, InvalidInput
from hardwon.ingest.reading import Skipped, read_traces
from hardwon.learning.learner import Learner
from hardwon.learning.llm.client import check_model
from hardwon.learning.llm.consultant import Consultant
from hardwon.learning.report import LearnReport, Receipt
from hardwon.scopes import parse_scopes
from hardwon.traces.model import Outcome, Trace


def runs_in(
    source: Any, scopes: Iterable[str], outcome: Outcome | None, on_skip: Callable[[Skipped], None], **reading: Any
) -> Iterator[Trace]:
    """The caller's scopes are added to each run's own, and the caller's outcome wins."""
    given = parse_scopes(scopes)
    if outcome not in (None, *get_args(Outcome)):
        raise InvalidInput(f'The outcome is "success" or "failure", not {outcome!r}.')
    for trace in read_traces(source, on_skip=on_skip, **reading):
        yield replace(trace, scopes=parse_scopes([*trace.scopes, *given]), outcome=outcome or trace.outcome)


def learn(context: Context, runs: Iterable[Trace], report: LearnReport) -> None:
    """Every run's rule-made cards can be recalled before the model sees the first."""
    check_model(context)
    learner = Learner(context)
    for trace in runs:
        try:
            learner.learn(trace, report)
        except Conflict as error:
            report.refuse(Skipped(f"run {context.redact(trace.id)}", str(error)))
    indexing.embed_new(context)
    consultant = Consultant(context, report)
    for run in learner.for_model:
        while consultant.work_on_one(run):
            pass


def submit(context: Context, runs: Iterable[Trace], receipt: Receipt, *, supersede: bool) -> None:
    learner = Learner(context)
    for trace in runs:
        try:
            id, is_new = learner.submit(trace, supersede=supersede)
        except Conflict as error:
            receipt.unreadable.append(Skipped(f"run {context.redact(trace.id)}", str(error)))
        else:
            receipt.ids.append(id)
            receipt.queued += is_new
