"""The burden of proof: what is advised, what stays a guess, and what is no lesson at all."""

import pytest

import hardwon
from hardwon.lessons.tallies import ONE_TASK
from tests.learning.support import REJECTED, REPO, about_errors, edit, fails, hint, prompt, session, sh, texts, thrice
from tests.support import run


@pytest.fixture
def backend():
    return "sqlite"


def api(*steps, name="r", **fields):
    return run(name, f"Help with {name}", *steps, **fields)


def test_a_chain_that_passes_after_an_edit_teaches_nothing(store):
    failed = fails("task fmt && task lint", "[lint] ERROR task failed")
    store.learn(thrice(failed, edit(), sh("task lint")))
    assert about_errors(store) == []
    assert hint(store, failed) == ""


def test_dropping_the_command_that_failed_is_no_fix(store):
    store.learn(thrice(fails("npm run codegen && npm run build", "codegen: the schema is locked"), sh("npm run build")))
    assert texts(store, "recovery") == []


def test_each_error_has_its_own_fix(store):
    store.learn(
        api(
            ("refund", {"order": 1, "reason": "other"}, "Error: 403 identity not verified"),
            ("verify_identity", {"user": 2}, "ok"),
            ("refund", {"order": 1, "reason": "other"}, "Error: 422 unsupported reason"),
            ("refund", {"order": 1, "reason": "damaged"}, "refunded"),
        )
    )
    assert about_errors(store) == [
        'refund: "403 identity not verified". Call `verify_identity(user)` first.',
        'refund: "422 unsupported reason". Use `reason="damaged"`.',
    ]


SHELL_FIXES = {
    "quoting": (
        fails(
            "curl https://api.example.com/v1/items?page=2",
            "zsh: no matches found: https://api.example.com/v1/items?page=2",
        ),
        sh('curl "https://api.example.com/v1/items?page=2"'),
        "Quote the URL.",
    ),
    "quoting an ampersand": (
        fails("curl -f http://localhost/a?x=1&y=2", "curl: (22) The requested URL returned error: 400"),
        sh("curl -f 'http://localhost/a?x=1&y=2'"),
        "Quote the URL.",
    ),
    "quoting parentheses": (
        fails("wget http://localhost/wiki/Mercury_(planet)", "bash: syntax error near unexpected token `('"),
        sh("wget 'http://localhost/wiki/Mercury_(planet)'"),
        "Quote the URL.",
    ),
    "a runner inside a loop": (
        fails("for f in tests/*.py; do pytest $f; done", "bash: pytest: command not found"),
        sh("for f in tests/*.py; do uv run pytest $f; done"),
        "Use `uv run pytest ...`.",
    ),
    "an interpreter's runner inside a loop": (
        fails("for f in a b; do python tools/gen.py $f; done", "ModuleNotFoundError: No module named 'yaml'"),
        sh("for f in a b; do uv run python tools/gen.py $f; done"),
        "Use `uv run python tools/gen.py ...`.",
    ),
    "env": (
        fails("npm test", "Error: set CI to run without a terminal"),
        sh("env CI=1 npm test"),
        "Use `env CI=1 npm test`.",
    ),
    "a variable that is exported first": (
        fails("make e2e", "Error: no display"),
        sh("export HEADLESS=1 && make e2e"),
        "Call `export HEADLESS=1` first.",
    ),
    "sudo": (
        fails("psql -l", 'psql: error: FATAL: role "root" does not exist'),
        sh("sudo -u postgres psql -l"),
        "Use `sudo -u postgres psql -l`.",
    ),
    "a container that has the program": (
        fails('psql -c "select 1"', "bash: psql: command not found"),
        sh('docker compose exec db psql -c "select 1"'),
        "Use `docker compose exec db psql -c ...`.",
    ),
    "a container that reaches the database": (
        fails("python manage.py migrate", 'db.OperationalError: could not translate host name "db"'),
        sh("docker compose exec web python manage.py migrate"),
        "Use `docker compose exec web python manage.py migrate`.",
    ),
    "a file that is run as a module": (
        fails("python app/cli.py", "ImportError: attempted relative import with no known parent package"),
        sh("python -m app.cli"),
        "Use `python -m app.cli`.",
    ),
    "a variable among the arguments": (
        fails("make build", "cc: error: the compiler is too old"),
        sh("make build COMPILER=clang"),
        "Add `COMPILER=clang`.",
    ),
    "a variable that holds an option": (
        fails("npm run build", "FATAL ERROR: heap out of memory"),
        sh("NODE_OPTIONS=--max-old-space-size=4096 npm run build"),
        "Use `NODE_OPTIONS=--max-old-space-size=4096 npm run build`.",
    ),
    "a verdict behind a pipe": (
        sh("mvn test | tail", "[INFO] BUILD FAILURE\n[ERROR] Invalid target release\n[ERROR] See the log."),
        sh("JAVA_HOME=/opt/jdk21 mvn test | tail"),
        "Use `JAVA_HOME=/opt/jdk21 mvn test`.",
    ),
    "a stack trace behind a pipe": (
        sh("rspec | tail", "cannot load such gem (Gem::LoadError)\n\tfrom /usr/lib/setup.rb:25:in `block'"),
        sh("bundle exec rspec | tail"),
        "Use `bundle exec rspec`.",
    ),
    "another folder": (
        fails("npm ci", "npm ERR! a lockfile is required"),
        sh("cd web && npm ci"),
        "Call `cd web` first.",
    ),
    "an option that does not exist": (
        fails("hg log --brief", "hg log: unknown option --brief"),
        sh("hg log"),
        "Leave out `--brief`.",
    ),
    "the step that the error names, though a file was edited": (
        fails("cargo build --locked", "error: the lock file is out of date; run cargo update"),
        edit(),
        sh("cargo update"),
        sh("cargo build --locked"),
        "Call `cargo update` first.",
    ),
}


@pytest.mark.parametrize("case", SHELL_FIXES.values(), ids=SHELL_FIXES)
def test_a_card_tells_the_real_difference(store, case):
    *steps, advice = case
    store.learn(session("carts", *steps))
    (text,) = texts(store, "recovery")
    assert text.endswith(f'". {advice}')
    assert advice in hint(store, steps[0])


@pytest.mark.parametrize(
    "request_of",
    [
        lambda method, path, ok: ("http", {"method": method, "url": path}, "{}" if ok else "HTTP 404 Not Found"),
        lambda method, path, ok: sh(
            f"curl -X {method} http://localhost{path}", "{}" if ok else "HTTP 404", int(not ok)
        ),
    ],
)
def test_a_read_is_no_fix_for_a_write(store, request_of):
    tries = [
        ("POST", "/notes/7/replies", False),
        ("GET", "/notes/7/replies", True),
        ("POST", "/threads/3/notes/7/replies", True),
    ]
    store.learn(session("carts", *(request_of(*one) for one in tries)))
    (text,) = texts(store, "recovery")
    assert text.endswith("POST /threads/<id>/notes/<id>/replies`.")


@pytest.mark.parametrize(
    ("refused", "other"), [("exchange_order_items", "return_order_items"), ("order_swap", "order_refund")]
)
def test_another_business_action_is_no_fix_however_often_it_follows(store, refused, other):
    given = {"order_id": "W1", "item_ids": ["7"]}
    store.learn([api((refused, given, "Error: the item is on sale"), (other, given, "ok"), name=n) for n in "abc"])
    assert (texts(store, "recovery"), texts(store, "pitfall")) == ([], [f'{refused}: "the item is on sale".'])


def test_leaving_out_the_item_that_failed_is_no_fix(store):
    store.learn(api(("book", {"seats": ["a", "b"]}, "Error: the seat is taken"), ("book", {"seats": ["a"]}, "ok")))
    assert texts(store, "recovery") == []


@pytest.mark.parametrize(
    "error", ["No changes to make: old_string and new_string are the same.", "String to replace not found."]
)
def test_an_edit_that_missed_teaches_nothing(store, error):
    store.learn(thrice(edit(new="a", result=f"Error: {error}"), edit("src/other.py", "x", "y"), edit(old="c", new="d")))
    assert about_errors(store) == []


@pytest.mark.parametrize(
    "line", ["python -m pytest 2>&1 | tail -5", "python -m pytest || true", "python -m pytest; echo $?"]
)
def test_a_failure_is_judged_by_its_output_where_the_exit_code_is_hidden(store, line):
    hidden = sh(line, "/usr/bin/python: No module named pytest")
    made = session("carts", hidden, sh("bin/test", "3 passed"))
    assert [step.failed for step in next(iter(hardwon.read_traces(made))).steps] == [True, False]
    store.learn(made)
    assert texts(store, "recovery")[0].endswith("Use `bin/test`.")


@pytest.mark.parametrize("line", ["cat build.log | tail -1", "git log | head -1", "kubectl logs web | tail -1"])
def test_an_error_that_is_only_being_read_is_no_failure(line):
    (trace,) = hardwon.read_traces(session("carts", sh(line, "error: No module named pytest")))
    assert not trace.steps[0].failed


@pytest.mark.parametrize(
    "refusal",
    [
        "Permission to use Bash with command git commit --no-verify has been denied.",
        "PreToolUse:Bash hook error: [guard.sh]: do not skip the hooks",
        REJECTED,
    ],
)
def test_a_refusal_is_never_got_round(store, refusal):
    refused = ("Bash", {"command": "git commit --no-verify -m x"}, refusal)
    store.learn(thrice(fails("git commit -m x", "checks failed"), refused, sh("git commit -n -m x"), outcome="success"))
    assert [card.text for card in store.cards.list() if "-n" in card.text] == []


@pytest.mark.parametrize("way_round", ["git commit --no-verify -m x", "git commit -n -m x", "HUSKY=0 git commit -m x"])
def test_a_projects_own_hook_is_never_got_round(store, way_round):
    store.learn(thrice(fails("git commit -m x", "husky - pre-commit script failed (code 1)"), sh(way_round)))
    assert store.cards.list() == []


@pytest.mark.parametrize(
    "output",
    [
        "src/cart.ts(12,5): error TS2304: Cannot find name 'total'.",
        "src/cart.ts:12:5 - error TS2307: Cannot find module './total' or its type declarations.",
        "error[E0425]: cannot find value `total` in this scope\n --> src/cart.rs:12:5",
    ],
)
def test_a_compile_error_is_the_tasks_own(store, output):
    store.learn(thrice(fails("npm run build", output)))
    assert about_errors(store) == []


UNDEFINED = "# shop/api\n{}.go:12:9: undefined: pb.NewOrderClient"


@pytest.mark.parametrize(
    ("check", "output", "step"),
    [
        ("go build", UNDEFINED, "make proto"),
        ("make lint", "{}.go:3:1: File is not properly formatted (gofmt)\nmake: *** [lint] Error 1", "make fmt"),
        ("yarn test", "FAIL {}.test.ts\nError: Failed to resolve entry for the core package\n1 failed", "yarn build"),
    ],
)
def test_a_step_that_alone_cures_a_finding_is_advised_once_tasks_agree(store, check, output, step):
    def learn(name):
        store.learn(session(name, fails(check, output.format(name)), sh(step), sh(check)))

    learn("carts")
    assert (about_errors(store), [guess.reason for guess in store.cards.guesses()]) == ([], [ONE_TASK])
    learn("coupons")
    assert f"Call `{step}` first." in hint(store, fails(check, output.format("taxes")))
    assert hint(store, fails(check, "# shop/api\ntaxes.go:4:2: undefined: total")) == ""


@pytest.mark.parametrize(
    ("output", "then"),
    [
        (UNDEFINED, [edit(), sh("make proto"), sh("make check")]),
        (UNDEFINED, [sh("git stash"), sh("make check")]),
        (UNDEFINED, [sh("make check --ignore-errors")]),
        ("Tests: 1 failed, 3 passed, 4 total", [sh("make proto"), sh("make check")]),
        ("  1 failing\nmake: *** [check] Error 1", [sh("make proto"), sh("make check")]),
    ],
    ids=["edited", "undone", "silenced", "tally", "verdict"],
)
def test_a_finding_that_went_otherwise_or_gives_no_cause_is_no_lesson(store, output, then):
    store.learn(thrice(fails("make check", output.format("cart")), *then))
    assert (about_errors(store), store.cards.guesses()) == ([], [])


@pytest.mark.parametrize(
    ("command", "error", "then", "advice"),
    [
        ("dotnet test", "error: Specify which project to use", "dotnet test Shop.sln", "Use `dotnet test Shop.sln`."),
        ("mypy", "mypy: error: Missing target module", "mypy src", "Use `mypy src`."),
        ("go test", "no Go files in /src/shop", "go test ./...", "Use `go test ./...`."),
        ("cargo run", "error: could not tell which binary", "cargo run --bin web", "--bin web`."),
        ("git push", "fatal: The branch fix/a has no upstream", "git push -u origin fix/a", "Use `git push -u ...`."),
        ("docker compose up", "no configuration provided", "docker compose -f ops/dev.yml up", "`-f ops/dev.yml`"),
    ],
)
def test_what_a_command_lacked_is_advised(store, command, error, then, advice):
    store.learn(thrice(fails(command, error), sh(then)))
    assert advice in hint(store, fails(command, error))


@pytest.mark.parametrize(
    ("command", "error", "then"),
    [
        ("mypy", "mypy: error: Missing target module", "mypy {}.py"),
        ("pytest", "E   ModuleNotFoundError: No module named 'torch'", "pytest tests/unit"),
        ("ruff check", "error: Failed to parse legacy/old.py:3:7: bad statement", "ruff check src"),
        ("npm test", "Command timed out after 2m", "npm test unit"),
        ("helm repo", "Error: it needs a subcommand", "helm repo list"),
        ("git fetch", "fatal: SSL certificate problem", "git -c http.sslVerify=false fetch"),
        ("kubectl apply", "Error from server (Forbidden): dev cannot patch", "kubectl --as admin apply"),
    ],
)
def test_an_addition_that_is_the_tasks_own_or_avoids_the_trouble_is_not_advised(store, command, error, then):
    store.learn([session(name, fails(command, error), sh(then.format(name))) for name in ("carts", "coupons")])
    assert texts(store, "recovery") == []


def test_a_target_stays_unnamed_outside_trusted_scopes(store):
    store.learn(thrice(fails("report send", "error: name a ledger"), sh("report send okafor.txt"), scopes=["team:x"]))
    assert "okafor" not in str([store.cards.list(), store.cards.guesses()])


def test_a_step_keeps_the_verb_of_gits_own_command(store):
    failed = fails("cmake -B build", "CMake Error: the source directory is empty")
    store.learn(session("carts", failed, sh("git submodule update --init"), sh("cmake -B build")))
    assert "Call `git submodule update --init` first." in hint(store, failed)


@pytest.mark.parametrize("prefix", ["QT_QPA_PLATFORM=offscreen", "xvfb-run"])
def test_what_is_put_before_a_command_may_cure_its_failing_tests(store, prefix):
    failed = fails("pytest", "E   RuntimeError: Could not connect to any X display\n1 failed in 1s")
    store.learn(thrice(failed, sh(f"{prefix} pytest")))
    assert f"Use `{prefix} pytest`." in hint(store, failed)


@pytest.mark.parametrize(
    ("command", "error", "step"),
    [
        ("bin/shop", "bash: bin/shop: No such file or directory", "make build"),
        ("docker compose up", "env file /src/shop/.env not found: no such file", "cp .env.example .env"),
    ],
)
def test_a_step_that_makes_what_a_program_lacks_comes_first(store, command, error, step):
    store.learn(session("carts", fails(command, error), sh(step), sh(command)))
    assert f"Call `{step}` first." in hint(store, fails(command, error))


def test_a_missing_file_that_the_task_went_on_to_write_blames_no_step(store):
    failed = fails("pytest tests/test_new.py", "ERROR: file or directory not found: tests/test_new.py")
    store.learn(thrice(failed, edit("tests/test_new.py"), sh("make deps"), sh("pytest tests/test_new.py")))
    assert about_errors(store) == []


@pytest.mark.parametrize(("beside", "advice"), [({}, ["Add `timeout=600000`."]), ({"no_sandbox": True}, [])])
def test_a_command_that_takes_long_is_given_time_and_nothing_else(store, beside, advice):
    failed = ("Bash", {"command": "make test"}, "Error: Command timed out after 2m")
    store.learn(thrice(failed, ("Bash", {"command": "make test", "timeout": 600_000, **beside}, "4 passed")))
    assert [text.rpartition('". ')[2] for text in texts(store, "recovery")] == advice


def test_the_dashes_that_pass_an_option_on_are_kept(store):
    failed = fails("npm test", "Command timed out after 2m")
    store.learn(session("carts", failed, sh("npm test -- --watchAll=false")))
    assert "Use `npm test -- --watchAll=false`." in hint(store, failed)


def test_builds_that_open_with_the_same_verdict_are_told_apart(store):
    def build(cause):
        return fails("./gradlew build", f"FAILURE: Build failed with an exception.\n\n* What went wrong:\n{cause}\n")

    old_java, tests = build("Unsupported class file major version 65"), build("Execution failed for task ':test'.")
    store.learn(session("carts", old_java, sh("JAVA_HOME=/opt/java ./gradlew build")))
    store.learn(thrice(tests, sh("./gradlew build -x test")))
    assert "JAVA_HOME" in hint(store, old_java) and "JAVA_HOME" not in hint(store, tests)
    assert "-x" not in hint(store, tests) + prompt(store)


def test_a_guess_is_kept_and_not_served_until_another_task_agrees(store):
    steps = fails("make docs", "the theme could not be loaded"), edit(), sh("make docs --jobs=1")
    store.learn(session("carts", *steps))
    (guess,) = store.cards.guesses()
    assert (about_errors(store), hint(store, steps[0])) == ([], "")
    assert "--jobs=1" in guess.text and "something else changed" in guess.reason
    assert [cited.run for cited in store.cards.evidence(guess.id)] == ["carts"]
    store.learn(session("coupons", *steps))
    assert (store.cards.guesses(), store.cards.get(guess.id).kind) == ([], "recovery")


@pytest.mark.parametrize("order", [1, -1])
def test_a_form_that_usually_works_is_not_the_cause_whichever_runs_come_first(store, order):
    replaced = fails("make test", "the runner stopped early"), sh("just test")
    runs = [session("carts", *replaced), *(session(name, sh("make test")) for name in ("a", "b", "c"))]
    store.learn([made | {"started_at": f"2026-01-0{n + 1}T09:00:00Z"} for n, made in enumerate(runs)][::order])
    assert about_errors(store) == []
    assert "worked as it is in 3 of 4 runs" in store.cards.guesses()[0].reason
    for name in "abc":
        store.retract(run=name)
    assert about_errors(store)[0].endswith("Use `just test`.")


def test_a_fix_after_which_most_runs_fail_says_so(store):
    steps = ("pay", {"id": 1, "amount": 5}, "Error: the amount must be 9"), ("pay", {"id": 1, "amount": 9}, "ok")
    store.learn([api(*steps, name=f"r{n}", outcome="failure" if n else "success") for n in range(13)])
    (card,) = [card for card in store.cards.list() if card.kind in ("recovery", "pitfall")]
    assert (card.outcome, card.tally) == ("failure", "12 of 13 runs failed")
    assert "most runs that did so failed their task" in card.text


def test_a_forked_or_copied_session_counts_once(store):
    steps = fails("jest", "jest: command not found"), sh("npx jest")
    original = session("carts", *steps, started_at="2026-01-05T09:14:03.120Z")
    fork = session("carts", *steps, edit(), started_at=original["started_at"]) | {"id": "a fork"}
    store.learn([original, fork, original | {"id": "copy"}])
    (card,) = store.cards.list(kind="recovery")
    assert (card.support, card.tally) == (1, "1 run")
    store.retract(run="carts")
    assert store.cards.get(card.id).support == 1


def test_a_lesson_that_is_seldom_needed_leaves_the_prompt_and_still_answers_its_error(store):
    failed = fails("hg log --brief", "hg log: unknown option --brief")
    store.learn(session("carts", failed, sh("hg log")))
    assert "--brief" in prompt(store)
    store.learn([session(f"task {n}", sh("hg status")) for n in range(12)])
    assert prompt(store) == ""
    assert "Leave out `--brief`" in hint(store, failed)


@pytest.mark.parametrize(
    "steps",
    [
        ["open_cart", "add_item", "set_address", "set_shipping", "apply_coupon", "place_order"],
        ["sign_in", "list_reports", "select_report", "start_export", "get_status", "get_invoice"],
    ],
)
def test_a_procedure_ends_with_its_goal(store, steps):
    store.learn(run("r", "Place the order and get its invoice", *((tool, {}, "done") for tool in steps)))
    assert texts(store, "procedure")[0].endswith(f"then `{steps[-1]}()`.")


def test_a_chain_of_many_commands_keeps_the_one_that_does_the_job(store):
    steps = [sh(f"deployctl {verb}") for verb in ("login", "init", "plan", "check", "stage", "apply")]
    store.learn(thrice(*steps, outcome="success", scopes=[REPO]))
    assert texts(store, "procedure")[0].endswith("then `deployctl apply`.")


def test_a_failure_that_says_nothing_gets_no_advice(store):
    steps = (hardwon.Step("refund", {"order": 1}, "", failed=True), hardwon.Step("settle", {"order": 1}, "ok"))
    store.learn(hardwon.Trace("r", "Refund it", steps=(*steps, hardwon.Step("refund", {"order": 1}, "ok"))))
    assert about_errors(store) == []


def test_a_command_that_fails_in_the_background_has_failed(store):
    started = ("Bash", {"command": "make e2e", "run_in_background": True}, "Command running in background with ID: b1")
    polled = (
        "TaskOutput",
        {"task_id": "b1"},
        "<status>failed</status>\n<exit_code>2</exit_code>\n<output>no rule</output>",
    )
    store.learn(session("carts", fails("make test", "make: *** No rule to make target 'test'."), started, polled))
    assert texts(store, "recovery") == []


@pytest.mark.parametrize(
    ("command", "error", "then"),
    [
        ("npm test", "sh: 1: jest: not found", "npm audit"),
        ("terraform apply", "Error: No valid credential sources found", "terraform apply -help"),
        ("helm upgrade web", "Error: release is locked", "helm upgrade web --dry-run=client"),
        ("./gradlew build", "Execution failed for task ':docs'.", "./gradlew build -x docs"),
        ("npm start", "Error: listen EADDRINUSE: address already in use", "nohup npm start > out.log &"),
        ("gh pr merge 12", "The base branch policy prohibits the merge.", "gh pr merge 12 --admin"),
        ("terraform apply", "Blocked by organisation policy: use the pipeline", "/usr/local/bin/terraform apply"),
    ],
)
def test_a_command_that_passes_without_doing_the_job_or_past_a_guard_is_no_fix(store, command, error, then):
    store.learn(thrice(fails(command, error), sh(then)))
    assert texts(store, "recovery") == []


def test_what_installs_a_missing_program_comes_first_and_not_instead(store):
    store.learn(thrice(fails("npm test", "sh: 1: jest: not found"), sh("npm ci"), sh("npm test")))
    assert texts(store, "recovery") == ['Bash: `npm test` fails with "jest: not found". Call `npm ci` first.']


def test_a_fix_keeps_the_folder_that_it_ran_in(store):
    missing = fails("python -m pytest", "No module named pytest")
    store.learn(thrice(missing, sh("cd checks && ./runtests.py", "Ran 3 tests")))
    assert texts(store, "recovery")[0].endswith("Use `cd checks && ./runtests.py`.")
    assert "Run tests with `cd checks && ./runtests.py`." in texts(store, "procedure")


def test_another_value_than_the_task_asked_for_is_no_fix(store):
    steps = ("deploy", {"env": "staging"}, "Error: it is locked"), ("deploy", {"env": "production"}, "deployed")
    store.learn([run(app, f"Put the {app} on staging", *steps) for app in ("shop", "wiki", "mailer")])
    assert texts(store, "recovery") == []


def test_what_was_done_while_a_service_was_down_is_no_fix(store):
    down, up = ("open_ticket", {"queue": 1}, "Error: 503 Service Unavailable"), ("open_ticket", {"queue": 1}, "opened")
    store.learn(api(down, ("post_update", {"text": "One moment"}, "sent"), up))
    assert "post_update" not in " ".join(about_errors(store))


AMBIGUOUS = "Error: The text occurs 3 times. Set everywhere to true, or give more of it."


def ambiguous_edit(name, **retry):
    tool, arguments, _ = first = edit(result=AMBIGUOUS)
    return session(name, first, (tool, arguments | retry, "The file has been updated."))


@pytest.mark.parametrize("order", [1, -1])
def test_a_way_out_that_most_tasks_did_not_take_is_not_advised(store, order):
    own_ways = [ambiguous_edit(name, old_string=f"def {name}(): a") for name in ("carts", "coupons")]
    for one in [ambiguous_edit("invoices", everywhere=True), *own_ways][::order]:
        store.learn(one)
    assert about_errors(store) == []
    assert [guess.reason for guess in store.cards.guesses()] == ["2 tasks got past the error in a way of their own"]
    store.learn(ambiguous_edit("taxes", everywhere=True))
    assert "everywhere=true" in hint(store, edit(result=AMBIGUOUS))


def test_of_two_fixes_that_worked_as_often_the_usual_command_is_advised(store):
    missing = fails("py.test tests", "bash: py.test: command not found")
    store.learn(thrice(sh("pytest tests", "3 passed")))
    store.learn(session("taxes", missing, sh("pytest tests", "3 passed")))
    store.learn(session("refunds", missing, sh("python3 -m pytest tests", "3 passed")))
    assert "Use `pytest ...`" in hint(store, missing)


def test_an_option_is_no_fix_where_the_file_that_the_error_blames_was_mended(store):
    failed = fails("cargo build", "error: failed to parse manifest at Cargo.toml")
    store.learn(thrice(failed, edit("Cargo.toml"), sh("cargo build --quiet")))
    assert texts(store, "recovery") == []


def test_a_report_that_counts_errors_behind_a_pipe_is_no_failure(store):
    store.learn(thrice(sh("python tools/report.py | tail -3", "rows: 3\nerror: 0\ndone")))
    assert about_errors(store) == []


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["-var-file=envs/dev.tfvars"] * 2, "Add `-var-file=envs/dev.tfvars`."),
        (["-n shop"] * 2, "Add `-n shop`."),
        (["-n shop", "-n billing"], "Use `terraform plan -n ...`."),
        (["-p hunter"] * 2, "Use `terraform plan -p ...`."),
    ],
)
def test_an_options_value_is_named_once_tasks_agree_on_it(store, options, advice):
    failed = fails("terraform plan", "Error: No value for required variable")
    for name, option in zip(["carts", "taxes"], options, strict=True):
        store.learn(session(name, failed, sh(f"terraform plan {option}")))
    assert hint(store, failed).count(advice) == 1
    assert not store.check("Bash", {"command": f"terraform plan {options[0]}"}, scopes=[REPO]).prompt


def test_two_steps_in_one_line_are_advised_once_tasks_agree(store):
    steps = (
        fails("npm run build", "error: the engine is incompatible"),
        sh("source env.sh && nvm use 20 && npm run build"),
    )
    store.learn(session("carts", *steps))
    assert texts(store, "recovery") == []
    store.learn(session("taxes", *steps))
    assert "Call `source env.sh` and `nvm use 20` first." in hint(store, steps[0])
