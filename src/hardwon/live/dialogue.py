"""Ties the turns of a conversation together, in whichever process each of them runs.

The instructions stay word for word what they were, so that the provider's prompt cache holds. A run that stopped to ask
a person is carried on, so that what the person allowed can be learned as the fix.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from hardwon.budgets import MOST_CARDS
from hardwon.cards import recalls, repository
from hardwon.errors import NotFound
from hardwon.ids import digest, new_id
from hardwon.learning.records import Traces
from hardwon.live.task import CUT_OFF
from hardwon.recall import prompt
from hardwon.recall.model import Recall
from hardwon.recall.service import Arm
from hardwon.recall.steps import Recaller
from hardwon.traces import dialogues
from hardwon.traces.model import Step, Trace

_PROMPT_LIFE = timedelta(days=1)
"""No provider caches for longer, and a conversation that never ends has to get newer cards some time."""
_PAUSE_LIFE = timedelta(days=30)
_MOST_NOTES = 3


@dataclass(frozen=True)
class Place:
    """Where in its conversation a turn stands."""

    said: Sequence[str]
    """All the user's messages so far."""
    after: Sequence[str] = ()
    """Marks that the previous turn may have left, such as the framework's ids, the likeliest first."""
    marks: Sequence[str] = ()
    """The marks that this turn leaves."""


@dataclass
class _Shown:
    at: str
    arm: Arm
    asked: str
    """The digest of the message that `prompt` is for."""
    prompt: str
    cards: list[list[Any]]
    notes: dict[str, str] = field(default_factory=dict)
    """Cards that later messages called for, by the digest of the message."""


class Dialogue:
    def __init__(self, recaller: Recaller, place: Place, scopes: tuple[str, ...], subject: str | None) -> None:
        self._recaller, self._context, self._place, self._scopes = recaller, recaller.context, place, scopes
        self._whose = digest(scopes, subject)
        self._shown: _Shown | None = None
        self.objected: set[str] = set()
        self.unfinished: Trace | None = None

    def pick_up(self) -> None:
        """Finds what the previous turn left. Two conversations can have the same words, so those carry on no run."""
        said, now = self._place.said, self._context.now()
        by_words = [self._key(*said[:-1])] if len(said) > 1 else []
        with self._context.read() as session:
            row = dialogues.first_of(session, [*map(self._key_of_mark, self._place.after), *by_words], now)
        if row is None:
            return
        self.objected = set(row["objected"])
        if row["shown"] and now < datetime.fromisoformat(row["shown"]["at"]) + _PROMPT_LIFE:
            self._shown = _Shown(**row["shown"])
        self.unfinished = self._open_run(row)

    def recall(self, budget: int) -> Recall:
        """For the conversation's first message. What a later one calls for besides becomes a note beside it."""
        said = self._place.said or [""]
        first, later = said[0], said[-1:] if self._shown else said[1:]  # a session passes only its newest message
        settings, is_first = self._context.settings, self._shown is None and not later and not self.unfinished
        shown = self._shown = self._shown or self._opening(first, budget)
        has_room = later and len(shown.notes) < _MOST_NOTES and digest(later[-1]) not in (shown.asked, *shown.notes)
        if has_room and (note := self._news(shown, later[-1], budget)):
            shown.notes[digest(later[-1])] = note
        # Chance chose the arm once, so only the first turn is a sample in the holdout's comparison.
        return self._recorded(shown, randomised=is_first and settings.mode != "shadow" and 0 < settings.holdout < 1)

    def note(self, message: str) -> str:
        return self._shown.notes.get(digest(message), "") if self._shown and self._shown.arm == "shown" else ""

    def put_down(self, run: Trace, marks: Iterable[str], *, is_paused: bool) -> None:
        own_steps = run.steps[len(self.unfinished.steps) if self.unfinished else 0 :]
        is_open = run.outcome is None and (is_paused or _is_stuck(own_steps))
        now = self._context.now()
        closed: dict[str, Any] = {"run": run.id, "open_at_step": None, "expires_at": now + _PROMPT_LIFE}
        closed |= {"objected": [], "shown": asdict(self._shown) if self._shown else {}}
        marked = closed | {"objected": sorted(self.objected)}
        marked |= {"open_at_step": len(run.steps), "expires_at": now + _PAUSE_LIFE} if is_open else {}
        rows = [{"key": key, **marked} for key in {self._key_of_mark(mark) for mark in (*self._place.marks, *marks)}]
        with self._context.append() as session:
            dialogues.put(session, *sorted([*rows, {"key": self._key(*self._place.said), **closed}], key=str))

    def _key(self, *said: str) -> str:
        return digest(self._whose, "said", said)

    def _key_of_mark(self, mark: str) -> str:
        return digest(self._whose, "mark", mark)

    def _open_run(self, row: Mapping[Any, Any]) -> Trace | None:
        """None, too, if it is gone, was given its outcome, or has been carried on already."""
        if row["open_at_step"] is not None:
            with suppress(NotFound):
                run = Traces(self._context).get(row["run"]).trace
                if run and run.outcome is None and len(run.steps) == row["open_at_step"]:
                    return replace(run, steps=tuple(step for step in run.steps if step != CUT_OFF))
        return None

    def _opening(self, message: str, budget: int) -> _Shown:
        shown = _Shown(self._context.now().isoformat(), self._recaller.draw_arm(), digest(message), "", [])
        shown.prompt = self._news(shown, message, budget)
        return shown

    def _news(self, shown: _Shown, message: str, budget: int) -> str:
        """The cards for a message that the conversation does not have yet. From here on it has them."""
        found = self._recaller.for_task(
            message, self._scopes, k=MOST_CARDS, budget=budget, all_scopes=False, record=False
        )
        chosen = [hit.card.id for hit in (*found.worked, *found.failed)]
        known = {card for card, *_ in shown.cards}
        with self._context.read() as session:
            rows = [row for id in chosen if id not in known and (row := repository.get(session, id))]
        shown.cards += [[row["id"], row["version"], row["stance"]] for row in rows]
        return found.prompt if len(rows) == len(chosen) else prompt.render(rows)

    def _recorded(self, shown: _Shown, *, randomised: bool) -> Recall:
        id, is_shown = new_id(), shown.arm == "shown"
        row = {"id": id, "kind": "task", "arm": shown.arm, "randomised": randomised, "scopes": self._scopes}
        with self._context.append() as session:
            recalls.add(session, {**row, "cards": shown.cards, "at": self._context.now()})
        return Recall(id, shown.prompt if is_shown else "", withheld=not is_shown)


def _is_stuck(steps: Sequence[Step]) -> bool:
    """Whether a tool's last call failed. The agent's answer is then likely a question, such as for leave to mend it."""
    return any(step.failed for step in {step.tool: step for step in steps}.values())
