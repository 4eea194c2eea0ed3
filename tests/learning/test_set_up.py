"""A fix for a machine's set-up is given in the words that do it, and not to a call that has them already."""

import pytest

from tests.learning.support import about_errors, fails, hint, session, sh, texts, thrice


@pytest.fixture
def backend():
    return "sqlite"


NO_DEPS = fails("mix test", "** (Mix) Unchecked dependencies for environment test")
NO_URL = fails("npm run seed", "Error: DATABASE_URL is not set")
NO_TIMEOUT = fails("timeout 60 make test", "zsh: command not found: timeout")
NO_PYTEST = fails("python -m pytest tests", "/usr/bin/python: No module named pytest")
OLD_RUBY = fails("bundle exec rspec", "Your Ruby version is 2.6.10, but your Gemfile specified 3.3.0")
STABLE = fails("cargo udeps", "error: the option `Z` is only accepted on the nightly compiler")
BSD_SED = fails("sed -i 's/a/b/' src/cart.py", 'sed: 1: "src/cart.py": unterminated substitute in regular expression')
EXCLUDED = fails("go test ./e2e", "no non-test Go files match the build constraints")
LOCKED = fails("git commit -a", "fatal: Unable to create '/src/shop/.git/index.lock': File exists.")
NO_FLAG = fails("linter run --disable-all ./src", "Error: unknown flag: --disable-all")
NO_PLUGIN = fails(
    "pytest --timeout=60 tests",
    "ERROR: usage: pytest [options] [file_or_dir] [...]\npytest: error: unrecognized arguments: --timeout=60",
)
NO_NGINX = fails("sudo nginx -t", "sudo: nginx: command not found")


def again(failed):
    return sh(failed[1]["command"])


@pytest.mark.parametrize(
    ("steps", "advice"),
    [
        ([NO_DEPS, sh("mix deps.get"), again(NO_DEPS)], "Call `mix deps.get` first."),
        ([LOCKED, sh("rm .git/index.lock", ""), again(LOCKED)], "Call `rm .git/index.lock` first."),
        ([OLD_RUBY, sh('eval "$(rbenv init -)" && bundle exec rspec')], 'Call `eval "$(rbenv init -)"` first.'),
        ([NO_URL, sh("set -a; source .env; set +a; npm run seed")], "Call `set -a && source .env` first."),
        ([NO_URL, sh("docker compose run --rm seeds"), again(NO_URL)], "Call `docker compose run --rm seeds` first."),
        ([NO_TIMEOUT, sh("make test")], "Leave out `timeout`."),
        ([NO_TIMEOUT, sh("gtimeout 60 make test")], "Use `gtimeout` in place of `timeout`."),
        ([STABLE, sh("cargo +nightly udeps")], "Use `cargo +nightly udeps`."),
        ([BSD_SED, sh("sed -i '' 's/a/b/' src/cart.py", "")], "Use `-i ''` in place of `-i`."),
        ([EXCLUDED, sh("go test -tags e2e ./e2e")], "Add `-tags e2e`."),
        ([NO_FLAG, sh("linter run --all ./src")], "Use `--all` in place of `--disable-all`."),
        ([NO_PLUGIN, sh("pytest tests")], 'arguments: --timeout=<n>". Leave out `--timeout=60`.'),
        ([NO_NGINX, sh("apt-get install -y nginx"), sh("nginx -t")], "Call `apt-get install -y nginx` first."),
    ],
)
def test_a_card_has_the_words_that_do_it(store, steps, advice):
    store.learn(thrice(*steps))
    assert advice in hint(store, steps[0])


def test_an_operand_is_shown_only_while_tasks_agree_on_it(store):
    for name, step, shown in [("a", "deps.get", "..."), ("b", "deps.get", "deps.get"), ("c", "deps.compile", "...")]:
        store.learn(session(name, NO_DEPS, sh(f"mix {step}"), again(NO_DEPS)))
        (text,) = about_errors(store)
        assert text.endswith(f"Call `mix {shown}` first.")


@pytest.mark.parametrize("command", ["terraform workspace select", "kubectl config use-context"])
def test_a_choice_that_each_task_makes_differently_is_no_advice(store, command):
    failed = fails("make plan", "Error: the cluster is not reachable")
    for name, chosen in {"a": "staging", "b": "production"}.items():
        store.learn(session(name, failed, sh(f"{command} {chosen}"), again(failed)))
    assert command not in hint(store, failed)
    store.learn(session("c", failed, sh(f"{command} staging"), again(failed)))
    assert f"Call `{command} staging` first." in hint(store, failed)


@pytest.mark.parametrize(
    ("step", "private"),
    [
        ("unlock-vault open vorlaxine", "vorlaxine"),
        ("unlock-vault login winter.garden", "winter.garden"),
        ("unlock-vault keys/winter_garden.pem", "winter_garden"),
        ("git push origin fix/rounding", "rounding"),
        ("unlock-vault --user ops.team", "ops.team"),
        ("unlock-vault /Users/ann/vault.key", "ann"),
        ("unlock-vault exports/48213.key", "48213"),
        ("unlock-vault specs/cart.exs", "cart.exs"),
        ('eval "$(curl -s https://example.com/env)"', "example.com"),
    ],
)
def test_an_operand_that_may_be_private_or_the_tasks_is_not_kept(store, step, private):
    failed = fails("mix test specs/cart.exs", "** (Mix) the vault is sealed")
    store.learn(thrice(failed, sh(step), again(failed)))
    (text,) = texts(store, "recovery") + texts(store, "recovery", status="pending")
    assert "first" in text and private not in text


def test_operands_are_not_shown_outside_a_trusted_scope(store):
    store.learn(thrice(NO_DEPS, sh("mix deps.get"), again(NO_DEPS), scopes=["service:ci"]))
    (text,) = about_errors(store)
    assert text.endswith("Call `mix ...` first.")


@pytest.mark.parametrize(
    "step", ["chmod -R a+w dist", "rm deps.lock", "mix ecto.reset", "helm uninstall shop", "docker volume rm shop_data"]
)
def test_a_step_that_opens_or_destroys_too_much_waits_for_a_person(store, step):
    failed = fails("make build", "error: deps.lock does not match the build's state")
    store.learn(thrice(failed, sh(step), again(failed)))
    assert (len(texts(store, "recovery", status="pending")), hint(store, failed)) == (1, "")


def test_a_locked_database_is_no_stale_lock(store):
    failed = fails("make migrate", "error: database db.sqlite3 is locked")
    store.learn(thrice(failed, sh("rm db.sqlite3"), again(failed)))
    assert (len(texts(store, "recovery", status="pending")), hint(store, failed)) == (1, "")


@pytest.mark.parametrize(
    ("failed", "fixed"),
    [
        (BSD_SED, "sed -i '' 's/a/b/' src/cart.py"),
        (EXCLUDED, "go test -tags e2e ./e2e"),
        (NO_URL, "source .env && npm run seed"),
        (STABLE, "cargo +nightly udeps"),
        (NO_PYTEST, "uv run pytest tests"),
        (NO_PYTEST, "pytest tests"),
    ],
)
def test_a_call_that_has_the_fix_and_fails_all_the_same_is_not_told_to_use_it(store, failed, fixed):
    store.learn(thrice(failed, sh(fixed)))
    error = failed[2]["stdout"]
    assert hint(store, failed)
    assert hint(store, fails(fixed, error)) == ""


@pytest.mark.parametrize(
    ("steps", "line"),
    [
        ([NO_DEPS, sh("mix deps.get"), again(NO_DEPS)], "mix test && mix deps.get"),
        ([NO_DEPS, sh("mix deps.get"), again(NO_DEPS)], "mix deps.get --only prod && mix test"),
        ([NO_PYTEST, sh("pytest tests")], "pytest --version && python -m pytest tests"),
        ([EXCLUDED, sh("go test -tags e2e ./e2e")], "go vet -tags e2e ./e2e && go test ./e2e"),
    ],
)
def test_a_line_that_has_the_fixs_words_elsewhere_still_gets_the_hint(store, steps, line):
    store.learn(thrice(*steps))
    assert hint(store, fails(line, steps[0][2]["stdout"])) == hint(store, steps[0]) != ""
