import pytest

from tests.support import refund_run, run

DB = ["db:shop"]


def query(text, result):
    return "query", {"sql": text}, result


@pytest.fixture
def schooled(store):
    for n, (wrong, right) in enumerate([("invoice", "invoices"), ("client", "customers"), ("invoice", "invoices")]):
        steps = [
            query(f"SELECT * FROM {wrong}", f"Error: no such table: {wrong}"),
            query("SHOW TABLES", "[('customers',), ('invoices',)]"),
            query(f"SELECT * FROM {right}", "[]"),
        ]
        store.learn(run(f"r{n}", f"Question {n}", *steps, scopes=DB))
    return store


def answers(store, table, **options):
    found = store.recall_error("query", f"Error: no such table: {table}", scopes=DB, **options)
    return [hit.card.text for hit in found.worked]


@pytest.mark.parametrize("arguments", [None, {"sql": "SELECT 1 FROM invoice"}])
def test_the_errors_own_card_comes_first(schooled, arguments):
    assert answers(schooled, "invoice", arguments=arguments) == [
        'query: "no such table: invoice". Use `invoices`.',
        "query: `SHOW TABLES` gives customers, invoices.",
    ]


def test_a_table_never_tried_before_gets_the_lookup_that_lists_the_tables(schooled):
    found = answers(schooled, "widgets", arguments={"sql": "SELECT 1 FROM widgets"})
    assert found == ["query: `SHOW TABLES` gives customers, invoices."]


def test_a_known_error_costs_no_embedding(schooled, monkeypatch):
    monkeypatch.setattr(schooled._context.search, "embed", None)
    assert answers(schooled, "invoice")


def test_a_reworded_error_is_found_by_similarity(store):
    store.learn(refund_run("a"))
    assert "settle(" in store.recall_error("refund_v2", "The order is not settled yet", scopes=["service:shop"]).prompt


def test_a_note_that_a_person_wrote_answers_an_error(store):
    store.cards.add("When the upload is rejected as too large, send it in chunks.", scope="general")
    assert "chunks" in store.recall_error("upload", "413 payload too large").prompt


@pytest.mark.parametrize("tool", ["water_plants", "refund"])
def test_an_unrelated_error_gets_nothing(store, tool):
    store.learn(refund_run("a"))
    assert store.recall_error(tool, "The sprinkler valve is frozen shut", scopes=["service:shop"]).prompt == ""


def test_another_scopes_fix_is_not_offered(store):
    store.learn(refund_run("a"))
    assert store.recall_error("refund", "409 order not settled", scopes=["service:bank"]).prompt == ""


def test_one_missing_module_is_not_answered_with_the_fix_for_another(store):
    failed = ("bash", {"command": "python -m pytest t.py"}, {"exit_code": 1, "stdout": "No module named pytest"})
    store.learn(run("a", "Fix", failed, ("bash", {"command": "bin/test t.py"}, {"exit_code": 0, "stdout": "ok"})))
    assert "bin/test" in store.recall_error("bash", "No module named pytest", scopes=["service:shop"]).prompt
    assert store.recall_error("bash", "No module named numpy", scopes=["service:shop"]).prompt == ""


def test_a_held_out_task_gets_no_hint(open_store):
    open_store().learn(refund_run("a"))
    held_out = open_store(holdout=1).recall("Refund", scopes=["service:shop"])
    hint = open_store(holdout=0.01).recall_error(
        "refund", "409 order not settled", scopes=["service:shop"], recall_id=held_out.id
    )
    assert (held_out.withheld, hint.withheld, hint.prompt) == (True, True, "")
