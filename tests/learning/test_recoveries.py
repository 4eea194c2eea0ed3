"""What the learner makes of an error and the calls after it."""

import pytest

import hardwon
from hardwon.learning.distil import distil
from hardwon.lessons.wording import as_attempt
from tests.support import refund_run, run


def shell(command, code=0, output=""):
    return "bash", {"command": command}, {"exit_code": code, "stdout": output}


def sql(query, result):
    return "query", {"sql": query}, result


def errors_of(*steps, task="Do the job"):
    (trace,) = hardwon.read_traces(run("r", task, *steps))
    return [found.detail for found in distil(trace).lessons if found.key.family == "error" and not found.lent_by]


NO_PYTEST = shell("python -m pytest tests/test_dates.py", 1, "/usr/bin/python: No module named pytest")

FIXES = {
    "the program under a runner": (
        [shell("jest", 127, "jest: command not found"), shell("npx jest", 0, "3 passed")],
        "Using `npx jest`",
    ),
    "a command on the same target that clears the way": (
        [
            shell("publish website", 1, "error: locked"),
            shell("unlock website", 0, "ok"),
            shell("publish website", 0, "ok"),
        ],
        "Calling `unlock website` first",
    ),
    "arguments that take the place of the one in the error": (
        [("sky", {"place": "x"}, "Error: unknown place"), ("sky", {"lat": 1, "lon": 2}, "clear")],
        "Adding `lat` and `lon`, and leaving out `place`",
    ),
    "another installer": (
        [shell("npm install", 127, "npm: command not found"), shell("pnpm install", 0, "done")],
        "Using `pnpm install`",
    ),
    "the same command, spelled otherwise": (
        [shell("docker-compose up", 127, "docker-compose: command not found"), shell("docker compose up", 0, "up")],
        "Using `docker compose up`",
    ),
    "another tool on the same document": (
        [("pdftotext", {"file": "a.pdf"}, "Error: no text layer"), ("ocr", {"file": "a.pdf"}, "Dear all")],
        "Using `ocr(file)`",
    ),
    "the tool that the error refers to": (
        [("dump", {"n": 1}, "Error: retired, use snapshot_all instead"), ("snapshot_all", {}, "ok")],
        "Using `snapshot_all()`",
    ),
    "a new token": (
        [("list_bins", {}, "Error: 401 expired"), ("get_token", {}, "t"), ("list_bins", {}, "ok")],
        "Calling `get_token()` first",
    ),
    "the package that was installed": (
        [("plot", {}, "Error: no backend"), ("pip_install", {"package": "pyqt"}, "ok"), ("plot", {}, "ok")],
        'Calling `pip_install(package="pyqt")` first',
    ),
    "one header": (
        [("get", {"url": "/a"}, "HTTP 406"), ("get", {"url": "/a", "headers": {"Accept": "text/csv"}}, "ok")],
        'Adding `headers.Accept="text/csv"`',
    ),
    "a delimiter": (
        [("load", {}, "Error: one column only"), ("load", {"delimiter": ";"}, "ok")],
        'Adding `delimiter=";"`',
    ),
    "another dialect's keyword": (
        [sql("SELECT TOP 5 * FROM t", 'Error: near "5": syntax error'), sql("SELECT * FROM t LIMIT 5", "[]")],
        "Using `LIMIT` in place of `TOP`",
    ),
    "a step in between": (
        [
            ("refund", {"order": 1}, "Error: not settled"),
            ("settle", {"order": 1}, "ok"),
            ("refund", {"order": 1}, "ok"),
        ],
        "Calling `settle(order)` first",
    ),
    "a plain retry, though the agent looked around": (
        [("pay", {"id": "p1"}, "Error: 503 busy"), ("get_status", {}, "up"), ("pay", {"id": "p1"}, "ok")],
        "Retrying unchanged",
    ),
    "another setting": (
        [("export", {"format": "xml"}, "Error: unsupported format"), ("export", {"format": "csv"}, "ok")],
        'Using `format="csv"`',
    ),
    "a smaller page": (
        [("list_rows", {"limit": 5000}, "Error: limit too high"), ("list_rows", {"limit": 100}, "[]")],
        "Using `limit=100`",
    ),
    "a missing argument": (
        [("ship", {"sku": "A7"}, "Error: order_id is required"), ("ship", {"sku": "A7", "order_id": "O55"}, "ok")],
        "Adding `order_id`",
    ),
    "the same id, written otherwise": (
        [("get_order", {"order_id": "W4711"}, "Error: order not found"), ("get_order", {"order_id": "#W4711"}, "{}")],
        "Passing `order_id` with the prefix `#`",
    ),
    "another date format": (
        [("book", {"day": "03/04/2026"}, "Error: invalid date"), ("book", {"day": "2026-03-04"}, "ok")],
        "Passing `day` as YYYY-MM-DD",
    ),
    "another type": (
        [("tag", {"labels": "bug"}, "Error: expected an array"), ("tag", {"labels": ["bug"]}, "ok")],
        "Passing `labels` as a list",
    ),
    "another tool": (
        [("find_user_by_email", {"email": "a@b.example"}, "Error: no match"), ("find_user_by_zip", {"zip": "1"}, "u1")],
        "Using `find_user_by_zip(zip)`",
    ),
    "a command that is not the next one": (
        [NO_PYTEST, shell("ls bin", 0, "test\nlint"), shell("bin/test tests/test_dates.py", 0, "3 passed")],
        "Using `bin/test ...`",
    ),
    "a runner that reports failing tests": (
        [NO_PYTEST, shell("python tools/runtests.py dates --parallel 1", 1, "FAILED (failures=2)")],
        "Using `python tools/runtests.py ... --parallel ...`",
    ),
    "not a command that quietly does nothing": (
        [NO_PYTEST, shell("python tests/test_dates.py"), shell("make test", 0, "3 passed")],
        "Using `make test`",
    ),
    "an installation": (
        [NO_PYTEST, shell("pip install pytest"), shell("python -m pytest tests/test_dates.py", 0, "3 passed")],
        "Calling `pip install pytest` first",
    ),
    "a flag": (
        [
            shell("git push", 128, "fatal: no upstream branch"),
            shell("git push --set-upstream origin fix-42", 0, "done"),
        ],
        "Using `git push --set-upstream origin ...`",
    ),
    "another target of the same program": (
        [shell("make test", 2, "make: *** No rule to make target 'test'."), shell("make check", 0, "ok")],
        "Using `make check`",
    ),
    "the operand that the error names": (
        [shell("git checkout master", 1, "error: pathspec 'master' did not match"), shell("git checkout main")],
        "Using `main`",
    ),
    "a variable": (
        [
            shell("tools/check", 1, "UnicodeEncodeError: 'ascii' codec can't encode character"),
            shell("PYTHONIOENCODING=utf-8 tools/check", 0, "ok"),
        ],
        "Using `PYTHONIOENCODING=utf-8 tools/check`",
    ),
    "a call of the same tool that clears the way": (
        [
            ("click", {"selector": "#login"}, "Error: element is covered"),
            ("click", {"selector": "#accept-cookies"}, "ok"),
            ("click", {"selector": "#login"}, "ok"),
        ],
        'Calling `click(selector="#accept-cookies")` first',
    ),
    "a look that the error asks for": (
        [("Edit", {"path": "a"}, "Error: read it first"), ("Read", {"path": "a"}, "x"), ("Edit", {"path": "a"}, "ok")],
        "Calling `Read(path)` first",
    ),
    "another table, through a client in the shell": (
        [
            shell('sqlite3 shop.db "SELECT 1 FROM item"', 1, "Error: no such table: item"),
            shell('sqlite3 shop.db "SELECT 1 FROM items"', 0, "1"),
        ],
        "Using `items`",
    ),
    "another route": (
        [("http", {"url": "/v1/export"}, "HTTP 410 Gone"), ("http", {"url": "/v2/export"}, "a,b")],
        "Using `/v2/export`",
    ),
    "another table": (
        [sql("SELECT 1 FROM invoice", "Error: no such table: invoice"), sql("SELECT 1 FROM invoices", "[]")],
        "Using `invoices`",
    ),
    "another column": (
        [
            sql("SELECT o.total FROM orders o", "Error: no such column: o.total"),
            sql("SELECT total_cents FROM orders", "[]"),
        ],
        "Using `total_cents` of `orders`",
    ),
    "another dialect": (
        [sql("SELECT TOP 5 * FROM t", "Error: syntax error near TOP"), sql("SELECT * FROM t LIMIT 5", "[]")],
        "Using `LIMIT` in place of `TOP`",
    ),
}


@pytest.mark.parametrize(("steps", "expected"), FIXES.values(), ids=FIXES)
def test_the_fix_is(steps, expected):
    assert [as_attempt(detail.fix) for detail in errors_of(*steps)] == [expected]


def test_moving_on_to_another_order_is_no_fix():
    (detail,) = errors_of(("refund", {"order": 17}, "Error: not settled"), ("refund", {"order": 52}, "refunded"))
    assert detail.fix is None


@pytest.mark.parametrize(
    "step",
    [
        shell("pytest tests", 1, "E   assert 1 == 2\n1 failed, 3 passed"),
        shell("python app.py", 1, 'Traceback (most recent call last):\n  File "app.py"\nTypeError: bad operand'),
        ("python", {"code": "print(x)"}, "Traceback (most recent call last):\nNameError: name 'x' is not defined"),
        shell("cat notes.txt", 1, "cat: notes.txt: No such file or directory"),
    ],
)
def test_the_work_itself_going_wrong_is_no_lesson(step):
    assert errors_of(step) == []


def test_a_recovery_cites_the_run_and_its_steps(store):
    report = store.learn(refund_run("monday"))
    (card,) = store.cards.list()
    assert (report.traces, report.created) == (1, 1)
    assert (card.kind, card.version, card.confidence, card.support) == ("recovery", 1, 0.5, 1)
    assert card.text == 'refund: "409 order not settled". Call `settle(order)` first.'
    assert [(cited.run, cited.steps) for cited in store.cards.evidence(card.id)] == [("monday", (0, 2))]


def test_a_pitfall_becomes_a_recovery_once_a_fix_is_seen(store):
    refused = ("refund", {"order": 1}, "Error: 409 order not settled")
    store.learn(run("a", "Refund it", refused, refused, outcome="failure"))
    (pitfall,) = store.cards.list()
    assert (pitfall.kind, pitfall.outcome) == ("pitfall", "failure")
    assert "Retrying unchanged did not help" in pitfall.text
    assert store.learn(refund_run("b")).updated == 1
    recovery = store.cards.get(pitfall.id)
    assert (recovery.kind, recovery.version, recovery.support, recovery.tally) == ("recovery", 2, 2, "1 of 2 runs")


def test_competing_fixes_are_ranked_by_how_often_they_worked(store):
    for n, runner in enumerate(["make test", "bin/test", "bin/test", "make test", "bin/test", "tox -e test"]):
        store.learn(run(f"r{n}", f"Fix bug {n}", NO_PYTEST, shell(f"{runner} tests/test_dates.py", 0, "ok")))
    (card,) = store.cards.list()
    assert card.text.endswith("Use `bin/test ...`. Or use `make test ...`.")
    assert card.tally == "3 of 6 runs"


def test_two_unrelated_lessons_about_one_tool_both_stay_active(store):
    store.learn(refund_run("a"))
    store.learn(run("b", "Refund", ("refund", {"order": 2}, "Error: refund window closed"), outcome="failure"))
    assert sorted((card.kind, card.status) for card in store.cards.list()) == [
        ("pitfall", "active"),
        ("recovery", "active"),
    ]


def test_a_lesson_that_two_scopes_show_becomes_general(store):
    store.learn([refund_run("a", scopes=["site:a.example"]), refund_run("b", scopes=["site:a.example"])])
    store.learn([refund_run(id, scopes=["site:a.example", "repo:x"]) for id in "cd"])
    assert store.cards.list(scope="general") == []
    store.learn(refund_run("e", scopes=["site:b.example"]))
    (general,) = store.cards.list(scope="general")
    assert "settle" in general.text


def test_scopes_that_disagree_on_the_fix_make_no_general_card(store):
    store.learn(run("a", "Fix", NO_PYTEST, shell("bin/test tests/test_dates.py", 0, "ok"), scopes=["repo:a"]))
    store.learn(run("b", "Fix", NO_PYTEST, shell("make test", 0, "ok"), scopes=["repo:b"]))
    assert store.cards.list(scope="general") == []


@pytest.mark.parametrize(
    ("task", "step", "scope"),
    [
        (
            "Log in",
            ("open", {"url": "https://www.portal.example.com/login"}, "Error: captcha"),
            "site:portal.example.com",
        ),
        ("Pay at https://pay.example.com/x", ("click", {"on": "#pay"}, "Error: hidden"), "site:pay.example.com"),
        ("File it", ("mcp__tracker__create_issue", {}, "Error: project is required"), "service:tracker"),
        ("See https://forge.example/issues/1", shell("tox", 127, "bash: tox: command not found"), "general"),
    ],
)
def test_a_run_without_scopes_finds_its_own(store, task, step, scope):
    store.learn(run("r", task, step, scopes=[]))
    assert [card.scope for card in store.cards.list()] == [scope]
