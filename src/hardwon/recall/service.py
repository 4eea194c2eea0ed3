"""The recall for a task, and the record that every recall leaves."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from hardwon.cards import recalls, serving
from hardwon.cards.model import as_card
from hardwon.context import Context
from hardwon.errors import InvalidInput
from hardwon.ids import new_id
from hardwon.recall import prompt
from hardwon.recall.finding import find
from hardwon.recall.model import Hit, Recall
from hardwon.recall.prompt import Packed, TokenCounter
from hardwon.recall.ranking import rank
from hardwon.recall.wordings import by_best_wording
from hardwon.scopes import hosts_named, parse_scopes, site
from hardwon.traces.echo import without_echoes

Arm = Literal["shown", "holdout", "shadow"]

_MAX_HOSTS = 5
_SPARE_CANDIDATES = 10

_chance = random.SystemRandom()  # a seeded or forked process must not repeat another's draws


@dataclass(frozen=True)
class TaskRecaller:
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
        packed = prompt.pack(ranked, k, budget, self.count_tokens)
        if not record:
            return self._answer("", packed)
        randomised = settings.mode != "shadow" and 0 < settings.holdout < 1
        return self._record("task", self.draw_arm(), randomised, given, packed)

    def draw_arm(self) -> Arm:
        if self.context.settings.mode == "shadow":
            return "shadow"
        share = self.context.settings.holdout
        return "holdout" if share and _chance.random() < share else "shown"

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

    def _record(self, kind: str, arm: Arm, randomised: bool, scopes: Sequence[str], packed: Packed) -> Recall:
        id = new_id()
        cards = [[c.row["id"], c.row["version"], c.row["stance"]] for c in packed.chosen]
        row = {"id": id, "kind": kind, "arm": arm, "randomised": randomised, "scopes": scopes, "cards": cards}
        with self.context.append() as session:
            recalls.add(session, {**row, "at": self.context.now()})
        return self._answer(id, packed) if arm == "shown" else Recall(id, "", withheld=True)

    def _answer(self, id: str, packed: Packed) -> Recall:
        hits = [Hit(as_card(c.row, needs_approval=False), c.score, c.similarity, c.why) for c in packed.chosen]
        worked = [hit for hit in hits if hit.card.outcome == "success"]
        return Recall(id, packed.text, worked, [hit for hit in hits if hit.card.outcome == "failure"])
