"""What a repository's sessions teach: where things are, what scripts need, and how checks are run."""

import pytest

from tests.learning.support import REPO, ROOT, about_errors, edit, fails, hint, prompt, read, session, sh, texts, thrice

MISSING = "Error: File does not exist."


@pytest.fixture
def backend():
    return "sqlite"


def crash(error):
    return f'Traceback (most recent call last):\n  File "{ROOT}/try.py", line 3, in <module>\n    main()\n{error}'


def write(name, *lines):
    return sh(f"cat <<'EOF' > {name}\n" + "\n".join(lines) + "\nEOF", "")


def test_a_file_that_has_another_name(store):
    store.learn(thrice(read(".tool.yml", MISSING), read(".tool.yaml")))
    assert about_errors(store) == ["There is no `.tool.yml`. Use `.tool.yaml`."]
    assert ".tool.yaml" in prompt(store)
    assert ".tool.yaml" in hint(store, ("Read", {"file_path": "/other/clone/.tool.yml"}, MISSING))
    assert hint(store, read("src/gone.py", MISSING)) == ""


def test_a_folder_that_does_not_exist_is_one_lesson_whatever_file_is_sought(store):
    store.learn([session(name, read(f"app/models/{name}.py", MISSING), read(f"app/{name}.py")) for name in ("a", "b")])
    assert about_errors(store) == ["`a.py` and `b.py` are directly in `app`, not in `app/models`."]


def test_a_guess_at_a_name_is_not_blamed_when_the_right_file_is_not_found(store):
    guesses = {"carts": "test_env.py", "coupons": "testenvs.py"}
    store.learn(
        [session(name, read(f"lib/{guess}", MISSING), read("lib/testenv.py")) for name, guess in guesses.items()]
    )
    assert "lib/testenv.py" in hint(store, read("lib/helpers.py", MISSING))
    assert hint(store, read("lib/testenv.py", MISSING)) == ""


def test_one_tasks_missing_file_is_no_card(store):
    store.learn(session("carts", read("src/cart_test.py", MISSING), read("src/cart_tests.py")))
    assert about_errors(store) == []


def test_a_file_that_the_session_goes_on_to_make_is_not_missing(store):
    store.learn(thrice(read("notes.md", MISSING), read("nodes.md"), write("notes.md", "x")))
    assert about_errors(store) == []


@pytest.mark.parametrize(("last", "cards"), [(sh(f"wc -l {ROOT}/web/app.js"), 1), (sh("wc -l web/app.js"), 0)])
def test_a_shell_is_said_to_keep_its_folder_only_where_that_shows(store, last, cards):
    lost = fails("wc -l web/app.js", "wc: web/app.js: No such file or directory")
    store.learn(thrice(sh("cd web && npm ls"), lost, last))
    assert sum("working directory" in text for text in about_errors(store)) == cards


def test_the_root_is_told_from_the_paths_where_no_reader_gave_it(store):
    for user in ("ann", "bo"):
        root = f"/home/{user}/trees/fix"
        steps = [
            ("Read", {"file_path": f"{root}/conf/{name}"}, result)
            for name, result in (("a.yml", MISSING), ("a.yaml", "x"))
        ]
        store.learn(session(user, sh("git status", "M conf/a.yaml"), *steps) | {"metadata": {}})
    assert about_errors(store) == ["There is no `a.yml` in `conf`. Use `conf/a.yaml`."]


def test_paths_stay_out_of_a_scope_that_is_not_trusted(open_store):
    store = open_store(trusted_scopes=["repo:other/*"])
    store.learn(thrice(read(".tool.yml", MISSING), read(".tool.yaml")))
    assert store.cards.list() == []


def test_nothing_of_a_repository_becomes_general(store):
    steps = fails("jest", "jest: command not found"), sh("npx jest")
    store.learn([session(name, *steps, scopes=[f"repo:{name}"]) for name in "abc"])
    assert store.cards.list(scope="general") == []


NO_DISPLAY = crash("_tkinter.TclError: no display name and no $DISPLAY environment variable")
AGG = 'matplotlib.use("Agg")'
MENDING = {
    "written again": lambda body: [write("try.py", "import matplotlib", AGG, *body), sh("python try.py")],
    "written under another name": lambda body: [write("try2.py", AGG, *body), sh("python try2.py")],
    "edited": lambda body: [edit("try.py", body[0], f"import matplotlib\n{AGG}\n{body[0]}"), sh("python try.py")],
    "edited by sed": lambda body: [sh(f"sed -i '1i {AGG}' try.py && python try.py")],
    "followed by the task's own bug": lambda body: [
        write("try.py", AGG, *body),
        fails("python try.py", crash("KeyError: 3")),
    ],
}


@pytest.mark.parametrize("mend", MENDING.values(), ids=MENDING)
def test_the_line_that_every_script_needs(store, mend):
    failed = fails("python try.py", NO_DISPLAY)
    for n, shape in enumerate(["bar", "pie", "hist"]):
        assert n or about_errors(store) == []
        body = ["import matplotlib.pyplot as plt", f"plt.{shape}([{n}])"]
        store.learn(session(shape, write("try.py", *body), failed, *mend(body)))
    (text,) = about_errors(store)
    assert text.endswith(f"unless it has `{AGG}`.")
    assert AGG in prompt(store) and AGG in hint(store, failed)


def test_code_that_is_given_to_a_tool_is_a_script_too(store):
    for name in ("bar", "pie"):
        code = f"import matplotlib.pyplot as plt\nplt.{name}([1])"
        steps = ("python", {"code": code}, NO_DISPLAY), ("python", {"code": f"{AGG}\n{code}"}, "ok")
        store.learn(session(name, *steps, scopes=["service:notebook"]))
    assert AGG in prompt(store, "service:notebook")


def test_a_mistake_that_tasks_repeat_under_other_names_is_one_lesson(store):
    for app, model in (("shelves", "Book"), ("garage_app", "Car"), ("zoo", "Animal")):
        head = [f"class {model}(orm.Model):", "name = orm.Text()"]
        unlabelled = f"RuntimeError: Model class __main__.{model} doesn't declare an explicit label and isn't in APPS."
        store.learn(
            session(
                app,
                write("try.py", f"configure(APPS=['{app}'])", *head),
                fails("python try.py", crash(f"ModuleNotFoundError: No module named '{app}'")),
                write("try.py", "configure(APPS=['__main__'])", *head),
                fails("python try.py", crash(unlabelled)),
                write("try.py", "configure(APPS=['__main__'])", *head, "class Meta:", f"label = '{app}'"),
                fails("python try.py", crash(f"orm.db.OperationalError: no such table: {app}_{model.lower()}")),
                write(
                    "try.py",
                    "configure(APPS=['__main__'])",
                    *head,
                    "class Meta:",
                    f"label = '{app}'",
                    f"{app[0]}.create_model({model})",
                ),
                sh("python try.py"),
            )
        )
    cures = [text.rpartition("unless it has ")[2] for text in about_errors(store)]
    assert cures == ["`configure(APPS=['__main__'])`.", "`label = ...`.", "`g.create_model(...)`."]
    assert not any(name in " ".join(about_errors(store)) for name in ("shelves", "Book", "garage", "zoo"))
    assert "label = ..." in hint(store, fails("python new.py", crash(unlabelled.replace("Animal", "Plane"))))


def test_an_item_that_tasks_add_to_a_list_and_a_call_that_the_error_asks_for(store):
    unset = crash("web.exceptions.NotReady: Requested setting CACHES too early. Call settings.configure() first.")
    for app in ("shelves", "garage"):
        missing = fails("python try.py", crash(f"ModuleNotFoundError: No module named '{app}'"))
        versions = [
            write("try.py", "settings.configure(", "APPS=[", f"    '{name}',", "])") for name in (app, "__main__")
        ]
        first = [write("try.py", "go()"), fails("python try.py", unset)] if app == "shelves" else []
        store.learn(session(app, *first, versions[0], missing, versions[1], sh("python try.py")))
    cures = {text.rpartition("unless it has ")[2] for text in about_errors(store)}
    assert cures == {"`APPS=[..., '__main__']`.", "`settings.configure(...)`."}
    assert "__main__" in hint(store, fails("python new.py", crash("ModuleNotFoundError: No module named 'zoo'")))


def test_an_exception_that_only_a_variable_cures_is_no_bug(store):
    failed = fails("tools/runtests.py carts", crash("RuntimeError: the shop package is not on the path"))
    store.learn(session("carts", failed, sh("PYTHONPATH=. tools/runtests.py carts")))
    assert "Use `PYTHONPATH=. tools/runtests.py ...`" in hint(store, failed)


def test_a_module_that_one_script_made_up_is_no_card(store):
    failed = fails("python try.py", crash("ModuleNotFoundError: No module named 'cart_helpers'"))
    store.learn(
        session(
            "carts",
            write("try.py", "import cart_helpers", "go()"),
            failed,
            write("try.py", "go()"),
            sh("python try.py"),
        )
    )
    assert about_errors(store) == []


def test_edits_that_have_nothing_in_common_are_no_lesson(store):
    for name, line in (("a", "reset_cache()"), ("b", "x = load()"), ("c", "print(1)")):
        failed = fails("python try.py", crash("ValueError: the list is empty"))
        store.learn(session(name, write("try.py", "go()"), failed, write("try.py", line, "go()"), sh("python try.py")))
    assert about_errors(store) == []


def test_what_is_not_installed(store):
    failed = fails("python try.py", crash("ModuleNotFoundError: No module named 'numpy'"))
    store.learn(thrice(write("try.py", "import numpy", "go()"), failed, sh("pip install numpy"), sh("python try.py")))
    assert "Call `pip install numpy` first." in prompt(store)


def test_how_the_checks_are_run(store):
    for name in ("carts", "coupons"):
        tests = fails(f"tools/runtests.py --settings=sqlite {name}", "FAILED (failures=1)")
        store.learn(session(name, tests, edit(), sh("just lint 2>&1 | tail"), sh(f"just bench-{name}")))
    assert texts(store, "procedure") == [
        "Run tests with `tools/runtests.py --settings=sqlite ...`. Lint with `just lint`."
    ]


def test_one_test_runner_is_named_once_however_tasks_start_it(store):
    for name, command in {"a": "bin/test", "b": "python bin/test", "c": "bin/test", "d": "python bin/test"}.items():
        store.learn(session(name, sh(f"{command} tests/test_{name}.py")))
    assert texts(store, "procedure") == ["Run tests with `bin/test ...`."]


def test_a_repositorys_two_names_share_their_cards_while_the_short_one_is_unambiguous(store):
    store.cards.add("An old card.", scope="repo:shop")
    store.cards.add("A new card.", scope=REPO)
    assert all(text in prompt(store, scope) for scope in (REPO, "repo:shop") for text in ("old card", "new card"))
    store.learn(session("theirs", sh("make"), scopes=["repo:rival/shop"]))
    assert "new card" not in prompt(store, "repo:shop") + prompt(store, "repo:rival/shop")


def test_errors_with_one_fix_share_a_line(store):
    for name in ("carts", "coupons"):
        store.learn(session(name, fails("pytest t.py", "pytest: command not found"), sh("bin/test t.py")))
        store.learn(
            session(f"more {name}", fails("python -m pytest t.py", "No module named pytest"), sh("bin/test t.py"))
        )
    (line,) = [line for line in prompt(store).splitlines() if line.startswith("- ")]
    assert all(
        part in line for part in ("command not found", "No module named pytest", "Use `bin/test ...`. So too for")
    )


def test_commands_that_every_task_finds_unaided_leave_the_prompt(store):
    for n in range(8):
        assert ("just lint" in prompt(store)) == (2 <= n < 6)
        store.learn(session(f"task {n}", sh("just lint")))
    assert texts(store, "procedure") == ["Lint with `just lint`."]
