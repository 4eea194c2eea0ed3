"""Recalls and credit for a coding agent's session: many prompts, each met by a process that keeps nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from hardwon.cards import outcomes
from hardwon.cards.recalls import Row
from hardwon.ids import digest
from hardwon.learning import intake
from hardwon.learning.credit import credit
from hardwon.learning.critic import succeeded
from hardwon.learning.distil import distil
from hardwon.live import session_recalls
from hardwon.recall.service import Arm, Recaller
from hardwon.traces.model import Step, Trace

_CARDS, _PROMPT_TOKENS, _HINT_TOKENS = 20, 600, 150
_REPEAT_EVERY = 10
"""Prompts. Cards stay in the conversation, but compaction drops them in the end."""


def arm_of(session_id: str, *, shadow: bool, holdout: float) -> Arm:
    """Drawn from the id, which is random, so that every process of a session comes to the same."""
    if shadow:
        return "shadow"
    return "holdout" if int(digest("arm", session_id, length=8), 16) < holdout * 16**8 else "shown"


@dataclass(frozen=True)
class _InArm(Recaller):
    arm: Arm

    def draw_arm(self) -> Arm:
        return self.arm


class AgentSession:
    def __init__(self, recaller: Recaller, session_id: str, *, run: str) -> None:
        """`run` is the id of its trace: the session's, or a subagent's."""
        self._context = context = recaller.context
        arm = arm_of(session_id, shadow=context.settings.mode == "shadow", holdout=context.settings.holdout)
        self._recaller = _InArm(context, recaller.count_tokens, arm)
        self._run = intake.cleaned(context, Trace(run)).id

    def prompt(self, task: str, scopes: Sequence[str]) -> str:
        """Empty, too, when the previous prompt had all the same cards."""
        earlier = [row for row in self._recalls() if row["kind"] == "task"]
        recall = self._recaller.for_task(task, scopes, k=_CARDS, budget=_PROMPT_TOKENS, all_scopes=False, record=True)
        # Chance chose the arm once, so the session is one sample in the holdout's comparison.
        self._attach(recall.id, randomised=not earlier)
        seen = {(card, version) for card, version, _ in earlier[-1]["cards"]} if len(earlier) % _REPEAT_EVERY else set()
        is_news = any((hit.card.id, hit.card.version) not in seen for hit in (*recall.worked, *recall.failed))
        return recall.prompt if is_news else ""

    def hint(self, step: Step, scopes: Sequence[str]) -> str:
        recall = self._recaller.for_step(step, scopes, budget=_HINT_TOKENS, arm=self._recaller.arm)
        self._attach(recall.id, randomised=False)
        return recall.prompt

    def credit_last_turn(self, trace: Trace, *, written_at: datetime) -> None:
        """Scores the latest prompt's recalls by the steps since. A session's other turns are about other things."""
        rows = [row for row in self._recalls() if row["at"] <= written_at]
        first = max((n for n, row in enumerate(rows) if row["kind"] == "task"), default=0)
        turn = last_turn(trace)
        if not (rows and turn.steps):
            return
        findings = distil(intake.cleaned(self._context, turn))
        success = succeeded(findings.review)
        ending = outcomes.Ending(self._run, "", success, True, len(turn.steps), sum(s.failed for s in turn.steps))
        ids = [row["id"] for row in rows[first:]]
        with self._context.write() as tx:
            outcomes.settle_by_trace(self._context, tx, ids, ending, partial(credit, findings))

    def _recalls(self) -> Sequence[Row]:
        with self._context.read() as session:
            return session_recalls.of_run(session, self._run)

    def _attach(self, recall_id: str, *, randomised: bool) -> None:
        with self._context.append() as session:
            session_recalls.attach(session, recall_id, self._run, randomised=randomised)


def last_turn(trace: Trace) -> Trace:
    """The run from the user's last message on."""
    asked = next((message for message in reversed(trace.messages) if message.role == "user"), None)
    if asked is None:
        return trace
    start = asked.position
    messages = tuple(replace(m, position=m.position - start) for m in trace.messages if m.position >= start)
    return replace(trace, task=asked.text, steps=trace.steps[start:], messages=messages, outcome=None)
