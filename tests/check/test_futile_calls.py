from hardwon import Step
from tests.check.support import bash, objection, session, without_pytest
from tests.support import refund_run, run

SHOP = ["service:shop"]


def test_a_form_that_has_never_worked_is_objected_to_once_two_tasks_have_shown_it(store):
    store.learn(without_pytest(0))
    assert objection(store, "python -m pytest -x") == ""
    store.learn(without_pytest(1))
    assert "bin/test" in objection(store, "cd src && python -m pytest -x")
    assert objection(store, "bin/test") == objection(store, "python -m venv x") == ""


def test_one_success_of_the_form_ends_the_objection(store):
    store.learn([without_pytest(0), without_pytest(1), session("ok", "Tidy up", bash("python -m pytest", "3 passed"))])
    assert objection(store, "python -m pytest") == ""


def test_a_run_that_has_installed_what_was_missing_is_let_through(store):
    store.learn([without_pytest(0), without_pytest(1)])
    assert objection(store, "python -m pytest", earlier=[bash("pip install pytest")]) == ""
    assert objection(store, "pip install pytest && python -m pytest") == ""
    assert objection(store, "python -m pytest", earlier=[bash("pip install pytest", "no network", 1)])
    assert objection(store, "python -m pytest", earlier=[bash("pip install requests")])


def test_a_call_is_let_through_once_the_step_that_it_needs_has_been_made(store):
    store.learn([refund_run("a", 17), refund_run("b", 18)])
    assert "settle" in store.check("refund", {"order": 3}, scopes=SHOP).prompt
    settled, refused = (Step("settle", {"order": 3}, result) for result in ("ok", "Error: 500"))
    assert store.check("refund", {"order": 3}, scopes=SHOP, earlier=[settled]).prompt == ""
    assert store.check("refund", {"order": 3}, scopes=SHOP, earlier=[refused]).prompt


def test_a_call_that_has_the_fix_in_its_arguments_is_let_through(store):
    for n in range(2):
        failed = ("export", {"report": n}, "Error: format is required")
        store.learn(run(f"r{n}", f"Export report {n}", failed, ("export", {"report": n, "format": "csv"}, "done")))
    assert "format" in store.check("export", {"report": 5}, scopes=SHOP).prompt
    assert store.check("export", {"report": 5, "format": "csv"}, scopes=SHOP).prompt == ""


def test_a_command_that_has_the_fix_in_front_of_it_is_let_through(store):
    for n in range(2):
        failed = bash("make docs", "Error: LANG_CODE is not set", 2)
        store.learn(session(f"r{n}", f"Write page {n}", failed, bash("LANG_CODE=en make docs", "built")))
    assert objection(store, "make docs")
    assert objection(store, "LANG_CODE=de make docs") == ""


def test_an_error_that_passes_by_itself_stops_nothing(store):
    for n in range(4):
        steps = [("quote", {"item": n}, result) for result in ("Error: 503 try again later", "12")]
        store.learn(run(f"r{n}", f"Price item {n}", *steps))
    assert store.check("quote", {"item": 9}, scopes=SHOP).prompt == ""
