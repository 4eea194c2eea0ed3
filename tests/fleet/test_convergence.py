"""Whatever happens, in whatever order and however messages fail, the fleet ends on one state: the expected one.

Pods' clocks are days apart, pods are wiped and replaced, one lies, and some run the first release until they upgrade.
Central is on SQLite in every other history, and on PostgreSQL in the rest.
"""

import copy
import os
import random
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import cycle

import pytest

from hardwon.cards.recount import recount
from hardwon.fleet import central, sidecar
from hardwon.fleet.protocol import SyncError
from tests.decisions.support import scores
from tests.fleet import acts
from tests.fleet.released import Released
from tests.fleet.support import Wire, knowledge, lesson, rows

TOOLS = ("refund", "cancel", "export")
HISTORIES = int(os.environ.get("HARDWON_TEST_HISTORIES", "6"))


class Unreliable(Wire):
    """Loses requests and answers, and delivers old requests again. To the liar's pages it adds forgeries."""

    def __init__(self, store, chance):
        super().__init__(store)
        self._chance, self.liar, self.forged = chance, None, 0

    def pull(self, request):
        return self._maybe(super().pull, request)

    def push(self, request):
        if self.pushes and self._chance.random() < 0.3:
            super().push(self._chance.choice(self.pushes))
        if request.node == self.liar:
            request = request.model_copy(update={"facts": [*request.facts, *self._forgeries()]})
        return self._maybe(super().push, request)

    def _forgeries(self):
        heard = [fact for answer in self.pulls for fact in answer.facts]
        for fact in copy.deepcopy(self._chance.sample(heard, min(len(heard), 6))):
            task = fact.get("record", {}).get("task", {})
            if self.liar not in (fact.get("node"), task.get("node")):
                for forgery in forgeries(fact, self.liar):
                    self.forged += 1
                    yield forgery

    def _maybe(self, send, request):
        luck = self._chance.random()
        answer = send(request) if luck > 0.07 else None
        if luck < 0.14:
            raise SyncError("lost")
        return answer


def forgeries(fact, liar):
    """What a write token might make of another node's fact."""
    if fact["fact"] == "evidence":
        yield fact | {"run": "forged"}
        yield fact | {"steps": [666]}
    elif fact["fact"] == "outcome":
        yield fact | {"recall": "666"}
        yield {"fact": "outcome_withdrawn", **{name: fact[name] for name in ("card", "recall", "node")}}
    elif fact["fact"] == "decision":
        at = fact["record"]["task"]["started_at"]
        pay = {"verifier": "forged", "quality": 10**9, "stability": 10**9}
        fact["record"]["settlement"] = {"node": liar, "outcome": "GOOD", "at": at, "feedback": None, "payments": [pay]}
        fact["record"]["task"] |= {"revision": 99, "inputs": "forged"}
        yield fact
        yield {"fact": "decision", "record": {"kind": "balance", "balance": pay | {"node": liar, "at": at}}}


@dataclass
class Current:
    """A store of this version, with the manners of `Released`."""

    store: object

    def do(self, act, *arguments):
        return act(self.store, *arguments)

    def sync(self, wire):
        sidecar.sync(self.store._context, wire)


@dataclass(eq=False)
class Pod:
    runs: Current | Released


class History:
    def __init__(self, fleet, chance, release=None):
        self.fleet, self.chance, self.central = fleet, chance, Pod(Current(fleet.central))
        self.pods = [Pod(self._new()), *(Pod(release(clock=self._clock()) if release else self._new()) for _ in "ab")]
        self.wire = Unreliable(fleet.central, chance)
        self.wire.liar = self.pods[0].runs.do(acts.node)
        self.runs, self.count, self.revoked = {}, 0, set()
        """By id: the run, and the pod that has its trace, if it is on one pod only."""

    def _clock(self):
        skew = timedelta(days=self.chance.choice((-2, 0, 2)))
        return lambda: self.fleet.clock() + skew

    def _new(self):
        return Current(self.fleet.open(clock=self._clock()))

    def learn(self, pod):
        self.count += 1
        id, tool, subject = f"r{self.count}", self.chance.choice(TOOLS), f"s{self.count}"
        shown, _ = pod.runs.do(acts.recall, f"Please {tool} order 17")
        given = lesson(id, tool, self.chance.choice(("settle", "unlock")), subject=subject, recall_ids=[shown])
        pod.runs.do(acts.learn, given | {"outcome": self.chance.choice(("success", None))})
        self.runs[id] = (given, pod)

    def correct(self, _):
        if kept := [(given, pod) for given, pod in self.runs.values() if pod]:
            given, pod = self.chance.choice(kept)
            pod.runs.do(acts.learn, given | {"outcome": "failure"})

    def score(self, pod):
        pod.runs.do(acts.score, self.chance.random() < 0.6)

    def curate(self, pod):
        pod.runs.do(acts.curate, self.chance.choice(("archive", "restore", "pin", "unpin")), self.chance.randrange(99))

    def write(self, pod):
        pod.runs.do(acts.write, f"Note {self.chance.randrange(2)}.", f"Wording {self.chance.randrange(3)}.")

    def decide(self, pod):
        task_id, _ = pod.runs.do(acts.decide, self.chance.choice("ab"))
        if self.chance.random() < 0.3:
            pod.runs.do(acts.revoke, task_id)
            self.revoked.add(task_id)

    def settle(self, pod):
        pod.runs.do(acts.settle)

    def remove(self, _):
        if self.runs:
            given, origin = self.runs.pop(self.chance.choice(list(self.runs)))
            orders = [("erase", {"run": given["id"]}), ("erase", {"subject": given["subject"]})]
            order = self.chance.choice([*orders, ("retract", {"run": given["id"]})])
            self.chance.choice((origin or self.central, self.central)).runs.do(acts.remove, *order)

    def wipe(self, _):
        """The pod ends in good order, and its successor learns one of its runs again."""
        pod = self.chance.choice(self.pods[1:])
        pod.runs.sync(Wire(self.fleet.central))
        pod.runs = self._new()
        theirs = {id: (given, None) for id, (given, origin) in self.runs.items() if origin is pod}
        self.runs |= theirs
        for given, _ in list(theirs.values())[:1]:
            pod.runs.do(acts.learn, given)

    def upgrade(self, pod):
        if isinstance(pod.runs, Released):
            pod.runs = Current(pod.runs.upgraded(self.fleet))
            pod.runs.store.relearn()

    def sync(self, _):
        with suppress(SyncError):
            self.chance.choice(self.pods).runs.sync(self.wire)

    def play(self, steps):
        often = {self.sync: 9, self.learn: 5, self.score: 2, self.curate: 2, self.decide: 3}
        weights = often | dict.fromkeys((self.correct, self.write, self.remove, self.settle), 1)
        weights |= {self.wipe: 0.5, self.upgrade: 0.5}
        for act in self.chance.choices(list(weights), list(weights.values()), k=steps):
            self.fleet.clock.advance(seconds=self.chance.choice((0, 1, 60)))
            act(self.chance.choice([*self.pods, self.central]))

    def end(self):
        """Every store, once all are upgraded, every feedback window has closed and nothing is left to send."""
        for pod in self.pods:
            self.upgrade(pod)
        stores = [*(pod.runs.store for pod in self.pods), self.fleet.open()]
        for store in stores:
            self.fleet.sync(store)
        self.fleet.clock.advance(days=4)
        self.fleet.central.decisions.sweep()
        self.fleet.settle(*stores)
        return stores


def counted_afresh(store):
    cards = [card.id for card in store.cards.list(include_archived=True)]
    with store._context.write() as tx:
        recount(store._context, tx, [], cards)
    return store


@pytest.mark.slow
@pytest.mark.parametrize("mixed", [False, True], ids=["one version", "mixed versions"])
@pytest.mark.parametrize(("seed", "backend"), list(zip(range(HISTORIES), cycle(["sqlite", "postgresql"]))))
def test_every_history_converges(either_fleet, monkeypatch, request, seed, mixed):
    fleet = either_fleet
    monkeypatch.setattr(central, "PAGE_EVENTS", 19)
    monkeypatch.setattr(sidecar, "PAGE_EVENTS", 19)
    history = History(fleet, random.Random(seed), request.getfixturevalue("release") if mixed else None)
    history.play(70)
    stores = history.end()
    agreed = knowledge(fleet.central)
    for store in (*stores, fleet.central):
        assert knowledge(store) == agreed
        assert scores(store.decisions) == scores(fleet.central.decisions)
        assert {row["run"] for row in rows(store)["evidence"]} == set(history.runs)
        assert {store.decisions.get(task_id).status for task_id in history.revoked} <= {"revoked"}
        assert knowledge(counted_afresh(store)) == agreed
    for tool in TOOLS:
        runs = sum(tool in given["messages"][0]["content"] for given, _ in history.runs.values())
        cards = [card for card in rows(fleet.central)["cards"] if card["family"] == "error" and tool in card["text"]]
        assert max((card["support"] for card in cards), default=0) == runs
    stored = repr(rows(fleet.central))
    assert history.wire.forged and [word for word in ("forged", "[666]", "'666'") if word in stored] == []
