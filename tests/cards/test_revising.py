"""Going back: to a version, to the learner's words, and to before a slip."""

import pytest

import hardwon
from hardwon.cards.undoing import undo
from hardwon.traces.echo import PREAMBLE
from tests.support import refund_run, run

SHOP = "service:shop"


@pytest.fixture
def card(store):
    store.learn(refund_run("first"))
    (learned,) = store.cards.list(kind="recovery")
    store.cards.edit(learned.id, "Ask the clerk before a refund.")
    return learned


def close_instead(store):
    for n in range(3):
        refund = ("refund", {"order": n})
        steps = [(*refund, "Error: 409 order not settled"), ("close", {"order": n}, "ok"), (*refund, "refunded")]
        store.learn(run(f"later{n}", f"Refund purchase {n}", *steps))


@pytest.mark.parametrize("back", [lambda cards, id: cards.hand_back(id), lambda cards, id: cards.revert(id, 1)])
def test_a_card_that_is_handed_back_follows_later_runs_again(store, card, back):
    assert (back(store.cards, card.id).text, store.cards.get(card.id).author) == (card.text, "learner")
    close_instead(store)
    assert "close(" in store.cards.get(card.id).text
    assert [one.author for one in store.cards.history(card.id)][:3] == ["learner", "person", "learner"]


def test_an_edit_after_handing_back_holds_again(store, card):
    store.cards.hand_back(card.id)
    store.cards.edit(card.id, "Ask the clerk before a refund.")
    close_instead(store)
    assert store.cards.get(card.id).text == "Ask the clerk before a refund."


def test_a_note_cannot_be_handed_back(store):
    with pytest.raises(hardwon.InvalidInput, match="no words of its own"):
        store.cards.hand_back(store.cards.add("Be brief.", scope=SHOP).id)


def test_older_words_of_the_learner_are_still_marked_as_tool_output(store, card):
    close_instead(store)
    assert store.cards.revert(card.id, 1).author == "person"
    prompt = store.recall("Refund order 5", scopes=[SHOP], record=False).prompt
    assert card.text in prompt and PREAMBLE in prompt


def test_reverting_leaves_a_card_archived_and_restoring_does_not(store, card):
    store.cards.archive(card.id)
    assert store.cards.revert(card.id, 1).status == "archived"
    assert store.cards.restore(card.id, 2).status == "active"


def test_adding_a_notes_old_words_keeps_the_correction(store):
    note = store.cards.add("Call v1 to export.", scope=SHOP)
    corrected = store.cards.edit(note.id, "Call v2 to export.")
    assert store.cards.add("Call v1  to export.", scope=SHOP) == corrected


@pytest.mark.parametrize("name", ["approved", "archived"])
def test_undoing_a_slip_brings_the_flag_back(open_store, name):
    store = open_store(background=False)  # the first recall's sweep would archive the card as soon as it is flagged
    note = store.cards.add("Doubtful.", scope=SHOP)
    for _ in range(6):
        store.feedback(store.recall("Anything", scopes=[SHOP]).id, success=False)
    {"approved": store.cards.approve, "archived": store.cards.archive}[name](note.id)
    undo(store._context, note.id, name)
    assert store.cards.get(note.id).status == "flagged"
    assert store.cards.approve(note.id).status == "active"
