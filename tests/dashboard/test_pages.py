import pytest

from hardwon.server.dashboard.paging import SIZE
from tests.dashboard.support import Html, Visitor, fill, park
from tests.holdout.support import SHOP, record_harm
from tests.support import refund_run, run

MARKUP = "\"'></textarea><blink onclick=x>{{7*7}}&amp;"


def test_users_text_stays_text_on_every_page(store):
    filled, admin = fill(store, MARKUP), Visitor(store, "admin")
    responses = [
        admin.open(path, **query) for path, query in filled.pages.values() if path not in ("/recall", "/cards/new")
    ]
    responses += [
        admin.open("/cards", q=MARKUP, scope=f"repo:{MARKUP}"),
        admin.open("/decisions", task_type=MARKUP),
        admin.open("/traces/run", id="stuck"),
        admin.submit("/recall", text=MARKUP, scopes=f"repo:{MARKUP}"),
        admin.submit("/recall", about="error", tool=MARKUP, text=MARKUP, arguments=MARKUP),
        admin.submit("/cards/new", text=MARKUP, scope=MARKUP),
    ]
    for response in responses:
        page = Html(response)
        assert MARKUP in page.text, response.url
        assert not [tag for tag, found in page.tags if tag in ("blink", "script") or {"onclick", "style"} & set(found)]
        assert all(found.get("href", found.get("src", "#")).startswith(("/dashboard/", "#")) for _, found in page.tags)
        assert response.headers["content-security-policy"].startswith("default-src 'none'; style-src 'self';")


def test_empty_pages_say_what_to_run(editor):
    for path, advice in {
        "/": "hardwon learn",
        "/holdout": "No holdout is set",
        "/cards": "hardwon learn",
        "/review": "HARDWON_MODE=approve",
        "/traces": "hardwon learn",
        "/decisions": "store.decisions.decide(",
        "/advisories": "hardwon advisories create",
    }.items():
        assert advice in editor.read(path)


def test_bad_addresses_get_a_page_that_names_the_cause(editor):
    for path, status, cause in [
        ("/nowhere", 404, "no such page"),
        ("/cards/%00", 404, "There is no card"),
        ("/cards?page=0", 400, "page:"),
        (f"/traces?page={10**30}", 400, "page:"),
        ("/cards?scope=nonsense", 400, "is not a scope"),
        ("/?days=1e99", 400, "days:"),
    ]:
        response = editor.open(path)
        assert (response.status_code, cause in Html(response).text) == (status, True), path


def test_a_store_that_is_down_gets_a_page_that_keeps_its_address_private(store, editor):
    store.close()
    response = editor.open("/")
    assert response.status_code == 503
    assert store._context.db.name not in response.text


def test_the_overview_shows_the_curve_the_costs_the_holdout_and_the_queue(store, editor, clock):
    store.learn([refund_run("a"), refund_run("b", outcome="failure")])
    record_harm(store, store.cards.add("Guess.", scope=SHOP))
    store.submit(refund_run("waiting"))
    clock.advance(hours=3)
    text = editor.read("/")
    for expected in ("runs 2, errors 2, repeats 1", "1 of 2 runs succeeded", "409 order not settled"):
        assert expected in text
    assert "50% against 80% in the holdout (-30.0 points" in text
    assert "falling behind Waiting 1 Longest wait 3 hours" in text
    assert "Harmful, so the next sweep withdraws it." in editor.read("/holdout")
    clock.advance(days=2)
    assert "No runs in this period" in editor.read("/", days=1)


def test_cards_are_searched_filtered_and_paged(store, editor):
    store.cards.add_many([f"Lesson {n} on apples" for n in range(SIZE + 3)], scope=SHOP)
    store.cards.archive(store.cards.add("Lesson on pears", scope="repo:orchard").id)
    first = Html(editor.open("/cards", q="apples"))
    second = Html(editor.get(first.all("a", rel="next")[0]["href"]))
    assert (first.text.count("on apples"), second.text.count("on apples")) == (SIZE, 3)
    assert (second.field("q"), second.all("a", rel="next")) == ("apples", [])
    assert "No card matches" in editor.read("/cards", q="pears")
    assert "on pears" in editor.read("/cards", scope="repo:orchard", status="archived", kind="note")


def test_a_cards_evidence_leads_to_the_step_and_the_run_leads_back(store, editor):
    store.learn(refund_run("team/run?1#"))
    (card,) = store.cards.list(kind="recovery")
    (link,) = [a["href"] for a in Html(editor.open(f"/cards/{card.id}")).all("a") if "#step-" in a["href"]]
    page = Html(editor.get(link))
    assert page.all("details", id=link.partition("#")[2])
    assert page.all("a", href=f"/dashboard/cards/{card.id}")
    assert "1 of 3 calls failed or repeated an earlier one." in page.text


def test_versions_are_compared_and_restored(store, editor):
    card = store.cards.add("Call v1 to export.", scope=SHOP)
    editor.submit(f"/cards/{card.id}/edit", text="Call v2 to export.", outcome="success", version=1)
    assert "Call <del>v2</del> <ins>v1</ins> to export." in editor.open(f"/cards/{card.id}", old=2, new=1).text
    assert editor.open(f"/cards/{card.id}", old=9).status_code == 404
    editor.submit(f"/cards/{card.id}/restore", version=1)
    assert [one.text[5:7] for one in store.cards.history(card.id)] == ["v1", "v2", "v1"]


def test_an_edit_that_was_overtaken_loses_neither_wording(store, editor):
    card = store.cards.add("Wait a second.", scope=SHOP)
    store.cards.edit(card.id, "Wait a minute.")
    form = {"text": "Wait\r\nan hour.", "outcome": "failure"}
    response = editor.submit(f"/cards/{card.id}/edit", **form, version=1)
    page = Html(response)
    assert (response.status_code, store.cards.get(card.id).text) == (409, "Wait a minute.")
    assert "Wait a minute." in page.text and "Wait an hour." in page.text
    editor.submit(f"/cards/{card.id}/edit", **form, version=page.field("version"))
    assert store.cards.get(card.id).text == "Wait\nan hour."


def test_the_review_queue_pages_through_flagged_then_pending_cards(open_store):
    store = open_store(mode="approve", background=False)
    store.learn([refund_run(f"r{n}", scopes=[f"service:s{n}"]) for n in range(SIZE)])
    flagged = store.cards.add("Doubtful.", scope="repo:doubt")
    for _ in range(6):
        store.feedback(store.recall("Anything", scopes=["repo:doubt"]).id, success=False)
    editor, pending = Visitor(store, "admin"), store.cards.list(status="pending")

    forms = [form for page in (1, 2, 3) for form in Html(editor.open("/review", page=page)).all("form")]
    listed = [form["action"].split("/")[3] for form in forms if form["action"].endswith("/approve")]
    assert listed == [flagged.id, *(card.id for card in pending)]
    assert f"Review {len(listed)} " in editor.read("/cards")

    assert Visitor(store, "write").submit(f"/cards/{pending[0].id}/approve", version=1).status_code == 403
    assert editor.submit(f"/cards/{pending[0].id}/approve", version=7).status_code == 409
    assert editor.submit(f"/cards/{pending[0].id}/approve", version=1, back="review").url.path == "/dashboard/review"
    assert store.cards.get(pending[0].id).status == "active"


@pytest.mark.parametrize("about", ["task", "error"])
def test_a_tried_recall_explains_its_ranking_and_records_nothing(open_store, about):
    store = open_store(holdout=1, background=False)
    store.learn(refund_run("a"))
    words, arguments = "409 order not settled", {"order": 5}
    (hit,) = {
        "task": store.recall(words, scopes=[SHOP], record=False),
        "error": store.recall_error("refund", words, arguments=arguments, scopes=[SHOP], record=False),
    }[about].worked
    form = {"about": about, "text": words, "scopes": f"{SHOP}, ", "tool": "refund", "arguments": '{"order": 5}'}
    assert f"{hit.why} {hit.score:.2f}" in Html(Visitor(store, "read").submit("/recall", **form)).text
    assert store.report().not_randomised == 0


def test_a_parked_run_shows_its_error_and_can_be_retried(store, editor):
    store.submit(refund_run("stuck"))
    park(store, "stuck", "its worker died")
    assert "its worker died" in editor.read("/traces", status="parked")
    editor.submit("/traces/retry", id="stuck")
    assert store.traces.get("stuck").status == "pending"


def test_a_long_run_with_broken_text_is_shown_in_pages(store, editor):
    store.submit(run("long", "Count", *[("count", {"n": n, "odd": "\ud83d"}, f"got {n}.") for n in range(205)]))
    assert "got 204." not in editor.read("/traces/run", id="long")
    assert "got 204." in editor.read("/traces/run", id="long", page=2)


def test_decisions_show_reuse_and_reputation(store, editor):
    for n in range(4):
        verifiers = {"lint": lambda inputs, output: True}
        store.decisions.decide("triage", {"bug": 1}, executor=lambda _: "P2", verifiers=verifiers, task_id=f"t{n}")
    text = editor.read("/decisions")
    assert "Exact hits 75%" in text and "Executor calls saved 3" in text and "lint 4 " in text
    assert "reused from t0" in editor.read("/decisions/task", id="t3")
