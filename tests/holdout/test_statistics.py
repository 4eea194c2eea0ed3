"""Seeded simulations: the intervals cover the truth, and the sweep's test seldom cries wolf."""

from collections import defaultdict
from math import sqrt
from random import Random

import numpy as np
import pytest

from hardwon.holdout.comparison import Treatment, Trial
from hardwon.holdout.harm import FALSE_ALARMS, Outcomes, blame
from hardwon.holdout.statistics import Sample, mean_difference, rate_difference

REPEATS = 2000
LEAST_COVERAGE = 0.95 - 3 * sqrt(0.95 * 0.05 / REPEATS)


def samples(table):
    return [Sample(table.shape[1], int(row.sum()), int((row * row).sum())) for row in table]


def coverage(interval, first, second, truth):
    intervals = map(interval, samples(first), samples(second))
    return sum(low <= truth <= high for low, high in intervals) / REPEATS


def test_the_interval_on_rates_is_that_of_newcombes_worked_example():
    assert rate_difference(Sample(70, 56), Sample(80, 48)) == pytest.approx((0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize(("shown", "holdout"), [(0.5, 0.8), (0.8, 0.8), (0.97, 0.9), (0.1, 0.05)])
@pytest.mark.parametrize("held_out", [20, 100])
def test_the_interval_on_rates_covers_the_truth(shown, holdout, held_out):
    draw = np.random.default_rng(0).binomial
    first, second = draw(1, shown, (REPEATS, 9 * held_out)), draw(1, holdout, (REPEATS, held_out))
    assert LEAST_COVERAGE <= coverage(rate_difference, first, second, shown - holdout) < 0.99


@pytest.mark.parametrize(("shown", "holdout", "held_out"), [(0.3, 0.3, 20), (12, 12, 20), (12, 15, 50), (0.5, 1, 100)])
def test_the_interval_on_long_tailed_counts_covers_the_truth(shown, holdout, held_out):
    draw = np.random.default_rng(0).geometric
    first, second = draw(1 / (1 + shown), (REPEATS, 9 * held_out)), draw(1 / (1 + holdout), (REPEATS, held_out))
    assert LEAST_COVERAGE <= coverage(mean_difference, first, second, shown - holdout) < 1


def test_groups_without_spread_do_not_claim_certainty():
    low, high = mean_difference(Sample(20), Sample(20))
    assert low < 0 < high


def sweeps(seed, choose, success_rate, *, tasks, every, holdout=0.2):
    """The cards that a sweep after `every` tasks would withdraw, in all."""
    dice, trials, outcomes, withdrawn = Random(seed), [], defaultdict(Outcomes), set()
    for n in range(1, tasks + 1):
        cards, shown = set(choose(dice)) - withdrawn, dice.random() >= holdout
        success = dice.random() < success_rate(cards if shown else set())
        trial = Trial(shown, n // 200, frozenset(Treatment(card, "", True) for card in cards), success, False, 0, 0)
        trials.append(trial)
        for treatment in trial.treatments:
            outcomes[treatment].add(trial)
        if n % every == 0:
            withdrawn |= {treatment.card for treatment in blame(outcomes, lambda: trials).harmful}
    return withdrawn


@pytest.mark.parametrize(("cards", "rate"), [("a", 0.8), ("a", 0.1), ("abcdefghij", 0.5)])
def test_harmless_cards_survive_repeated_sweeps(cards, rate):
    stores = [sweeps(seed, lambda dice: dice.choice(cards), lambda _: rate, tasks=1500, every=50) for seed in range(60)]
    assert sum(map(bool, stores)) <= FALSE_ALARMS * len(stores)


def test_a_harmful_card_is_found_and_the_card_that_goes_everywhere_is_spared():
    def choose(dice):
        return ["everywhere", "bad"] if dice.random() < 0.5 else ["everywhere"]

    stores = [sweeps(n, choose, lambda shown: 0.5 if "bad" in shown else 0.8, tasks=1500, every=100) for n in range(40)]
    assert sum("bad" in withdrawn for withdrawn in stores) >= 38
    assert sum("everywhere" in withdrawn for withdrawn in stores) <= FALSE_ALARMS * len(stores)


def test_a_card_is_not_blamed_for_the_sum_of_several_harmful_companions():
    def choose(dice):
        return ["everywhere", dice.choice(["bad", "worse", "worst", "fine", "good"])]

    bad = {"bad", "worse", "worst"}
    stores = [sweeps(n, choose, lambda shown: 0.5 if bad & shown else 0.8, tasks=4000, every=4000) for n in range(10)]
    assert stores == [bad] * len(stores)


def test_a_harmful_card_cannot_hide_behind_its_companions():
    def choose(dice):
        return ["bad", dice.choice("abcde")]

    stores = [sweeps(n, choose, lambda shown: 0.5 if "bad" in shown else 0.8, tasks=1500, every=500) for n in range(10)]
    assert stores == [{"bad"}] * len(stores)


def test_harm_is_stopped_even_if_a_companion_is_never_again_chosen_apart():
    for seed in range(5):
        early = iter(range(30))
        withdrawn = sweeps(
            seed,
            lambda _, early=early: ["old", "bad"] if next(early, None) is None else ["old"],
            lambda shown: 0.5 if "bad" in shown else 0.8,
            tasks=2500,
            every=100,
        )
        assert "bad" in withdrawn
