"""Chats of several turns, approvals and late outcomes, in each framework."""

import pytest

import hardwon
from tests.integrations.chats import SCOPES, LangChainChat, OpenAIChat, OpenAISessionChat, PydanticChat
from tests.integrations.records import runs, steps
from tests.integrations.shops import INSTRUCTIONS, refunding
from tests.support import refund_run

RECOVERY = [("refund", True), ("settle", False), ("refund", False)]


@pytest.fixture(
    params=[
        PydanticChat,
        *(pytest.param(chat, marks=pytest.mark.slow) for chat in (LangChainChat, OpenAIChat, OpenAISessionChat)),
    ]
)
def new_chat(request):
    return request.param


def test_a_conversations_instructions_stay_the_same_although_the_store_learns(new_chat, store, caplog):
    store.learn(refund_run("r1"))
    chat = new_chat(store)

    chat.say("Refund order 18", "Which card did you pay with?")
    store.learn(refund_run("r2", order=19))
    chat.say("The blue one", "Shall I go ahead?")
    chat.say("yes", *refunding(18))

    (instructions,) = {instructions for instructions, _ in chat.requests}
    assert "`settle" in instructions
    store.flush()
    assert store.cards.list(kind="recovery")[0].successes == 1
    assert not [record for record in caplog.records if record.name == "hardwon"]


def test_cards_that_a_later_message_calls_for_stay_beside_that_message(new_chat, store):
    store.cards.add("To refund an order, settle the order first.", scope="general")
    chat = new_chat(store)

    for text in ("Hello there", "Please refund my order", "yes"):
        chat.say(text, "Go on.")

    (_, first), (_, second), (_, third) = chat.requests
    assert {instructions for instructions, _ in chat.requests} == {INSTRUCTIONS}
    assert first == ["Hello there"] and "settle the order first" in second[-1] and third == [*second, "yes"]
    assert "settle the order" not in repr([record.trace.messages for record in runs(store)])


def test_a_conversation_is_in_the_holdout_or_out_of_it_throughout(new_chat, store, open_store):
    store.cards.add("To refund an order, settle the order first.", scope=SCOPES[0])
    chat = new_chat(open_store(holdout=1))
    chat.say("Refund order 18", "Sure?")

    chat.store = open_store(holdout=0)
    chat.say("Yes, refund the order", "Done.")

    assert "settle" not in repr(chat.requests)


def test_a_run_that_waits_for_an_approval_is_one_run_and_teaches_its_fix(new_chat, store):
    chat = new_chat(store, approval=True)

    paused = chat.say("Refund order 17", *refunding(17)[:2])
    assert runs(store)[0].outcome is None
    resumed = chat.say(None, *refunding(17)[2:])

    (record,) = runs(store)
    assert (steps(record), record.outcome, record.trace.task) == (RECOVERY, "success", "Refund order 17")
    assert paused == resumed == record.id
    (card,) = store.cards.list(kind="recovery")
    assert "`settle" in card.text and card.support == 1


def test_a_call_that_is_not_approved_is_a_refusal_in_that_run(new_chat, store):
    chat = new_chat(store, approval=True)
    chat.approves = False

    chat.say("Refund order 17", *refunding(17)[:2])
    chat.say(None, "I was not allowed to.")

    (record,) = runs(store)
    assert [(step.tool, step.arguments, step.failed, step.interrupted) for step in record.trace.steps] == [
        ("refund", {"order": 17}, True, False),
        ("settle", {"order": 17}, False, True),
    ]


def test_a_run_that_asks_for_leave_in_words_is_one_run_too(new_chat, store):
    chat = new_chat(store)

    chat.say("Refund order 17", [("refund", 17)], "May I settle it?")
    chat.say("yes", *refunding(17)[1:])
    chat.say("Now settle order 5", [("settle", 5)], "Done.")

    assert [steps(record) for record in runs(store)] == [RECOVERY, [("settle", False)]]


def test_two_customers_who_say_the_same_keep_their_own_runs(new_chat, store):
    ada, bob = (new_chat(store, approval=True, subject=name) for name in ("ada", "bob"))

    for chat in (ada, bob):
        chat.say("Refund order 17", *refunding(17)[:2])
    ada.say(None, *refunding(17)[2:])

    assert [(record.trace.subject, record.outcome) for record in runs(store)] == [("ada", "success"), ("bob", None)]


def test_an_erased_run_does_not_come_back_when_its_conversation_goes_on(new_chat, store):
    chat = new_chat(store, approval=True, subject="ada")
    chat.say("Refund order 17", *refunding(17)[:2])

    store.erase(subject="ada")
    chat.say(None, *refunding(17)[2:])

    assert [steps(record) for record in runs(store)] == [RECOVERY[1:]]


def test_a_retracted_card_leaves_a_conversation_that_is_under_way(new_chat, store):
    store.learn(refund_run("r1"))
    chat = new_chat(store)
    chat.say("Refund order 18", "Sure?")

    store.retract(run="r1")
    chat.say("yes", "Done.")

    assert ["`settle" in instructions for instructions, _ in chat.requests] == [True, False]


def test_an_outcome_that_comes_later_is_recorded_by_the_runs_id(new_chat, store):
    store.learn(refund_run("r1"))
    run_id = new_chat(store).say("Refund order 18", *refunding(18))
    store.flush()

    store.record_outcome(run_id, success=False)

    record = store.traces.get(run_id)
    assert (record.outcome, record.review.basis, steps(record)) == ("failure", "given", RECOVERY)
    with pytest.raises(hardwon.NotFound):
        store.record_outcome("no such run", success=True)
