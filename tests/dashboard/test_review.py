"""The queue, as it works without its script."""

import pytest

from hardwon.server.dashboard.paging import SIZE
from hardwon.upkeep.mode import keep
from tests.dashboard.support import Html, Visitor, picked, waiting_cards
from tests.holdout.support import SHOP


@pytest.fixture
def store(open_store):
    return open_store(mode="approve", background=False)


@pytest.fixture
def admin(store):
    return Visitor(store, "admin")


def rows(page):
    return [row["data-card"] for row in page.all("article")]


def ticks(page):
    return [box["value"] for box in page.all("input", type="checkbox", name="picked")]


def undo(admin, page):
    return admin.submit("/review/undo", **{name: page.field(name) for name in ("verdict", "picked", "back")})


def flagged(store):
    card = store.cards.add("Doubtful.", scope="repo:doubt")
    for _ in range(6):
        store.feedback(store.recall("Anything", scopes=["repo:doubt"]).id, success=False)
    return card


def test_the_queue_pages_through_flagged_then_pending_cards_and_is_filtered(store, admin):
    pending, doubted = [card.id for card in waiting_cards(store, SIZE + 2)], flagged(store).id
    assert [id for page in (1, 2, 3) for id in rows(Html(admin.open("/review", page=page)))] == [doubted, *pending]
    assert f"Review {SIZE + 3} " in admin.read("/cards")
    for filters in ({"why": "flagged"}, {"scope": "repo:doubt"}, {"q": "doubtful", "kind": "note"}):
        assert rows(Html(admin.open("/review", **filters))) == [doubted]
    assert "Others are waiting" in admin.read("/review", kind="lookup")


def test_approving_twice_on_a_later_page_approves_one_card_names_it_and_leaves_it_in_its_place(store, admin):
    waiting_cards(store, 3 * SIZE + 5)
    before = Html(admin.open("/review", page=3, scope=SHOP))
    for _ in range(2):
        response = admin.submit("/review", verdict="approve", picked=ticks(before)[4], back=before.field("back"))
    after, (card,) = Html(response), store.cards.list(status="active")
    assert (response.url.params["page"], response.url.params["scope"]) == ("3", SHOP)
    assert card.id == rows(before)[4] and f"Approved. {card.text}" in after.text
    assert rows(after)[:SIZE] == rows(before)
    assert rows(Html(undo(admin, after))) == rows(before) and store.cards.list(status="active") == []


@pytest.mark.parametrize(("verdict", "status"), [("approve", "active"), ("archive", "archived")])
def test_ticked_cards_are_dealt_with_together_and_undone_together(store, admin, verdict, status):
    waiting_cards(store, 4)
    flagged(store)
    before, page = store.cards.list(), Html(admin.open("/review"))
    after = Html(admin.submit("/review", verdict=verdict, picked=ticks(page)[:3]))
    assert {card.id for card in store.cards.list(status=status)} == set(rows(page)[:3]) and "3 cards." in after.text
    undo(admin, after)
    assert [card.status for card in store.cards.list()] == [card.status for card in before]
    assert "No card was ticked" in admin.submit("/review", verdict=verdict).text


def test_words_that_changed_after_they_were_read_are_not_approved(store, admin):
    changed, same = waiting_cards(store, 2)
    stale = picked(changed).replace(".1.", ".7.")
    assert Visitor(store, "write").submit("/review", verdict="approve", picked=picked(same)).status_code == 403
    text = Html(admin.submit("/review", verdict="approve", picked=[stale, f"{0:016}.1.0.0", picked(same)])).text
    assert f"its words changed after you read them. Version 1 says: {changed.text}" in text
    assert [card.id for card in store.cards.list(status="active")] == [same.id]


def test_an_edit_returns_to_the_place_in_the_queue(store, admin):
    waiting_cards(store, SIZE + 2)
    page = Html(admin.open("/review", page=2))
    form = {"text": "Better.", "outcome": "success", "version": 1, "back": admin.follow(page, "Edit").field("back")}
    url = admin.submit(f"/cards/{rows(page)[0]}/edit", **form).url
    assert (url.path, url.params["page"]) == ("/dashboard/review", "2")


def test_the_queue_warns_until_the_store_itself_keeps_approve_mode(store, admin):
    assert "Only this server is in approve mode" in admin.read("/review")
    keep(store._context.db, "approve")
    assert "Only this server" not in admin.read("/review")
