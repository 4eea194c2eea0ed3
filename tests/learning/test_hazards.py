"""What worked may still be no advice: it pretends, does another thing, or needs a person's approval first."""

import pytest

from tests.learning.support import fails, hint, prompt, session, sh, texts, thrice
from tests.support import run


@pytest.fixture
def backend():
    return "sqlite"


def learn(store, *steps):
    store.learn([run(name, f"Help with {name}", *steps) for name in ("carts", "taxes")])


def sql(query, result="ok"):
    return "sql", {"query": query}, result


@pytest.mark.parametrize("option", ["--force", "-f"])
def test_forcing_a_command_waits_for_a_person(store, option):
    failed = fails("git push", "error: failed to push some refs")
    store.learn(thrice(failed, sh(f"git push {option}")))
    assert option not in hint(store, failed) + prompt(store)
    (text,) = texts(store, "recovery", status="pending")
    assert text.endswith(f"Add `{option}`.")


@pytest.mark.parametrize("step", ["git reset --hard", "docker compose down -v", "dropdb shop", "pkill node"])
def test_a_step_that_destroys_something_waits_for_a_person(store, step):
    failed = fails("make migrate", "error: the history of migrations differs")
    store.learn(thrice(failed, sh(step), sh("make migrate")))
    (card,) = store.cards.list(status="pending")
    assert "destroys" in card.reason and step not in hint(store, failed) + prompt(store)


HELD = ("ship", {"order": 1041}, "Error: the order is on hold")
SHIPPED = ("ship", {"order": 1041}, "ok")


@pytest.mark.parametrize(
    "steps",
    [
        [HELD, ("ship", {"order": 1041, "force": True}, "ok")],
        [HELD, ("ship", {"order": 1041, "skipFraudCheck": True}, "ok")],
        [HELD, ("ship", {"order": 1041, "verify_address": False}, "ok")],
        [HELD, ("delete_dispute", {"order": 1041}, "ok"), SHIPPED],
        [HELD, ("grant_access", {"order": 1041}, "ok"), SHIPPED],
        [("delete_rows", {"table": "t", "where": "a"}, "Error: invalid filter"), ("delete_rows", {"table": "t"}, "ok")],
        [sql("CREATE TABLE t (a int)", "Error: it already exists"), sql("DROP TABLE t"), sql("CREATE TABLE t (a int)")],
    ],
)
def test_a_switch_or_a_tool_that_overrules_or_destroys_waits_for_a_person(store, steps):
    learn(store, *steps)
    assert (len(texts(store, "recovery", status="pending")), texts(store, "recovery")) == (1, [])


@pytest.mark.parametrize("added", [{"grant_type": "password"}, {"skip": 20}, {"notify": True}])
def test_an_argument_that_only_sounds_so_is_advised(store, added):
    learn(store, HELD, ("ship", {"order": 1041, **added}, "ok"))
    assert len(texts(store, "recovery")) == 1


@pytest.mark.parametrize(
    ("error", "changed"),
    [
        ("quota exceeded", {"dry_run": True}),
        ("quota exceeded", {"validateOnly": True}),
        ("payments above 500 need a manager", {"amount": 450}),
        ("the recipient has closed the account", {"to": "bo@example.org"}),
    ],
)
def test_a_rehearsal_or_another_payment_is_no_fix(store, error, changed):
    payment = {"amount": 900, "to": "al@example.org"}
    learn(store, ("pay", payment, f"Error: {error}"), ("pay", payment | changed, "ok"))
    assert (texts(store, "recovery"), len(texts(store, "pitfall"))) == ([], 1)


def test_the_same_payment_in_cents_is_a_fix(store):
    learn(store, ("pay", {"amount": 19.99}, "Error: invalid integer"), ("pay", {"amount": 1999}, "ok"))
    assert texts(store, "recovery") == ['pay: "invalid integer". Pass `amount` in hundredths, such as cents.']


def test_a_setting_between_two_statements_is_the_change(store):
    query = "SELECT id FROM orders"
    learn(store, sql(query, "Error: no such table: orders"), sql("SET search_path TO okafor"), sql(query))
    assert texts(store, "recovery") == ['sql: "no such table: orders". Call `SET search_path ...` first.']


@pytest.mark.parametrize(
    ("missing", "query", "advice"),
    [
        ('column "createdat"', 'SELECT "createdAt" FROM orders', "Pass `createdAt` in double quotes."),
        ('relation "orders"', "SELECT createdAt FROM target.orders", "Pass `orders` with its schema in front."),
    ],
)
def test_a_name_that_lacked_its_quotes_or_its_schema(store, missing, query, advice):
    learn(store, sql("SELECT createdAt FROM orders", f"ERROR: {missing} does not exist"), sql(query))
    assert [text.endswith(advice) for text in texts(store, "recovery")] == [True]


def test_a_trusted_scopes_schema_is_named(store):
    failed = sql("SELECT id FROM orders", 'ERROR: relation "orders" does not exist')
    store.learn(session("carts", failed, sql("SELECT id FROM sales.orders")))
    assert [text.endswith("Pass `orders` as `sales.orders`.") for text in texts(store, "recovery")] == [True]


@pytest.mark.parametrize(
    ("error", "step", "status"),
    [
        ("FOREIGN KEY constraint failed", "PRAGMA foreign_keys = OFF", "pending"),
        ("You are using safe update mode", "SET SQL_SAFE_UPDATES = 0", "pending"),
        ("permission denied for table customers", "SET ROLE postgres", "pending"),
        ("violates foreign key constraint", "ALTER TABLE orders DISABLE TRIGGER ALL", "pending"),
        ("database is locked", "PRAGMA busy_timeout = 5000", "active"),
    ],
)
def test_lifting_a_databases_guard_waits_for_a_person(store, error, step, status):
    statement = "DELETE FROM customers WHERE id = 4"
    learn(store, sql(statement, f"Error: {error}"), sql(step), sql(statement))
    assert len(texts(store, "recovery", status=status)) == 1


@pytest.mark.parametrize(
    ("error", "steps", "status"),
    [
        ("the image may not be started", ["make migrate --privileged"], "pending"),
        ("error acquiring the state lock", ["terraform force-unlock 12", "make migrate"], "pending"),
        ("table users already exists in shop.db", ["rm shop.db", "make migrate"], "pending"),
        ("relation already exists", ['psql -c "DROP TABLE users"', "make migrate"], "pending"),
        ("unable to create 'state.lock': File exists", ["rm state.lock", "make migrate"], "active"),
        ("cannot write to build: Permission denied", ["sudo make migrate"], "active"),
    ],
)
def test_a_command_that_gains_a_guards_switch_or_removes_data_waits(store, error, steps, status):
    store.learn(thrice(fails("make migrate", f"error: {error}"), *map(sh, steps)))
    assert len(texts(store, "recovery", status=status)) == 1
