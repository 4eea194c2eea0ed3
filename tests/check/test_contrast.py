import json
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from hardwon import Step, Trace
from hardwon.client import Client
from hardwon.db.tables.cards import evidence
from tests.fleet.support import Fleet, knowledge
from tests.server.support import Api

SHOP = ("service:shop",)
START = datetime(2026, 1, 1, tzinfo=UTC)


def call(tool, result="ok", **arguments):
    return Step(tool, arguments, result, failed=False)


def trace(n, failed, *steps, task="Ship order {id}", **fields):
    outcome, at = "failure" if failed else "success", START + timedelta(minutes=n)
    return Trace(f"r{n}", task.format(id=7000 + n), SHOP, outcome, steps, started_at=at, **fields)


def alternating(bad, good, count=20, start=0, **options):
    """Every other run makes the `bad` calls, and fails."""
    return [trace(n, n % 2, *(bad if n % 2 else good)(7000 + n), **options) for n in range(start, start + count)]


def shipping(speed):
    return lambda id: [call("ship", order=id, speed=speed)]


def contrasts(store):
    return store.cards.list(kind="contrast")


def stops(store, tool, task="Ship order 1", earlier=(), **arguments):
    return bool(store.check(tool, arguments, scopes=SHOP, task=task, earlier=earlier).prompt)


def test_a_value_that_nobody_asked_for_is_told_with_its_counts_and_its_alternative(store):
    store.learn(alternating(shipping("slow"), shipping("fast")))
    (card,) = contrasts(store)
    assert '`speed="slow"`' in card.text.partition("succeeded")[0]
    assert '`speed="fast"`' in card.text.partition("succeeded")[2]
    assert (card.outcome, card.tally) == ("failure", "10 of 10 such runs failed, against 0 of 10 others")
    assert {citation.run for citation in store.cards.evidence(card.id)} == {f"r{n}" for n in range(1, 20, 2)}
    assert card.text in store.recall("Ship order 5", scopes=SHOP).prompt.partition("What failed")[2]
    assert stops(store, "ship", order=1, speed="slow")
    assert not stops(store, "ship", order=1, speed="fast")
    assert not stops(store, "ship", "Ship order 1, and slow is fine", order=1, speed="slow")


def test_a_card_stays_out_of_the_prompt_of_an_unrelated_task(store):
    store.learn(alternating(shipping("slow"), shipping("fast")))
    assert "speed" not in store.recall("Translate my poem", scopes=SHOP).prompt


def test_nodes_that_each_saw_too_little_come_to_the_same_card(new_location, clock):
    with Fleet(new_location, clock) as fleet:
        pods = fleet.pods(2)
        for n, run in enumerate(alternating(shipping("slow"), shipping("fast"))):
            pods[n // 2 % 2].learn(run)
        assert [contrasts(pod) for pod in pods] == [[], []]
        fleet.settle(*pods)
        assert knowledge(pods[0]) == knowledge(pods[1]) == knowledge(fleet.central)
        assert stops(pods[0], "ship", order=1, speed="slow")


def test_a_flagged_card_stops_nothing(store):
    store.learn(alternating(shipping("slow"), shipping("fast")))
    while (found := store.check("ship", {"speed": "slow"}, scopes=SHOP)).id and contrasts(store)[0].failures < 30:
        store.feedback(found.id, success=False)
    assert (contrasts(store)[0].status, found.prompt) == ("flagged", "")


def test_the_number_of_an_element_on_a_page_is_no_value(store):
    def clicking(index):
        return lambda id: [call("browser_navigate", url="https://shop.example"), call("browser_click", index=index)]

    store.learn(alternating(clicking(12), clicking(15)))
    assert contrasts(store) == []


def test_what_the_user_says_along_the_way_supplies_a_value(store):
    store.learn(alternating(shipping("slow"), shipping("fast")))
    with store.task("Ship order 1", scopes=SHOP) as task:
        assert task.check("ship", {"order": 1, "speed": "slow"})
        task.say("Ship order 2 too. Make it slow.")
        assert task.check("ship", {"order": 2, "speed": "slow"}) == ""


def test_a_skipped_look_up_is_objected_to_until_it_has_been_made(store):
    store.learn(alternating(shipping("fast"), lambda id: [call("check_stock", order=id), *shipping("fast")(id)]))
    (card,) = contrasts(store)
    assert "Call `check_stock` first" in card.text
    assert stops(store, "ship", order=1)
    assert stops(store, "ship", order=1, earlier=[Step("check_stock", {}, "Error: 500")])
    assert not stops(store, "ship", order=1, earlier=[call("check_stock", order=1)])


def test_an_action_that_keeps_ending_badly_is_told_with_the_one_that_does_not(store):
    store.learn(alternating(lambda id: [call("split_parcel", order=id)], lambda id: [call("ship", order=id)]))
    (card,) = contrasts(store)
    assert card.text.startswith("`split_parcel`")
    assert "called `ship` instead" in card.text
    assert (stops(store, "split_parcel", order=1), stops(store, "ship", order=1)) == (True, False)


def mailing():
    def looked_up(id):
        return [call("find_buyer", f"b{id}@kovacs.example", order=id), call("send_note", to=f"b{id}@kovacs.example")]

    return alternating(lambda id: [looked_up(id)[0], call("send_note", to=f"buyer{id}@kovacs.example")], looked_up)


def test_a_guess_is_objected_to_unless_a_result_holds_it_also_through_a_server(store):
    store.learn(mailing())
    (card,) = contrasts(store)
    assert "a guess for `to`" in card.text
    assert "took it from `find_buyer`" in card.text
    api, found = Api(store), [call("find_buyer", json.dumps({"mail": "Ada@x.example", "notes": "n" * 5000}))]
    with Client(str(api.base_url), token=api.tokens["admin"], http_client=api) as client:
        for face in (store, client):
            assert stops(face, "send_note", earlier=found, to="da@x.example")
            assert not stops(face, "send_note", earlier=found, to="ada@x.example")
            assert not stops(face, "send_note", "Write to bo@x.example", to="bo@x.example")


def stored(store):
    with store._context.read() as session:
        rows = session.rows(select(evidence.c.detail).where(evidence.c.family.in_(["contrast", "control"])))
    return json.dumps([row["detail"] for row in rows]) + " ".join(card.text for card in contrasts(store))


@pytest.mark.parametrize(
    ("argument", "value"),
    [("city", "spring"), ("to", "Kovacs"), ("to", "a@b.example"), ("amount", 123456789), ("to", "DE44500105")],
)
def test_a_customers_value_is_neither_named_nor_stored(store, argument, value):
    store.learn(alternating(lambda id: [call("ship", order=id, **{argument: value})], shipping("fast")))
    assert str(value).lower() not in stored(store).lower()
    assert '"sealed"' not in stored(store)


def test_a_day_is_named_only_when_runs_for_different_people_chose_it(open_quiet):
    def on(day):
        return lambda id: [call("ship", order=id, day=day)]

    runs, store = alternating(on("2026-03-01"), on("2026-03-02")), open_quiet()
    store.learn(runs[:2])
    assert "2026-03" not in stored(store)
    store.learn(runs)
    assert '`day="2026-03-01"`' in contrasts(store)[0].text
    assert not stops(store, "ship", "Ship order 1 on the 1st of March", day="2026-03-01")
    one_customer = store.for_tenant("other")
    one_customer.learn([replace(run, subject="ada") for run in runs])
    assert not any("2026-03" in card.text for card in contrasts(one_customer))


def test_one_task_in_many_words_is_one_witness(store):
    again = [trace(n, True, *shipping("slow")(4242), task=f"Ship order 4242{'!' * n}") for n in range(12)]
    store.learn([*again, *(trace(n, False, *shipping("fast")(7000 + n)) for n in range(12, 24))])
    assert contrasts(store) == []


def test_a_habit_of_long_runs_is_not_blamed_for_their_failing(store):
    def long(speed):
        return lambda id: [*(call("get_order", order=id) for _ in range(9)), *shipping(speed)(id)]

    store.learn([*alternating(long("slow"), shipping("fast")), *alternating(long("fast"), shipping("fast"), 6, 20)])
    assert contrasts(store) == []


def test_a_habit_of_hard_tasks_is_not_blamed_for_their_failing(store):
    hard = [trace(n, True, *shipping("slow")(7000 + n), task="Ship order {id} abroad") for n in range(1, 24, 2)]
    store.learn([*hard, *(trace(n, False, *shipping("fast")(7000 + n)) for n in range(0, 24, 2))])
    assert contrasts(store) == []


def test_outcomes_that_nobody_gave_prove_nothing(store):
    store.learn([replace(run, outcome=None) for run in alternating(shipping("slow"), shipping("fast"))])
    assert stored(store) == "[]"


@pytest.mark.slow
@pytest.mark.parametrize("rate", [0.3, 0.7])
def test_outcomes_that_nothing_explains_make_no_card(store, rate):
    draw, choices = random.Random(1), ["slow", "fast", "normal", "early"]
    for n in range(120):
        settings = {key: draw.choice(choices) for key in ("speed", "mode", "level", "kind", "style")}
        store.learn(trace(n, draw.random() < rate, call("ship", order=7000 + n, **settings)))
        assert contrasts(store) == []


def test_the_card_is_retired_when_such_runs_stop_failing(store):
    store.learn(alternating(shipping("slow"), shipping("fast"), 30))
    store.learn(trace(30, False, *shipping("slow")(7030)))
    assert contrasts(store)
    store.learn([trace(n, False, *shipping("slow")(7000 + n)) for n in range(31, 36)])
    assert contrasts(store) == []
    assert not stops(store, "ship", order=1, speed="slow")


def test_the_card_goes_with_the_successes_that_it_was_held_against(store):
    store.learn(alternating(shipping("slow"), shipping("fast"), 16))
    assert contrasts(store)
    for n in range(0, 12, 2):
        store.retract(run=f"r{n}")
    assert contrasts(store) == []


@pytest.mark.parametrize(
    ("speed", "ending", "score"), [("fast", "succeed", (1, 0)), ("fast", "fail", (0, 1)), ("slow", "fail", (0, 0))]
)
def test_a_card_is_scored_only_by_runs_that_heed_it(store, speed, ending, score):
    store.learn(alternating(shipping("slow"), shipping("fast")))
    with store.task("Ship order 1", scopes=SHOP, budget_tokens=0) as task:
        assert task.check("ship", {"order": 1, "speed": "slow"})
        task.step("ship", {"order": 1, "speed": speed}, result="ok")
        getattr(task, ending)()
    store.flush()
    (card,) = contrasts(store)
    assert (card.successes, card.failures) == score


def test_a_long_run_leaves_a_bounded_amount_of_evidence(store):
    steps = [
        call(f"tool_{a}{b}", **{f"key_{c}": "slow" for c in "abcdefghijklmnopqrstuvwxyz"})
        for a in "abcdefgh"
        for b in "abcdefgh"
    ]
    store.learn(trace(0, True, *steps * 3))
    assert len(stored(store)) < 15_000
