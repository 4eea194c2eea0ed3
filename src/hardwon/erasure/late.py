"""An erasure also holds for a run that had ended by then, but had not yet reached the store."""

from collections.abc import Iterable
from datetime import timedelta

from hardwon.cards import retractions
from hardwon.context import Context
from hardwon.ids import subject_digest
from hardwon.traces.model import Trace


def not_erased(context: Context, runs: Iterable[Trace], waited: timedelta) -> list[Trace]:
    """Of runs that ended so long ago. A span of time, unlike a date, is the same on the sender's clock and on ours."""
    ended, node = context.now() - waited, context.db.node
    with context.read() as session:
        return [
            run
            for run in runs
            if not any(
                order.at >= ended for order in retractions.of_subject(session, node, subject_digest(run.subject))
            )
        ]
