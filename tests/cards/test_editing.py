from concurrent.futures import ThreadPoolExecutor

import pytest

import hardwon
from tests.support import refund_run, run


def test_a_new_card_is_version_1_with_confidence_a_half(store):
    card = store.cards.add("Use the staging key first.", scope="repo:shop")
    assert (card.version, card.confidence, card.status, card.kind) == (1, 0.5, "active", "note")
    assert store.cards.add("Use the staging key first.", scope="repo:shop") == card


def test_versions_are_kept_compared_and_restored(store):
    id = store.cards.add("Call /v1/export at night.", scope="general").id
    store.cards.edit(id, "Call /v2/export at night.")
    assert store.cards.diff(id, 1) == "Call [-/v1/export-] {+/v2/export+} at night."
    restored = store.cards.restore(id, 1)
    first, second, third = store.cards.history(id)
    assert (restored.version, restored.text) == (3, first.text)
    assert (first.parent, second.parent, third.parent) == (None, first.id, second.id)


def test_of_two_edits_of_one_version_one_wins(store):
    id = store.cards.add("one", scope="general").id
    store.cards.edit(id, "two")
    store.cards.edit(id, "three")

    def edit(text):
        try:
            return store.cards.edit(id, text, expected_version=3).text
        except hardwon.Conflict:
            return None

    with ThreadPoolExecutor(2) as pool:
        (winner,) = filter(None, pool.map(edit, ["left", "right"]))
    assert (store.cards.get(id).text, store.cards.get(id).version) == (winner, 4)


def test_a_persons_edit_outranks_the_learner(store):
    store.learn(run("a", "Refund", ("refund", {"order": 1}, "Error: 409 order not settled"), outcome="failure"))
    id = store.cards.list()[0].id
    store.cards.edit(id, "Ask finance before any refund.")
    store.learn(refund_run("b"))
    store.relearn()
    assert (store.cards.get(id).text, store.cards.get(id).support) == ("Ask finance before any refund.", 2)
    assert "finance" in store.recall_error("refund", "409 order not settled", scopes=["service:shop"]).prompt


def test_an_archived_card_stays_archived_when_runs_show_it_again(store, clock):
    store.learn(refund_run("a"))
    id = store.cards.archive(store.cards.list()[0].id, reason="fixed upstream").id
    clock.advance(days=1)
    store.learn(refund_run("b"))
    assert (store.cards.list(), store.recall("Refund", scopes=["service:shop"]).prompt) == ([], "")
    assert "fixed upstream" in store.cards.list(include_archived=True)[0].reason
    assert store.cards.restore(id).status == "active"


def test_another_tenants_card_is_not_found(store):
    id = store.for_tenant("a").cards.add("Ours.", scope="general").id
    for call in (store.cards.get, store.cards.history, store.cards.archive, store.cards.pin, store.cards.evidence):
        with pytest.raises(hardwon.NotFound):
            call(id)


def test_a_record_passed_for_its_id_is_named_as_such(store):
    with pytest.raises(hardwon.InvalidInput, match="not a Card"):
        store.cards.get(store.cards.add("Fine.", scope="general"))
    with pytest.raises(hardwon.InvalidInput, match="not a Recall"):
        store.feedback(store.recall("Go"), success=True)


def test_search_takes_wildcards_as_text(store):
    store.cards.add_many(["Discounts stop at 50%.", "Fifty is the limit."], scope="general")
    assert [card.text for card in store.cards.list(search="%")] == ["Discounts stop at 50%."]


@pytest.mark.parametrize(
    "arguments",
    [{"text": " "}, {"text": "x" * 2001}, {"scope": "no kind"}, {"outcome": "maybe"}],
    ids=["blank", "long", "scope", "outcome"],
)
def test_a_bad_card_is_refused(store, arguments):
    with pytest.raises(hardwon.InvalidInput):
        store.cards.add(**{"text": "Fine.", "scope": "general", **arguments})
