"""What a script's cure may name, what its evidence may hold, and how places are told."""

import pytest

from hardwon import read_traces
from hardwon.lessons import place, script_lines
from hardwon.lessons.contrast.traits import Lead
from hardwon.lessons.model import Judgement
from hardwon.lessons.run import Run
from hardwon.lessons.script import Scripts
from tests.learning.support import about_errors, fails, hint, read, session, sh
from tests.learning.test_repositories import MISSING, crash, write

NOT_READY = "web.errors.NotReady: the registry is still empty"
NOISE = ["sys.path.insert(0, '.')", "logging.basicConfig()", "warnings.simplefilter('ignore')"]


@pytest.fixture
def backend():
    return "sqlite"


def mended(name, *added, error=NOT_READY, had=(), **options):
    failing = write("try.py", *had, "go()"), fails("python try.py", crash(error))
    return session(name, *failing, write("try.py", *had, *added, "go()"), sh("python try.py"), **options)


def cures(store):
    return [text.rpartition("unless it has ")[2] for text in about_errors(store)]


def as_run(made):
    (trace,) = read_traces(made)
    return Run(trace)


def test_the_line_that_is_tied_to_the_error_is_named_and_routine_ones_are_not(store):
    store.learn([mended(name, *NOISE, "web.start()") for name in ("carts", "coupons")])
    assert cures(store) == ["`web.start()`."]


def test_of_many_equally_likely_lines_none_is_named(store):
    store.learn([mended(name, "one()", "two()", "three()", "four()") for name in ("carts", "coupons")])
    assert cures(store) == []


def test_a_call_that_a_failing_script_had_gives_way(store):
    store.learn(mended("taxes", "two()", "three()", "four()", had=["one()"]))
    store.learn([mended(name, "one()", "two()", "three()", "four()") for name in ("a", "b", "c")])
    assert cures(store) == ["`two()`, `three()` and `four()`."]


def test_cures_of_different_tasks_are_alternatives(store):
    store.learn([mended(name, line) for name, line in zip("abcd", ["web.start()", "web.load()"] * 2, strict=True)])
    (text,) = cures(store)
    assert "`web.start()`" in text and "`web.load()`" in text and ", or else " in text


def test_catching_an_error_does_not_cure_it(store):
    caught = ["import traceback", "try:", "    go()", "except Exception:", "    traceback.format_exc(limit=0)"]
    store.learn([mended(name, *caught) for name in ("carts", "coupons")])
    assert cures(store) == []


def test_an_error_about_a_librarys_class_is_not_the_one_about_the_scripts(store):
    error = "RuntimeError: Model class {} has no label"
    store.learn([mended(name, "label = 'x'", error=error.format(f"__main__.{name}")) for name in ("Book", "Car")])
    assert "label" in hint(store, fails("python try.py", crash(error.format("__main__.Plane"))))
    assert hint(store, fails("python try.py", crash(error.format("web.extras.models.Tag")))) == ""


def test_a_script_of_one_line_is_known_again_with_one_more_argument(store):
    error = crash("UnicodeDecodeError: 'ascii' codec can't decode byte 0xe2")
    for name in ("carts", "coupons"):
        code = f"python - <<'EOF'\ns = open('{name}.py'%s).read()\nEOF"
        store.learn(session(name, fails(code % "", error), sh(code % ", encoding='utf-8'")))
    assert cures(store) == ["`encoding=...`."]


def test_one_runs_values_stay_out_of_the_evidence_of_an_untrusted_scope():
    run = as_run(mended("carts", "select('okafor', 'hiv')", scopes=["service:clinic"]))
    evidence = repr(list(Scripts().find(run, Judgement())))
    assert "select(" in evidence and "okafor" not in evidence and "hiv" not in evidence


def test_a_key_that_may_be_data_is_no_trait():
    run = as_run(session("carts", ("split", {"shares": {"okafor": 2, "limit": 3}}, "ok"), scopes=["service:pay"]))
    assert {key for _, key, _ in Lead("", run.privacy).traits(run.moves[0].call)} == {"limit"}


def counted(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda argument: calls.append(argument) or real(argument))
    return calls


def test_a_line_is_read_once_however_many_versions_have_it(monkeypatch):
    lines = counted(monkeypatch, script_lines, "_read")
    assert list(Scripts().find(as_run(mended("carts", "web.start()")), Judgement()))
    assert lines.count("go()") == 1


def test_a_runs_paths_are_gathered_once(monkeypatch):
    runs = counted(monkeypatch, place, "_existing")
    steps = [step for name in "abc" for step in (read(f"{name}.yml", MISSING), read(f"{name}.yaml"))]
    assert list(place.Places().find(as_run(session("carts", *steps)), Judgement()))
    assert len(runs) == 1


@pytest.mark.parametrize(
    ("folder", "shown"), [("/app/shop", "shop/db"), ("/app/shop/shop", "shop/db"), ("/home/a/shop", "db")]
)
def test_a_package_that_is_named_as_the_repository_is_not_taken_for_its_root(folder, shown):
    run = as_run(session("carts", ("Read", {"file_path": f"{folder}/db/a.py"}, "x")) | {"metadata": {}})
    assert run.relative(f"{folder}/db") == shown


def test_the_root_and_a_bare_name_are_told_in_words(store):
    store.learn(session("carts", read("lib/a.py", MISSING), read("a.py"), read("todos", MISSING)))
    assert {guess.text for guess in store.cards.guesses()} == {
        "`a.py` is at the repository's root, not in `lib`.",
        "The repository has no file or folder `todos`.",
    }
