import gzip
import re

import pytest

import hardwon
from hardwon.server.app import create_app
from hardwon.server.dashboard.paging import SIZE
from tests.check.support import REPO, instructed
from tests.dashboard.support import LISTS, Html, Visitor, fill, park
from tests.holdout.support import SHOP, record_harm
from tests.release.specimen import STORES
from tests.support import refund_run, run

MARKUP = "\"'></textarea><blink onclick=x>{{7*7}}&amp;"
WITHOUT_IT = ("/recall", "/cards/new", "/checks", "/cards/guesses")


def test_users_text_stays_text_on_every_page(store):
    filled, admin = fill(store, MARKUP), Visitor(store, "admin")
    responses = [admin.open(path, **query) for path, query in filled.pages.values() if path not in WITHOUT_IT]
    responses += [
        admin.open("/cards", q=MARKUP, scope=f"repo:{MARKUP}"),
        admin.open("/traces", words=MARKUP, error=MARKUP, scope=MARKUP, taught=MARKUP),
        admin.open("/decisions", task_type=MARKUP),
        admin.open("/traces/run", id="stuck"),
        admin.submit("/recall", text=MARKUP, scopes=f"repo:{MARKUP}"),
        admin.submit("/recall", about="error", tool=MARKUP, text=MARKUP, arguments=MARKUP),
        admin.submit("/cards/new", text=MARKUP, scope=MARKUP),
    ]
    for response in responses:
        page = Html(response)
        assert MARKUP in page.text, response.url
        assert not [tag for tag, found in page.tags if tag == "blink" or {"onclick", "style"} & set(found)]
        assert all(found["src"].startswith("/dashboard/static/review.js") for found in page.all("script"))
        assert all(found.get("href", found.get("src", "#")).startswith(("/dashboard/", "#")) for _, found in page.tags)
        assert response.headers["content-security-policy"].startswith("default-src 'none'; style-src 'self';")


@pytest.mark.parametrize("backend", ["sqlite"])
class TestEmptyPages:
    def test_their_commands_name_this_store_and_tenant(self, open_store, location):
        editor = Visitor(open_store(tenant="night shift", background=False), "write")
        start = f"hardwon --db {location} --tenant 'night shift'"
        for path, advice in {
            "/": f"{start} learn runs.jsonl",
            "/holdout": f'hardwon.Store("{location}", tenant="night shift", holdout=0.1)',
            "/cards": f"{start} learn runs.jsonl",
            "/review": f"{start} mode approve",
            "/traces": f"{start} learn runs.jsonl",
            "/checks": "task.check(",
            "/decisions": "store.decisions.decide(",
            "/advisories": f"{start} advisories create",
        }.items():
            assert advice in editor.read(path)

    def test_another_tenant_is_not_told_where_the_store_is(self, store, location):
        text = Visitor(store, "admin", tenant="acme").read("/")
        assert "hardwon --db STORE --tenant acme learn" in text and location not in text

    def test_a_holdout_that_is_filtered_to_nothing_is_not_said_to_be_unset(self, store, editor):
        assert "No holdout is set" in editor.read("/holdout")
        record_harm(store, store.cards.add("Guess.", scope=SHOP))
        for path in ("/", "/holdout"):
            text = editor.read(path, scope="repo:other")
            assert "No task of this scope" in text and "No holdout is set" not in text


@pytest.mark.parametrize("path", ["/", "/holdout", "/cards", "/cards/guesses", "/review", "/traces"])
@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_mistyped_scope_comes_back_in_its_form_with_the_one_that_was_meant(store, editor, path):
    store.cards.add("Be brief.", scope=SHOP)
    response = editor.open(path, scope="shop")
    assert (response.status_code, Html(response).field("scope")) == (400, "shop")
    assert "Did you mean service:shop?" in Html(response).text


@pytest.mark.slow
def test_no_link_on_any_page_is_dead(store):
    fill(store, "a b&c")
    admin, waiting, seen = Visitor(store, "admin"), ["/dashboard/"], set()
    for address in waiting:
        response = admin.get(address)
        assert response.status_code == 200, address
        for link in (found["href"].partition("#")[0] for found in Html(response).all("a")):
            sort = re.sub(r"=[^&]*", "", link)
            if link and sort not in seen and sort.count("&") < 2:
                seen.add(sort)
                waiting.append(link)
    assert len(waiting) > 40


@pytest.mark.slow
def test_every_card_and_run_that_the_first_release_stored_has_its_page(tmp_path, clock):
    location = tmp_path / "released.db"
    location.write_bytes(gzip.decompress((STORES / "0008.db.gz").read_bytes()))
    with hardwon.Store(location, clock=clock, background=False) as store:
        admin, cards, runs = Visitor(store, "admin"), store.cards.list(include_archived=True), store.traces.list()
        assert cards and runs and f"hardwon --db {location} relearn" in admin.read("/")
        assert all(admin.read(path) for path in LISTS)
        assert all(card.id in admin.read(f"/cards/{card.id}") for card in cards)
        assert all(one.id in admin.read("/traces/run", id=one.id) for one in runs)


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
    page = Html(editor.get("/dashboard/cards/none", headers={"Referer": "http://testserver/dashboard/review?page=3"}))
    assert page.links("Go back") + page.links("See all cards") == ["/dashboard/review?page=3", "/dashboard/cards"]


def test_a_store_that_is_down_gets_a_page_that_keeps_its_address_private(store):
    editor = Visitor(store, "write", app=create_app)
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
    for expected in ("Run 2: runs 1, errors 1, repeats 1", "0 of 1 runs succeeded", "409 order not settled"):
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
    link, _ = [a["href"] for a in Html(editor.open(f"/cards/{card.id}")).all("a") if "#step-" in a["href"]]
    page = Html(editor.get(link))
    assert "open" in page.all("details", id=link.partition("#")[2])[0]
    assert page.all("a", href=f"/dashboard/cards/{card.id}")
    assert "1 of 3 calls failed or repeated an earlier one." in page.text


def test_versions_are_compared_and_restored(store, editor):
    card = store.cards.add("Call v1 to export.", scope=SHOP)
    editor.submit(f"/cards/{card.id}/edit", text="Call v2 to export.", outcome="success", version=1)
    assert "Call <del>v2</del> <ins>v1</ins> to export." in editor.open(f"/cards/{card.id}", old=2, new=1).text
    assert editor.open(f"/cards/{card.id}", old=9).status_code == 404
    editor.submit(f"/cards/{card.id}/revert", version=1)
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


def test_a_tried_recall_says_what_agents_get_in_each_mode(open_store):
    open_store(background=False).learn(refund_run("a"))

    def tried(mode):
        visitor = Visitor(open_store(mode=mode, background=False), "read")
        return Html(visitor.submit("/recall", text="Refund order 5", scopes=SHOP)).text

    assert "What agents get From earlier runs" in tried("serve")
    assert "Agents get nothing: the store is in shadow mode" in tried("shadow")
    held = tried("approve")
    assert "Left out until a person approves it" in held and "409 order not settled" in held
    assert "Agents get an empty prompt" in held


@pytest.mark.parametrize("backend", ["sqlite"])
@pytest.mark.parametrize(
    ("wrong", "advice"),
    [({"scopes": "shop"}, "Did you mean"), ({"budget": "many"}, "whole number"), ({"arguments": "{"}, "not JSON")],
)
def test_a_refused_recall_keeps_what_was_typed(store, editor, wrong, advice):
    store.cards.add("Be brief.", scope=SHOP)
    response = editor.submit("/recall", about="error", tool="refund", text="It broke at noon", **wrong)
    page = Html(response)
    assert response.status_code == 400 and advice in page.text and "It broke at noon" in page.text
    assert {name: page.field(name) for name in wrong} == wrong


def test_the_checks_record_shows_the_card_and_leads_to_the_run(store, editor):
    instructed(store, "Never run `go test`.")
    with store.task("Mend the build", scopes=REPO, id="mended") as task:
        assert task.check("bash", {"command": "go test ./..."})
        task.step("bash", {"command": "make check"}, result="ok")
        task.succeed()
    store.flush()
    page = Html(editor.open("/checks"))
    assert "Was told 1 1 0 0" in page.text and "Never run go test" in page.text
    assert "An objection to a call told Never run go test" in editor.follow(page, "succeeded").text
    assert ["Never run" in editor.get(link).text for link in page.links("1") + page.links("0")] == [True] * 2 + [
        False
    ] * 6
    tried = editor.submit("/recall", about="call", tool="bash", arguments='{"command": "go test"}', scopes=REPO[0])
    assert "objects to this call" in tried.text and "Was told 1 " in editor.read("/checks")
