"""What a task asks of a store in its own process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hardwon.budgets import ERROR_TOKENS
from hardwon.cards import indexing
from hardwon.context import Context
from hardwon.learning.learner import Learner
from hardwon.learning.report import Receipt
from hardwon.recall.model import Recall
from hardwon.recall.service import Arm
from hardwon.recall.steps import Recaller
from hardwon.traces.model import Step, Trace


@dataclass(frozen=True)
class LocalMemory:
    recaller: Recaller
    submit: Callable[..., Receipt]

    def is_of(self, context: Context) -> bool:
        ours = self.recaller.context
        return ours.db is context.db and ours.tenant == context.tenant

    def hint(self, step: Step, scopes: Sequence[str], after: Recall) -> Recall:
        return self.recaller.for_step(step, scopes, budget=ERROR_TOKENS, arm=self._arm(after))

    def objection(self, step: Step, so_far: Trace, after: Recall) -> Recall:
        return self.recaller.for_call(step, so_far.scopes, so_far.task, so_far.steps, arm=lambda: self._arm(after))

    def capture(self, so_far: Trace, offset: int) -> None:
        capture(self.recaller.context, so_far, offset)

    def _arm(self, after: Recall) -> Arm:
        is_shadow = self.recaller.context.settings.mode == "shadow"
        return "shadow" if is_shadow else "holdout" if after.withheld else "shown"


def capture(context: Context, so_far: Trace, offset: int) -> int:
    """Stores the recoveries in a live run's latest steps, and returns the number of cards that they bear on."""
    changes = Learner(context).capture(so_far, offset)
    if changes:
        indexing.embed_new(context)
    return len(changes)
