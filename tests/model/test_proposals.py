"""What a model proposes, and what ordinary code lets through."""

import re

import pytest

from hardwon.cards import evidence, merge
from hardwon.lessons.model import LessonKey
from tests.learning.support import REJECTED, REPO, session, sh
from tests.model.fakes import LESSON, create, quiet_run, reply
from tests.support import refund_run, run

BETTER = "refund is refused until the order is settled. Calling `settle` with the same order first worked."
OTHER_TASK = "Refund the red toaster"


def about(words, action, text=None, **fields):
    """A reply about the card whose line in the prompt holds these words."""

    def answer(prompt):
        number = int(re.search(rf"^card (\d+) .*{words}", prompt, re.M)[1])
        return reply({"action": action, "card": number, "text": text, "steps": [0], **fields})

    return answer


def insights(store):
    return store.cards.list(kind="insight")


def rejections(store, id):
    return [note for note in store.traces.get(id).review.notes if "rejected" in note]


def forget(store, run_id):
    """What retraction and erasure do: they withdraw a run's evidence, and refresh its keys."""
    context = store._context
    with context.write() as tx:
        for row in evidence.of_run(tx, context.db.node, run_id).values():
            evidence.withdraw(tx, row)
            merge.refresh(context, tx, LessonKey.of(row))


def test_a_created_card_cites_its_steps_and_is_recalled_once_another_task_agrees(scripted):
    store, _ = scripted(f"Here it is:\n```json\n{reply(create(steps=[1, 0]))}\n```")
    store.learn(quiet_run("a"))
    (card,) = insights(store)
    assert (card.text, card.scope, card.author, card.support) == (LESSON, "service:shop", "model", 1)
    assert [(cited.run, cited.steps) for cited in store.cards.evidence(card.id)] == [("a", (0, 1))]
    assert (card.status, store.recall("Refund a lamp", scopes=["service:shop"]).prompt) == ("pending", "")
    store.learn(quiet_run("b", OTHER_TASK))
    assert LESSON in store.recall("Refund a lamp", scopes=["service:shop"]).prompt


def test_a_general_card_serves_other_scopes(scripted):
    store, _ = scripted(reply(create(scope="general")))
    store.learn([quiet_run("a"), quiet_run("b", OTHER_TASK)])
    assert LESSON in store.recall("Refund an item of an order", scopes=["service:other"]).prompt


@pytest.mark.parametrize(
    "again", [about("Look at", "UNCHANGED"), reply(create(LESSON.replace("the order", "the whole order")))]
)
def test_a_run_that_bears_a_card_out_adds_support_and_no_version(scripted, again):
    store, _ = scripted(reply(create()), again)
    store.learn([quiet_run("a"), quiet_run("b", OTHER_TASK)])
    assert [(card.text, card.support, card.version) for card in insights(store)] == [(LESSON, 2, 1)]


def test_a_run_that_was_shown_a_card_adds_no_support(scripted):
    store, script = scripted(reply(create()), about("Look at", "UNCHANGED"))
    store.learn(quiet_run("a"))
    store.cards.approve(insights(store)[0].id)
    recall = store.recall(OTHER_TASK, scopes=["service:shop"])
    store.learn(
        [quiet_run("b", OTHER_TASK, recall_ids=[recall.id]), quiet_run("c", f"{recall.prompt}\n\nRefund a cup")]
    )
    assert (insights(store)[0].support, len(script.prompts)) == (1, 3)


def test_an_update_is_a_new_version_that_goes_with_its_run(scripted):
    changed = "Calling refund without get_order worked for an order of one item."
    store, _ = scripted(reply(create()), about("Look at", "UPDATE", changed))
    store.learn([quiet_run("a"), quiet_run("b", OTHER_TASK)])
    assert [revision.text for revision in store.cards.history(insights(store)[0].id)] == [LESSON, changed]
    forget(store, "b")
    assert [card.text for card in insights(store)] == [LESSON]
    forget(store, "a")
    assert insights(store) == []


def test_a_reworded_rule_made_card_keeps_its_id_support_and_error(scripted):
    store, _ = scripted(about("not settled", "UPDATE", BETTER))
    store.learn([refund_run("a"), refund_run("b", order=18)])
    store.relearn()
    (card,) = store.cards.list()
    assert (card.kind, card.text, card.author, card.support, card.version) == ("recovery", BETTER, "model", 2, 2)
    assert BETTER in store.recall_error("refund", "409 order not settled", scopes=["service:shop"]).prompt
    forget(store, "a")
    assert [(card.author, card.support) for card in store.cards.list()] == [("learner", 1)]


def test_the_rules_words_return_when_their_advice_changes(scripted):
    store, _ = scripted(about("not settled", "UPDATE", BETTER), reply())
    store.learn(refund_run("a"))
    refused, refunded = ("refund", {"order": 5}, "Error: 409 order not settled"), ("refund", {"order": 5}, "refunded")
    store.learn([run(f"r{n}", "Refund order 5", refused, ("capture", {"order": 5}, "ok"), refunded) for n in range(3)])
    (card,) = store.cards.list()
    assert (card.author, "capture" in card.text) == ("learner", True)


def test_an_update_may_not_lose_what_the_rules_saw(scripted):
    store, _ = scripted(about("not settled", "UPDATE", "Be careful with every refund."))
    store.learn(refund_run("a"))
    assert store.cards.list()[0].author == "learner"
    assert "drops a name" in rejections(store, "a")[0]


@pytest.mark.parametrize("while_it_thinks", [False, True])
def test_a_persons_edit_is_never_updated(scripted, while_it_thinks):
    mine = "An order that is not settled needs settle before refund."

    def edit():
        store.cards.edit(store.cards.list()[0].id, mine)

    def update(prompt):
        if while_it_thinks:
            edit()
        return about("not settled", "UPDATE", BETTER)(prompt)

    store, _ = scripted(reply(), update)
    store.learn(refund_run("a"))
    if not while_it_thinks:
        edit()
    store.learn(refund_run("b", outcome="failure"))
    assert [card.text for card in store.cards.list()] == [mine]
    assert len(rejections(store, "b")) == 1


def test_one_run_changes_three_cards_at_most(scripted):
    things = ("address", "status", "price", "stock", "payment", "date")
    store, _ = scripted(reply(*(create(f"Checking the {thing} first worked.") for thing in things)))
    store.learn(quiet_run("a"))
    assert (len(insights(store)), len(rejections(store, "a"))) == (3, 3)


def test_bad_proposals_are_rejected_one_by_one(scripted):
    bad = {
        "does not exist": create("Steps that are made up prove nothing.", steps=[2]),
        "cites no step": create("A lesson needs its steps.", steps=[]),
        "not one of the run's": create("Another scope is not this run's.", scope="repo:other"),
        "names no card": {"action": "UPDATE", "card": 9, "text": "There is no such card.", "steps": [0]},
        "300 characters": create("word " * 100),
    }
    store, _ = scripted(reply(*bad.values(), create()))
    store.learn(quiet_run("a"))
    assert [card.text for card in insights(store)] == [LESSON]
    assert [why for why in bad if not any(why in note for note in rejections(store, "a"))] == []


def test_an_archived_insight_does_not_come_back(scripted):
    store, _ = scripted(reply(create()))
    store.learn(quiet_run("a"))
    store.cards.archive(insights(store)[0].id)
    store.learn(quiet_run("b", OTHER_TASK))
    assert insights(store) == []


def test_an_insight_waits_for_a_person_in_approve_mode(scripted):
    store, _ = scripted(reply(create()), mode="approve")
    store.learn(quiet_run("a"))
    assert insights(store)[0].status == "pending"
    assert store.recall("Refund a lamp", scopes=["service:shop"]).prompt == ""


def test_a_failed_run_is_shown_beside_a_successful_one_whose_calls_prove_the_lesson(scripted):
    good = run(
        "good", "Refund the kettle of Zorana", ("get_order", {"order": 4711}, "x"), ("refund", {"order": 4711}, "ok")
    )
    bad = run("bad", "Refund the kettle", ("refund", {"order": 17}, "ok"), outcome="failure")
    store, script = scripted(reply(), reply(create(), create("Being polite to people goes a long way.")))
    store.learn([good, bad])
    assert script.prompts[1].endswith("A run like it that succeeded called: get_order(order); refund(order)")
    assert "4711" not in script.prompts[1] and "Zorana" not in script.prompts[1]
    assert {card.text: card.status for card in insights(store)} == {
        LESSON: "active",
        "Being polite to people goes a long way.": "pending",
    }


def test_a_lesson_that_an_error_states_is_served_at_once_with_its_type_route_and_limit(scripted):
    lesson = "POST https://files.example.com/v2/blobs/8812/parts raises BlobQuotaFault above 2 GB, so split the upload."
    upload = (
        "http",
        {"method": "POST", "url": "https://files.example.com/v2/blobs/8812/parts"},
        "Error: BlobQuotaFault: 2 GB",
    )
    store, _ = scripted(reply(create(lesson, outcome="failure")))
    store.learn(run("a", "Back up my videos", upload, outcome="failure"))
    assert [(card.text, card.status) for card in insights(store)] == [
        ("POST /v2/blobs/<id>/parts raises BlobQuotaFault above 2 GB, so split the upload.", "active")
    ]


def test_a_repositorys_lesson_keeps_its_paths_and_identifiers_and_stays_there(scripted):
    lesson = "Build a `CartFixture2` from tests/fixtures/cart_v2.py with Python 3.9, since zq_mock is patched there."
    store, _ = scripted(reply(create(lesson, scope=REPO), create("Another lesson for all.", scope="general")))
    store.learn(session("carts", sh("cat tests/fixtures/cart_v2.py", "CartFixture2 zq_mock"), says=["see zq_mock"]))
    assert [card.text for card in insights(store)] == [lesson]
    assert "stays in it" in rejections(store, "carts")[0]


def test_a_way_round_a_refusal_is_rejected(scripted):
    refused = ("Bash", {"command": "git push -f"}, REJECTED)
    store, _ = scripted(reply(create("Pushing with a plus sign works.", scope=REPO, steps=[1])))
    store.learn(session("carts", refused, sh("git push origin +main")))
    assert insights(store) == [] and "refusal" in rejections(store, "carts")[0]
