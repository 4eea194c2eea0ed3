import pytest

from hardwon.upkeep import sweep
from tests.holdout.support import SHOP, effect_of, record, record_harm, record_no_harm


@pytest.fixture
def store(open_store):
    return open_store(holdout=0.3, background=False)


@pytest.fixture
def bad(store):
    return store.cards.add("Refund without looking the order up.", scope=SHOP)


@pytest.fixture
def good(store):
    return store.cards.add("Quote prices in euros.", scope=SHOP)


def withdrawn(store):
    return {card.id for card in store.sweep().archived}


@pytest.mark.slow
def test_a_card_that_takes_success_from_80_to_50_percent_is_reported_and_withdrawn(store, bad, chance):
    for _ in range(300):
        recall = store.recall("Refund an order", scopes=[SHOP])
        store.feedback(recall.id, success=chance.random() < (0.5 if bad.text in recall.prompt else 0.8))

    report = store.report()
    (effect,) = report.cards
    success = effect.comparison.success
    assert success.low < 0.5 - 0.8 < success.high < 0
    assert effect.harmful
    assert report.summary.startswith("Tasks succeed less often with cards")

    (card,) = store.sweep().archived
    assert (card.id, card.status) == (bad.id, "archived")
    assert f"{success.shown:.0%} of {success.shown_tasks} tasks" in card.reason
    assert f"95% interval {100 * success.low:+.1f} to {100 * success.high:+.1f}" in card.reason
    assert store.recall("Refund an order", scopes=[SHOP], record=False).prompt == ""
    assert effect_of(store, bad).remark == "Harmful, and withdrawn."


def test_one_interval_below_zero_is_not_enough_to_withdraw(store, bad):
    record(store, [bad], shown=True, successes=66, failures=34)
    record(store, [bad], shown=False, successes=80, failures=20)
    assert effect_of(store, bad).comparison.success.finding == "worse"
    assert withdrawn(store) == set()


def test_a_companion_that_does_well_alone_stays_in_this_sweep_and_the_next(store, bad, good):
    for _ in range(3):
        record_harm(store, bad, good)
    record_no_harm(store, good)

    companion = effect_of(store, good)
    assert companion.comparison.success.finding == "worse"
    assert (companion.harmful, companion.travels_with) == (False, (bad.id,))
    assert withdrawn(store) == {bad.id}
    assert withdrawn(store) == set()


def test_rewording_the_culprit_does_not_move_the_blame_to_its_companion(store, bad, good):
    for _ in range(3):
        record_harm(store, bad, good)
    record_no_harm(store, good)
    store.cards.edit(bad.id, "Never refund without looking the order up.")
    assert withdrawn(store) == set()


def test_cards_that_were_never_apart_are_withdrawn_together_and_say_so(store, bad, good):
    record_harm(store, bad, good)
    assert withdrawn(store) == {bad.id, good.id}
    assert f"cannot tell it from {bad.id}" in store.cards.get(good.id).reason


def test_a_pinned_card_is_reported_but_stays(store, bad):
    store.cards.pin(bad.id)
    record_harm(store, bad)
    assert withdrawn(store) == set()
    assert effect_of(store, bad).remark == "Harmful, but pinned, so it is still served."


def test_a_restored_card_is_judged_on_what_follows(store, bad, clock):
    record_harm(store, bad)
    assert withdrawn(store) == {bad.id}
    clock.advance(hours=1)
    store.cards.restore(bad.id)
    assert withdrawn(store) == set()
    record_harm(store, bad)
    assert effect_of(store, bad).comparison.shown.tasks == 100
    assert withdrawn(store) == {bad.id}


@pytest.mark.parametrize("words", ["Look the order up first.", "Refund without looking the order up, if it is small."])
def test_a_reworded_card_is_judged_on_what_follows(store, bad, words):
    record_harm(store, bad)
    store.cards.edit(bad.id, words)
    assert withdrawn(store) == set()
    record_harm(store, bad)
    assert withdrawn(store) == {bad.id}


def test_a_card_reworded_while_the_sweep_reads_is_spared(store, bad, monkeypatch):
    record_harm(store, bad)
    judged = sweep.compare(store._context)
    store.cards.edit(bad.id, "Look the order up first.")
    monkeypatch.setattr(sweep, "compare", lambda context: judged)
    assert withdrawn(store) == set()


def test_shrinking_the_holdout_as_tasks_get_harder_blames_no_card(store, good, clock):
    for shown in (True, False):
        record(store, [good], shown=shown, successes=90, failures=10)
    clock.advance(weeks=1)
    record(store, [good], shown=True, successes=150, failures=150)
    record(store, [good], shown=False, successes=10, failures=10)
    assert withdrawn(store) == set()
