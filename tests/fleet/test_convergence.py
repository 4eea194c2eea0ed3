"""Whatever happens, in whatever order and however messages fail, the fleet ends on one state: the expected one."""

import random
from contextlib import suppress

import pytest

from hardwon.fleet import central, sidecar
from hardwon.fleet.protocol import SyncError
from tests.fleet.support import SHOP, Wire, card_on, decide, knowledge, lesson, node, rows, score

TOOLS = ("refund", "cancel", "export")


class Unreliable(Wire):
    """Loses requests and answers, and delivers old requests again."""

    def __init__(self, store, chance):
        super().__init__(store)
        self._chance = chance

    def pull(self, request):
        return self._maybe(super().pull, request)

    def push(self, request):
        if self.pushes and self._chance.random() < 0.3:
            super().push(self._chance.choice(self.pushes))
        return self._maybe(super().push, request)

    def _maybe(self, send, request):
        luck = self._chance.random()
        answer = send(request) if luck > 0.07 else None
        if luck < 0.14:
            raise SyncError("lost")
        return answer


class History:
    def __init__(self, fleet, chance):
        self.fleet, self.chance, self.pods = fleet, chance, fleet.pods(3)
        self.wire = Unreliable(fleet.central, chance)
        self.runs, self.count = {}, 0

    def learn(self, store):
        self.count += 1
        id, tool, subject = f"r{self.count}", self.chance.choice(TOOLS), f"s{self.count}"
        shown = store.recall(f"Please {tool} order 17", scopes=[SHOP])
        given = lesson(id, tool, self.chance.choice(("settle", "unlock")), subject=subject, recall_ids=[shown.id])
        store.learn(given | {"outcome": self.chance.choice(("success", None))})
        self.runs[id] = (store, tool, given)

    def correct(self, _):
        if self.runs:
            store, _, given = self.chance.choice(list(self.runs.values()))
            store.learn(given | {"outcome": "failure"})

    def score(self, store):
        score(store, self.chance.random() < 0.6)

    def curate(self, store):
        if cards := store.cards.list(include_archived=True):
            id = self.chance.choice(cards).id
            self.chance.choice((store.cards.archive, store.cards.restore, store.cards.pin, store.cards.unpin))(id)

    def write(self, store):
        note = store.cards.add(f"Note {self.chance.randrange(2)}.", scope=SHOP)
        store.cards.edit(note.id, f"Wording {self.chance.randrange(3)}.")

    def decide(self, store):
        decision = decide(store, question=self.chance.choice("ab"))
        if self.chance.random() < 0.3:
            store.decisions.revoke(decision.task_id)

    def remove(self, _):
        if self.runs:
            id = self.chance.choice(list(self.runs))
            origin, _, given = self.runs.pop(id)
            at = self.chance.choice((origin, self.fleet.central))
            orders = (lambda: at.erase(run=id), lambda: at.erase(subject=given["subject"]), lambda: at.retract(run=id))
            self.chance.choice(orders)()

    def sync(self, _):
        with suppress(SyncError):
            sidecar.sync(self.chance.choice(self.pods)._context, self.wire)

    def play(self, steps):
        acts = (self.learn, self.correct, self.score, self.curate, self.write, self.decide, self.remove, self.sync)
        for act in self.chance.choices(acts, (5, 1, 2, 2, 1, 1, 1, 8), k=steps):
            self.fleet.clock.advance(seconds=self.chance.choice((0, 1, 60)))
            act(self.chance.choice([*self.pods, self.fleet.central]))


@pytest.mark.parametrize("seed", range(8))
def test_every_history_converges(fleet, monkeypatch, seed):
    monkeypatch.setattr(central, "PAGE_EVENTS", 9)
    monkeypatch.setattr(sidecar, "PAGE_EVENTS", 9)
    history = History(fleet, random.Random(seed))
    history.play(60)
    newcomer = fleet.open()
    fleet.settle(*history.pods, newcomer)
    for pod in (*history.pods, newcomer):
        assert knowledge(pod) == knowledge(fleet.central)
    expected = {(node(store), id) for id, (store, _, _) in history.runs.items()}
    assert {(row["node"], row["run"]) for row in rows(newcomer)["evidence"]} == expected
    for tool in {tool for _, tool, _ in history.runs.values()}:
        assert card_on(newcomer, tool).support == sum(used == tool for _, used, _ in history.runs.values())
