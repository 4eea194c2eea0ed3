"""Recalls, for a task and for an error."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from hardwon.calls.headline import both_ends
from hardwon.calls.language import Reading
from hardwon.calls.registry import read_call, read_failure, tool_name
from hardwon.cards import recalls, serving
from hardwon.cards.model import as_card
from hardwon.context import Context
from hardwon.errors import InvalidInput
from hardwon.ids import new_id
from hardwon.lessons.run import is_trusted
from hardwon.privacy.origins import Privacy
from hardwon.privacy.redaction import redact_value
from hardwon.recall import hints, prompt
from hardwon.recall.check import checked_steps, objections
from hardwon.recall.finding import find
from hardwon.recall.model import Contender, Hit, Recall
from hardwon.recall.prompt import TokenCounter
from hardwon.recall.ranking import rank
from hardwon.recall.wordings import by_best_wording
from hardwon.scopes import hosts_named, parse_scopes, site
from hardwon.traces.echo import without_echoes
from hardwon.traces.model import Step, Trace

Arm = Literal["shown", "holdout", "shadow"]

_MAX_HOSTS = 5
_CARDS_FOR_AN_ERROR = 4
_CARDS_FOR_A_CALL, _CHECK_TOKENS = 3, 300
_SPARE_CANDIDATES = 10

_chance = random.SystemRandom()  # a seeded or forked process must not repeat another's draws


@dataclass(frozen=True)
class Recaller:
    context: Context
    count_tokens: TokenCounter

    def for_task(
        self, task: str, scopes: Iterable[str], *, k: int, budget: int, all_scopes: bool, record: bool
    ) -> Recall:
        if not isinstance(task, str):
            raise InvalidInput(f"The task is text, not {type(task).__name__}.")
        if k < 1 or budget < 0:
            raise InvalidInput("k must be at least 1, and budget_tokens at least 0.")
        settings, hosts = self.context.settings, hosts_named(without_echoes(task[:20_000]))
        given = parse_scopes(scopes)
        reach = serving.reach(self.context, [*given, *map(site, hosts[:_MAX_HOSTS])])
        search = partial(find, self.context, scopes=reach, depth=k + _SPARE_CANDIDATES, all_scopes=all_scopes)
        found = by_best_wording(self.context, task, search)
        found = [(row, similarity) for row, similarity in found if serving.may_serve(self.context, row)]
        crowded = sum(row["scope"] in reach for row, _ in found) > k
        ranked = rank(self.context, found, reach, min_similarity=settings.min_similarity, crowded=crowded, task=task)
        chosen = prompt.pack(ranked, k, budget, self.count_tokens)
        if not record:
            return self._answer("", chosen)
        randomised = settings.mode != "shadow" and 0 < settings.holdout < 1
        return self._record("task", self.draw_arm(), randomised, given, chosen)

    def for_step(self, failed: Step, scopes: Iterable[str], *, budget: int, arm: Arm | None) -> Recall:
        """With no `arm`, nothing is recorded."""
        redact = self.context.redact
        step = replace(failed, arguments=redact_value(failed.arguments, redact))
        output, given = redact(both_ends(without_echoes(step.result or ""))), parse_scopes(scopes)
        has_trusted = any(is_trusted(scope, self.context.settings.trusted_scopes) for scope in given)
        privacy = Privacy(Trace("", steps=(step,)))
        readings = [Reading(privacy, trusted) for trusted in dict.fromkeys([has_trusted, False])]
        failures = [read_failure(read_call(step, reading), output, reading) for reading in readings]
        own = [*map(site, failures[0].call.hosts[:1]), *([f"service:{tool_name(step.server)}"] if step.server else [])]
        ranked = hints.answers(self.context, failures, serving.reach(self.context, [*given, *own]))
        chosen = prompt.pack(ranked, _CARDS_FOR_AN_ERROR, budget, self.count_tokens)
        return self._answer("", chosen) if arm is None else self._record("error", arm, False, given, chosen)

    def for_call(
        self, step: Step, scopes: Iterable[str], task: str, earlier: Iterable[Step], *, arm: Callable[[], Arm] | None
    ) -> Recall:
        """Only an objection is recorded, and only then is `arm` asked. With none, nothing is recorded."""
        given, steps = parse_scopes(scopes), checked_steps(task, earlier)
        ranked = objections(self.context, step, given, task, steps)
        chosen = prompt.pack(ranked, _CARDS_FOR_A_CALL, _CHECK_TOKENS, self.count_tokens)
        return self._record("check", arm(), False, given, chosen) if chosen and arm else self._answer("", chosen)

    def draw_arm(self) -> Arm:
        if self.context.settings.mode == "shadow":
            return "shadow"
        return "holdout" if _chance.random() < self.context.settings.holdout else "shown"

    def arm_after(self, recall_id: str | None) -> Arm:
        """An error's hint is withheld whenever its task's cards were."""
        settings = self.context.settings
        if settings.mode == "shadow":
            return "shadow"
        if recall_id:
            with self.context.read() as session:
                if earlier := recalls.get(session, recall_id):
                    return "shown" if earlier["arm"] == "shown" else "holdout"
        return "holdout" if settings.holdout == 1 else "shown"

    def _record(self, kind: str, arm: Arm, randomised: bool, scopes: Sequence[str], chosen: list[Contender]) -> Recall:
        id = new_id()
        cards = [[c.row["id"], c.row["version"], c.row["stance"]] for c in chosen]
        row = {"id": id, "kind": kind, "arm": arm, "randomised": randomised, "scopes": scopes, "cards": cards}
        with self.context.append() as session:
            recalls.add(session, {**row, "at": self.context.now()})
        return self._answer(id, chosen) if arm == "shown" else Recall(id, "", withheld=True)

    def _answer(self, id: str, chosen: list[Contender]) -> Recall:
        hits = [Hit(as_card(c.row, needs_approval=False), c.score, c.similarity, c.why) for c in chosen]
        worked, failed = ([hit for hit in hits if hit.card.outcome == outcome] for outcome in ("success", "failure"))
        return Recall(id, prompt.render([candidate.row for candidate in chosen]), worked, failed)
