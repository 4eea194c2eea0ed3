"""Recalls and credit for a coding agent's session: many prompts, each met by a process that keeps nothing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import islice

from hardwon.budgets import ERROR_TOKENS, MOST_CARDS, TASK_TOKENS
from hardwon.cards import outcomes
from hardwon.cards.recalls import Row
from hardwon.context import Context
from hardwon.ids import digest
from hardwon.learning import intake
from hardwon.learning.credit import credit
from hardwon.learning.critic import succeeded
from hardwon.learning.distil import distil
from hardwon.live import session_recalls
from hardwon.recall.service import Arm
from hardwon.recall.steps import Recaller
from hardwon.traces import dialogues
from hardwon.traces.model import Step, Trace

_REPEAT_EVERY = 10
"""Prompts. Cards stay in the conversation, but get less attention as it grows."""
_TURNS_IN_VIEW = 10
_OBJECTION_LIFE = timedelta(days=30)


def arm_of(session_id: str, *, shadow: bool, holdout: float) -> Arm:
    """Drawn from the id, which is random, so that every process of a session comes to the same."""
    if shadow:
        return "shadow"
    return "holdout" if int(digest("arm", session_id, length=8), 16) < holdout * 16**8 else "shown"


def is_first_objection(context: Context, run: str, call: str) -> bool:
    """For faces that keep nothing between two requests."""
    with context.append() as session:
        return dialogues.claim(session, digest("objected", run, call), run, context.now() + _OBJECTION_LIFE)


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

    def prompt(self, task: str, scopes: Sequence[str], *, afresh: bool = False) -> str:
        """Empty, too, when the previous prompt had all the same cards, unless the agent starts `afresh`."""
        earlier = [row for row in self._recalls() if row["kind"] == "task"]
        recall = self._recaller.for_task(task, scopes, k=MOST_CARDS, budget=TASK_TOKENS, all_scopes=False, record=True)
        # Chance chose the arm once, so the session is one sample in the holdout's comparison.
        self._attach(recall.id, randomised=not earlier)
        seen = {(card, version) for card, version, _ in earlier[-1]["cards"]} if len(earlier) % _REPEAT_EVERY else set()
        is_news = any((hit.card.id, hit.card.version) not in seen for hit in (*recall.worked, *recall.failed))
        return recall.prompt if is_news or afresh else ""

    def reminder(self, task: str, scopes: Sequence[str]) -> str:
        """A prompt's cards once more. It is not recorded: the turn is scored by the prompt's own recall."""
        recall = self._recaller.for_task(task, scopes, k=MOST_CARDS, budget=TASK_TOKENS, all_scopes=False, record=False)
        return recall.prompt if self._recaller.arm == "shown" else ""

    def hint(self, step: Step, scopes: Sequence[str]) -> str:
        recall = self._recaller.for_step(step, scopes, budget=ERROR_TOKENS, arm=self._recaller.arm)
        self._attach(recall.id, randomised=False)
        return recall.prompt

    def objection(self, step: Step, call: str, scopes: Sequence[str], so_far: Callable[[], Trace]) -> str:
        """Given once for each identity of a `call`. Reading the run is slow, and can only excuse it, so it is last."""
        recaller = self._recaller
        if not recaller.for_call(step, scopes, "", (), arm=None).prompt:
            return ""
        run = so_far()
        said = "\n".join(message.text for message in reversed(run.messages) if message.role == "user")
        check = partial(recaller.for_call, step, scopes, said, [each for each in run.steps if each.result is not None])
        if not (check(arm=None).prompt and is_first_objection(self._context, self._run, call)):
            return ""
        recall = check(arm=lambda: recaller.arm)
        self._attach(recall.id, randomised=False)
        return recall.prompt

    def credit(self, trace: Trace, *, written_at: datetime) -> None:
        """Scores each prompt's recalls by its own turn: the last, and those before it that were cut short."""
        rows = [row for row in self._recalls() if row["at"] <= written_at]
        for number, (recalls, turn) in enumerate(
            islice(zip(_by_prompt(rows), turns(trace), strict=False), _TURNS_IN_VIEW)
        ):
            if number and recalls[0]["steps"] is not None:
                break
            if turn.steps:
                self._credit([row["id"] for row in recalls], turn)

    def _credit(self, ids: list[str], turn: Trace) -> None:
        findings = distil(intake.cleaned(self._context, turn), self._context.settings.trusted_scopes)
        success = succeeded(findings.review)
        ending = outcomes.Ending(self._run, "", success, True, len(turn.steps), sum(s.failed for s in turn.steps))
        with self._context.write() as tx:
            outcomes.settle_by_trace(self._context, tx, ids, ending, partial(credit, findings))

    def _recalls(self) -> Sequence[Row]:
        with self._context.read() as session:
            return session_recalls.of_run(session, self._run)

    def _attach(self, recall_id: str, *, randomised: bool) -> None:
        session_recalls.attach(self._context, recall_id, self._run, randomised=randomised)


def _by_prompt(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    """Each prompt's recall with the hints after it, the last first."""
    end = len(rows)
    for start in reversed(range(end)):
        if rows[start]["kind"] == "task" or start == 0:
            yield rows[start:end]
            end = start


def turns(trace: Trace) -> Iterator[Trace]:
    """The run from each of the user's messages to the next, the last first."""
    asked = [(message.position, message.text) for message in trace.messages if message.role == "user"]
    end = len(trace.steps)
    for start, task in reversed(asked or [(0, trace.task)]):
        said = tuple(replace(m, position=m.position - start) for m in trace.messages if start <= m.position <= end)
        yield replace(trace, task=task, steps=trace.steps[start:end], messages=said, outcome=None)
        end = start
