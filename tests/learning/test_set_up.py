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
NO_FLAG = fails("linter run --enable=unused --none ./src", "Error: unknown flag: --none")


def again(failed):
    return sh(failed[1]["command"])


@pytest.mark.parametrize(
    ("steps", "advice"),
    [
        ([NO_DEPS, sh("mix deps.get"), again(NO_DEPS)], "Call `mix deps.get` first."),
        ([LOCKED, sh("rm .git/index.lock", ""), again(LOCKED)], "Call `rm .git/index.lock` first."),
        ([OLD_RUBY, sh('eval "$(rbenv init -)" && bundle exec rspec')], 'Call `eval "$(rbenv init -)"` first.'),
        ([NO_URL, sh("set -a; source .env; set +a; npm run seed")], "Call `set -a && source .env` first."),
        ([NO_TIMEOUT, sh("make test")], "Leave out `timeout`."),
        ([NO_TIMEOUT, sh("gtimeout 60 make test")], "Use `gtimeout` in place of `timeout`."),
        ([STABLE, sh("cargo +nightly udeps")], "Use `cargo +nightly udeps`."),
        ([BSD_SED, sh("sed -i '' 's/a/b/' src/cart.py", "")], "Use `-i ''` in place of `-i`."),
        ([EXCLUDED, sh("go test -tags e2e ./e2e")], "Add `-tags e2e`."),
        ([NO_FLAG, sh("linter run --enable-only=unused ./src")], "Use `--enable-only=unused` in place of `--none`."),
    ],
)
def test_a_card_has_the_words_that_do_it(store, steps, advice):
    store.learn(thrice(*steps))
    assert advice in hint(store, steps[0])


def test_operands_that_tasks_do_not_agree_on_are_left_out(store):
    for name, step in {"carts": "deps.get", "coupons": "deps.compile"}.items():
        store.learn(session(name, NO_DEPS, sh(f"mix {step}"), again(NO_DEPS)))
        (text,) = about_errors(store)
        assert text.endswith("Call `mix deps.get` first." if name == "carts" else "Call `mix ...` first.")


@pytest.mark.parametrize(
    ("step", "private"),
    [
        ("unlock-vault open vorlaxine", "vorlaxine"),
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


def test_opening_a_whole_folder_to_all_waits_for_a_person(store):
    failed = fails("make build", "mkdir: cannot create directory 'dist/x': Permission denied")
    store.learn(thrice(failed, sh("chmod -R a+w dist"), again(failed)))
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
