"""An unknown word of an error is quoted only once independent tasks have shown it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon.privacy.sealing import seal, unseal
from tests.fleet.support import Fleet
from tests.privacy.test_values import everything_in
from tests.support import run

SHOP = ["service:shop"]


def fixed(id, error, *, order=None, task=None, **fields):
    call = ("ship", {"order_id": order or f"o-{id}"})
    steps = [(*call, f"Error: {error}"), ("prepare", {}, "ok"), (*call, "ok")]
    return run(id, task or f"Send parcel {id}", *steps, **fields)


def texts(store):
    return [card.text for card in store.cards.list(scope="service:shop") if card.kind in ("recovery", "pitfall")]


@pytest.mark.parametrize(
    "error", ["the dunnage is not strapped", "Ladung ist nicht gesichert", "货物尚未固定好", "заказ не оплачен"]
)
def test_a_second_task_makes_it_readable_on_the_same_card(store, error):
    store.learn(fixed("a", error))
    (card,) = store.cards.list(kind="recovery")
    assert error not in card.text
    assert store.recall_error("ship", f"Error: {error}", scopes=SHOP).worked[0].card.id == card.id
    store.learn(fixed("b", error))
    assert f'"{error}"' in store.cards.get(card.id).text
    assert store.recall_error("ship", f"Error: {error}", scopes=SHOP).worked[0].card.id == card.id


def test_until_then_only_the_run_itself_holds_it(store):
    store.learn(fixed("a", "the dunnage is not strapped"))
    assert "strapped" in everything_in(store, but="trace")
    assert "dunnage" not in everything_in(store, but="trace")


def test_an_error_keeps_one_card_whatever_was_withheld(store):
    for id, word in zip("abc", ["dunnage", "nwosu", "gaylord"], strict=True):
        store.learn(fixed(id, f"the {word} is not strapped"))
    (card,) = store.cards.list(kind="recovery")
    assert card.support == 3
    assert '"the <value> is not strapped"' in card.text
    assert store.recall_error("ship", "Error: the zibeline is not strapped", scopes=SHOP).worked[0].card == card


@pytest.mark.parametrize(
    "errors", [("Ladung ist nicht gesichert", "Adresse ist nicht vollständig"), ("支付失败", "库存不足")]
)
def test_errors_that_cannot_be_read_yet_stay_apart(store, errors):
    store.learn(list(map(fixed, "ab", errors)))
    assert len(store.cards.list(kind="recovery")) == 2


def test_a_warning_with_no_word_to_read_is_not_served(store):
    store.learn(run("a", "Send it", ("ship", {}, "Error: Ladung ist nicht gesichert")))
    assert store.recall("Send it", scopes=SHOP).prompt == ""


@pytest.mark.parametrize("shared", [{"subject": "c-7"}, {"order": "o-1"}, {"task": "Send the parcel"}])
def test_a_customer_who_comes_back_is_not_independent(store, shared):
    store.learn([fixed(id, "the dunnage is not strapped", **shared) for id in "abcd"])
    assert "dunnage" not in str(texts(store))


@pytest.mark.parametrize(
    ("error", "task"),
    [
        ("okafor is not ready", "Send parcel {} to okafor"),
        ("user okafor is not ready", "Send parcel {}"),
        ("owner must be one of: okafor, nwosu", "Send parcel {}"),
    ],
)
def test_what_its_origin_marks_as_private_stays_out_however_many_show_it(store, error, task):
    store.learn([fixed(id, error, task=task.format(id)) for id in "abcd"])
    assert texts(store)
    assert "okafor" not in everything_in(store, but="trace")


def test_it_is_hidden_again_when_one_of_the_two_is_erased(store):
    store.learn([fixed(id, "the dunnage is not strapped", subject=f"c-{id}") for id in "ab"])
    assert "dunnage" in str(texts(store))
    store.erase(subject="c-b")
    assert texts(store)
    assert "dunnage" not in str(texts(store))


def test_pods_that_saw_it_once_each_can_read_it_after_a_sync(new_location, clock):
    with Fleet(new_location, clock) as fleet:
        first, second = fleet.pods(2)
        first.learn(fixed("a", "the dunnage is not strapped"))
        second.learn(fixed("b", "the dunnage is not strapped"))
        fleet.sync(first)
        assert "strapped" in everything_in(fleet.central)
        assert "dunnage" not in everything_in(fleet.central)
        fleet.settle(first, second)
        assert "dunnage" in str(texts(first))
        assert texts(first) == texts(second) == texts(fleet.central)


@given(st.from_regex(r"\w{1,40}", fullmatch=True))
def test_two_points_give_a_word_back_and_one_does_not(word):
    ours, theirs = (seal("<?value>", [word], [task], "ship") for task in ("first task", "second task"))
    assert unseal([ours, ours], "ship") == [[None], [None]]
    assert unseal([ours, theirs], "ship") == [[word], [word]]


@pytest.mark.parametrize("point", ["", "x", "{}:9:1", "{}:0:zz", "{}:0:1234"])
def test_a_damaged_point_gives_nothing(point):
    ours, theirs = (seal("<?value>", ["dunnage"], [task], "ship") for task in ("first task", "second task"))
    theirs["points"] = [point.format(ours["points"][0][:8])]
    assert unseal([ours, theirs], "ship") == [[None], [None]]
