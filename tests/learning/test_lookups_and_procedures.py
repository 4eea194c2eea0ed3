from tests.support import run


def sql_run(id, tables, used, **fields):
    listing = ("query", {"sql": "SHOW TABLES"}, str([(table,) for table in tables]))
    return run(id, f"Question {id}", listing, ("query", {"sql": f"SELECT COUNT(*) FROM {used}"}, "[(3,)]"), **fields)


def export_run(id, *routes, day=1, **fields):
    """Signs in, then tries each route; all but the last are gone."""
    calls = [("http", {"url": route}, "HTTP 410 Gone") for route in routes[:-1]] + [
        ("http", {"url": routes[-1]}, "a,b")
    ]
    started_at = f"2026-01-{day:02}T00:00:00Z"
    return run(id, f"Export the orders of shop {id}", ("sign_in", {}, "ok"), *calls, started_at=started_at, **fields)


def test_a_lookup_needs_two_tasks_and_keeps_only_what_was_used(store):
    store.learn(sql_run("a", ["audit_log", "orders", "refunds"], "orders"))
    assert store.cards.list() == []
    store.learn(sql_run("b", ["audit_log", "orders", "refunds"], "refunds"))
    (card,) = store.cards.list()
    assert (card.kind, card.text) == ("lookup", "query: `SHOW TABLES` includes orders, refunds.")


def test_a_changed_answer_updates_the_lookup(store):
    store.learn([sql_run("a", ["orders", "refunds"], "orders"), sql_run("b", ["orders", "refunds"], "refunds")])
    store.learn(sql_run("c", ["purchases", "refunds"], "purchases"))
    (card,) = store.cards.list()
    assert (card.version, card.text) == (2, "query: `SHOW TABLES` gives purchases, refunds.")


def test_an_answer_that_differs_every_time_is_no_lookup(store):
    store.learn([sql_run(name, [name, f"{name}_old"], name) for name in ("north", "south", "east", "west")])
    assert store.cards.list() == []


def test_statements_that_work_add_their_columns_and_an_error_rules_one_out(store):
    def query(text, result="[]"):
        return "query", {"sql": text}, result

    described = query("DESCRIBE orders", "[('id', 'int'), ('total', 'int'), ('placed', 'date'), ('note', 'text')]")
    store.learn(run("a", "One", described, query("SELECT total FROM orders")))
    store.learn(run("b", "Two", query("SELECT o.placed FROM orders o JOIN shops s ON s.x = 1")))
    assert [card.text for card in store.cards.list()] == ["query: `DESCRIBE orders` includes total, placed."]
    store.learn(
        run(
            "c",
            "Three",
            query("SELECT total FROM orders", "Error: no such column: total"),
            query("SELECT id FROM orders"),
        )
    )
    assert store.cards.list(kind="lookup")[0].text == "query: `DESCRIBE orders` includes id, placed."


def test_a_tool_of_its_own_can_be_a_lookup(store):
    for id in "ab":
        queues = ("list_queues", {}, ["billing", "legal", "hardware"])
        store.learn(run(id, f"Ticket {id}", queues, ("open_ticket", {"queue": "billing"}, "ok"), outcome="failure"))
    assert [card.text for card in store.cards.list()] == ["`list_queues()` includes billing."]


def test_a_name_that_the_user_gave_is_no_part_of_a_lookup(store):
    for id in "ab":
        projects = ("list_projects", {}, ["apollo", "zeus"])
        store.learn(
            run(id, f"Task {id} of apollo", projects, ("add_task", {"project": "apollo"}, "ok"), outcome="failure")
        )
    assert store.cards.list() == []


def test_a_procedure_keeps_the_steps_that_most_runs_share(store):
    find, cancel = ("get_booking", {"booking_id": "B1"}, "{}"), ("cancel", {"booking_id": "B1", "reason": "ill"}, "ok")
    store.learn([run("a", "Cancel", find, cancel), run("b", "Cancel", ("get_weather", {}, "rain"), find, cancel)])
    (card,) = store.cards.list()
    assert card.text == "These steps worked first time: `get_booking(booking_id)`, then `cancel(booking_id, reason)`."


def test_a_failed_run_yields_no_procedure_even_when_its_outcome_comes_late(store):
    store.learn([export_run(id, "/v1/export", outcome="failure") for id in "ab"])
    assert store.cards.list() == []
    store.learn([export_run(id, "/v1/export", outcome=None) for id in "cd"])
    assert [card.kind for card in store.cards.list()] == ["procedure"]
    store.learn([export_run(id, "/v1/export", outcome="failure") for id in "cd"])
    assert store.cards.list() == []


def test_a_route_that_is_gone_is_advised_no_more(store):
    store.learn([export_run(f"old{day}", "/v1/export", day=day) for day in range(1, 21)])
    (procedure,) = store.cards.list()
    store.learn(export_run("new", "/v1/export", "/v2/export", day=25))
    assert store.cards.get(procedure.id).text == "These steps worked first time: `sign_in()`, then `/v2/export`."
    assert "/v1/export" in store.cards.history(procedure.id)[0].text
    assert (
        store.cards.list(kind="recovery")[0].text == 'http: `/v1/export` fails with "HTTP 410 Gone". Use `/v2/export`.'
    )


def test_a_route_returns_when_the_run_that_retired_it_is_replaced(store):
    store.learn([export_run("old", "/v1/export"), export_run("new", "/v1/export", "/v2/export", day=9)])
    store.submit(run("new", "Something else"), replace=True)
    store.flush()
    assert [card.text for card in store.cards.list()] == [
        "These steps worked first time: `sign_in()`, then `/v1/export`."
    ]


def test_a_fix_that_is_gone_gives_way_to_its_successor(store):
    def tried(id, day, *calls):
        steps = [("http", {"url": url}, result) for url, result in calls]
        return run(id, "Export", *steps, started_at=f"2026-01-{day:02}T00:00:00Z")

    wrong = ("/export", "HTTP 400 name a version")
    store.learn([tried(f"old{day}", day, wrong, ("/v1/export", "a,b")) for day in range(1, 9)])
    (card,) = store.cards.list()
    store.learn(tried("new", 20, ("/v1/export", "HTTP 410 Gone"), ("/v2/export", "a,b")))
    assert store.cards.get(card.id).text.endswith('name a version". Use `/v2/export`.')


def test_the_order_of_import_does_not_decide_which_advice_is_current(store):
    runs = [export_run("old", "/v1/export", day=1), export_run("new", "/v1/export", "/v2/export", day=9)]
    forwards, backwards = store.for_tenant("a"), store.for_tenant("b")
    forwards.learn(runs)
    backwards.learn(runs[::-1])
    assert {card.text for card in forwards.cards.list()} == {card.text for card in backwards.cards.list()}


def test_runs_that_teach_nothing_make_no_card_and_the_report_says_why(store):
    report = store.learn([run(f"r{n}", "Ping", ("ping", {}, "ok")) for n in range(50)])
    assert (report.traces, report.created, store.cards.list(), report.unreadable) == (50, 0, [], [])
    assert len(report.skipped) == 50
    assert all("no tool failed" in skipped.reason for skipped in report.skipped)
