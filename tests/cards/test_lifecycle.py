"""Whatever happens to a card, in whatever order, the store agrees with a simple model of it."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from hypothesis.stateful import run_state_machine_as_test as run_machine

import hardwon
from hardwon.cards import merge, repository
from hardwon.lessons.model import LessonKey
from tests.faults.support import quick_store, sized
from tests.faults.workloads import audit
from tests.support import Clock, refund_run

SHOP = "service:shop"
KEPT = timedelta(days=90)
NOTES = ["Quote the customer's reference.", "Amounts are in cents."]
REWRITES = ["Telephone the warehouse beforehand.", "Look at yesterday's ledger."]

any_card = st.runner().flatmap(lambda machine: st.sampled_from(range(len(machine.cards))))


@dataclass
class Model:
    id: str
    versions: list
    """The text of each, and the advice that it stands for."""
    confirmed_at: datetime
    is_vouched_for: bool
    runs: set = field(default_factory=set)
    outcomes: Counter = field(default_factory=Counter)
    archived: str = ""
    pinned: bool = False

    @property
    def text(self):
        return self.versions[-1][0]

    @property
    def advice(self):
        return self.versions[-1][1]

    @property
    def score(self):
        return self.outcomes[self.advice, True], self.outcomes[self.advice, False]

    def confirm(self, now):
        self.confirmed_at = now
        if self.archived == "expired":
            self.archived = ""

    def revise(self, text, advice, now):
        self.versions.append((text, advice))
        self.is_vouched_for = True
        self.confirm(now)

    def unarchive(self, now):
        if self.archived:
            self.archived, self.confirmed_at = "", now


class Undo(Exception):
    pass


class Lifecycle(RuleBasedStateMachine):
    def __init__(self, stores, tenant):
        super().__init__()
        self.stores, self.tenant = stores, tenant
        self.cards, self.notes, self.recalls, self.settled, self.forgotten = [], {}, {}, set(), set()

    @initialize(mode=st.sampled_from(["serve", "approve"]))
    def start(self, mode):
        self.mode, self.store = mode, self.stores[mode].for_tenant(self.tenant)
        self.clock = self.store._context.clock
        self.store.learn(refund_run("run-0"))
        (card,) = self.store.cards.list(kind="recovery")
        self.cards.append(Model(card.id, [(card.text, "learned")], self.clock(), False, {0}))

    @rule(run=st.integers(0, 4))
    def learn_or_learn_again(self, run):
        self.store.learn(refund_run(f"run-{run}", order=17 + run))
        if run not in self.cards[0].runs:
            self.cards[0].runs.add(run)
            self.cards[0].confirm(self.clock())

    @rule(text=st.sampled_from(NOTES))
    def add(self, text):
        id = self.store.cards.add(text, scope=SHOP).id
        if text not in self.notes:
            self.notes[text] = Model(id, [(text, text)], self.clock(), True)
            self.cards.append(self.notes[text])
        elif self.notes[text].text != text:
            return  # a note's old words do not undo its correction
        self.notes[text].unarchive(self.clock())

    @rule()
    def recall(self):
        found = self.store.recall("Refund an order", scopes=[SHOP], budget_tokens=10_000)
        ids = {hit.card.id for hit in found.worked + found.failed}
        shown = [card for card in self.cards if card.id in ids]
        served = [card for card in self.cards if not card.archived and (card.is_vouched_for or self.mode == "serve")]
        assert shown == served
        assert all(card.text in found.prompt for card in shown)
        self.recalls[found.id] = (self.clock(), [(card, card.advice) for card in shown])

    @precondition(lambda self: self.recalls)
    @rule(which=st.integers(0, 5), success=st.booleans())
    def feedback_however_late_or_often(self, which, success):
        self._report([*self.recalls][which % len(self.recalls)], success)

    @rule(results=st.sampled_from([[True], [True, False], [False] * 6]))
    def tasks_end(self, results):
        for success in results:
            self.recall()
            self._report([*self.recalls][-1], success)

    def _report(self, id, success):
        if id in self.forgotten:
            with pytest.raises(hardwon.NotFound):
                self.store.feedback(id, success=success)
            return
        assert self.store.feedback(id, success=success).counted == (id not in self.settled)
        for card, advice in self.recalls[id][1] if id not in self.settled else ():
            card.outcomes[advice, success] += 1
            if success and advice == card.advice:
                card.confirm(self.clock())
        self.settled.add(id)

    @rule(n=any_card, text=st.sampled_from(REWRITES))
    def rewrite(self, n, text):
        card = self.cards[n]
        self.store.cards.edit(card.id, text, expected_version=len(card.versions))
        if text != card.text:
            card.revise(text, text, self.clock())

    @rule(n=any_card)
    def add_a_word(self, n):
        card = self.cards[n]
        self.store.cards.edit(card.id, f"{card.text} Really.")
        card.revise(f"{card.text} Really.", card.advice, self.clock())

    @rule(n=any_card)
    def edit_a_version_that_is_gone(self, n):
        with pytest.raises(hardwon.Conflict):
            self.store.cards.edit(self.cards[n].id, "Too late.", expected_version=len(self.cards[n].versions) - 1)

    @rule(n=any_card, back=st.none() | st.integers(0, 3))
    def restore(self, n, back):
        card = self.cards[n]
        version = None if back is None else max(1, len(card.versions) - back)
        self.store.cards.restore(card.id, version)
        if version:
            card.revise(*card.versions[version - 1], self.clock())
        card.unarchive(self.clock())

    @rule(n=any_card)
    def archive(self, n):
        self.store.cards.archive(self.cards[n].id)
        self.cards[n].archived = "archived by hand"

    @rule(n=any_card, pinned=st.booleans())
    def pin_or_unpin(self, n, pinned):
        (self.store.cards.pin if pinned else self.store.cards.unpin)(self.cards[n].id)
        self.cards[n].pinned = pinned

    @rule(n=any_card)
    def approve(self, n):
        assert self.store.cards.approve(self.cards[n].id).status in ("active", "archived")
        self.cards[n].is_vouched_for = True
        self.cards[n].confirm(self.clock())

    @rule(days=st.sampled_from([1, 50, 100]), then_sweep=st.booleans())
    def time_passes(self, days, then_sweep):
        self.clock.advance(days=days)
        if then_sweep:
            self.sweep()

    @rule()
    def sweep(self):
        long_ago, due = self.clock() - KEPT, set()
        for card in (card for card in self.cards if not card.archived and not card.pinned):
            seen = self.store.cards.get(card.id)
            if seen.status == "flagged" and seen.confidence <= 0.2:
                card.archived = "misleading"
            elif card.confirmed_at < long_ago:
                card.archived = "expired"
            due |= {card.id} if card.archived else set()
        archived = {card.id for card in self.store.sweep().archived}
        assert archived & {card.id for card in self.cards} == due
        self.forgotten |= {id for id, (at, _) in self.recalls.items() if at < long_ago}

    @rule()
    def relearn(self):
        self.store.relearn()

    @invariant()
    def the_store_agrees_with_the_model(self):
        for model in self.cards:
            card, (successes, failures) = self.store.cards.get(model.id), model.score
            assert (card.text, card.version, card.pinned) == (model.text, len(model.versions), model.pinned)
            assert (card.support, card.successes, card.failures) == (len(model.runs), successes, failures)
            assert card.confidence == (successes + 1) / (successes + failures + 2)
            assert card.confirmed_at == model.confirmed_at
            assert card.status in self._statuses_of(model)
            assert card.reason.startswith(model.archived)
            assert [old.text for old in self.store.cards.history(model.id)] == [text for text, _ in model.versions]
        self.clock.advance(seconds=1)

    def _statuses_of(self, model):
        if model.archived:
            return ["archived"]
        if self.mode == "approve" and not model.is_vouched_for:
            return ["pending"]
        return ["active", "flagged"] if sum(model.score) >= 5 and model.score[1] > model.score[0] else ["active"]

    @invariant()
    def a_card_can_be_computed_again_from_its_rows(self):
        context = self.store._context
        with suppress(Undo), context.write() as tx:
            for model in self.cards:
                cached = repository.get(tx, model.id)
                merge.refresh(context, tx, LessonKey.of(cached))
                fresh = repository.get(tx, model.id)
                # An archived card's last restoring is no longer on record, and no longer matters.
                assert {**fresh, **({"confirmed_at": cached["confirmed_at"]} if model.archived else {})} == dict(cached)
            raise Undo


@pytest.mark.slow
def test_a_card_follows_the_model_through_any_life(location, backend):
    options = {"clock": Clock(), "background": False, "generalise_after_scopes": 99}
    tenants, lives = count(), sized(15, 60) if backend == "sqlite" else sized(3, 15)
    with quick_store(location, **options) as serving, quick_store(location, mode="approve", **options) as approving:
        run_machine(
            lambda: Lifecycle({"serve": serving, "approve": approving}, f"life-{next(tenants)}"),
            settings=settings(max_examples=lives, stateful_step_count=30, suppress_health_check=list(HealthCheck)),
        )
        audit(serving)
