"""Which words of a shell command reach a card."""

import pytest

from hardwon.calls.language import Reading
from hardwon.calls.shell_commands import read_command
from hardwon.calls.shell_syntax import simple_commands
from hardwon.privacy.origins import Privacy
from hardwon.traces.model import Step, Trace
from tests.learning.support import about_errors, fails, session, sh


@pytest.fixture
def backend():
    return "sqlite"


def command(line, *, trusted=False, error=""):
    trace = Trace("", subject="ngozi", steps=(Step("Bash", {"command": "report"}, error, failed=True),))
    return read_command(simple_commands(line)[0], Reading(Privacy(trace), trusted))


@pytest.mark.parametrize(
    ("line", "shape"),
    [
        ("python clients/okafor/tax.py", "python <script>"),
        ("python okafor_biopsy.py", "python <script>"),
        ("./okafor.sh", "<script>"),
        ("/srv/okafor/bin/python -V", ".../python -V"),
        ("crm okafor show", "crm ..."),
        ("crm add okafor", "crm add ..."),
        ("make okafor-tests", "make ..."),
        ("sudo -u okafor report", "sudo -u ... report"),
        ("sudo -uokafor report", "sudo -u ... report"),
        ("sudo --user okafor report", "sudo --user ... report"),
        ("report -Dokafor", "report -D..."),
        ("pip install okafor-divorce", "pip install ..."),
        ("docker compose up -d okafor", "docker compose up -d ..."),
        ("PYTHONPATH=/srv/okafor report", "PYTHONPATH=... report"),
    ],
)
def test_a_name_that_only_a_call_holds_is_masked(line, shape):
    assert command(line, error="okafor: permission denied").shape == shape


@pytest.mark.parametrize(
    "line",
    [
        "python tests/runtests.py --noinput",
        "/usr/bin/python3 manage.py migrate",
        "./gradlew build",
        "sudo -u www-data kubectl get",
        "gh pr list",
        "tar -xzvf",
        "find -maxdepth",
        "gcc -Werror",
        "pip install pyyaml",
        "pip install httpx",
    ],
)
def test_the_words_of_programs_are_shown_in_any_scope(line):
    error = "ModuleNotFoundError: No module named 'yaml'\nbash: httpx: command not found"
    assert command(line, error=error).shape == line


@pytest.mark.parametrize(
    ("line", "shape"),
    [
        ("PYTHONPATH=/testbed:$PYTHONPATH pytest", "PYTHONPATH=/testbed:$PYTHONPATH pytest"),
        ("export JAVA_HOME=/usr/lib/jvm/java-17", "export JAVA_HOME=/usr/lib/jvm/java-17"),
        ("docker compose up -d db", "docker compose up -d db"),
        ("GOPATH=/home/okafor/go make", "GOPATH=~/go make"),
        ("DATA=/srv/ngozi/in make", "DATA=... make"),
        ("API_TOKEN=abc/def make", "API_TOKEN=... make"),
        ("SEED=/x9Kq2LmZ7pRt4Vw/b make", "SEED=... make"),
        ("DB=postgres://app:hunter@db/shop make", "DB=... make"),
        ("docker compose up -d ngozi", "docker compose up -d ..."),
        ("docker exec -u okafor app", "docker exec -u ..."),
    ],
)
def test_a_repository_shows_its_own_places_and_services_but_no_secret_or_person(line, shape):
    assert command(line, trusted=True).shape == shape


def test_a_respelled_program_keeps_its_options(store):
    missing = fails("docker-compose up -d", "bash: docker-compose: command not found")
    store.learn(session("carts", missing, sh("docker compose up -d")))
    assert "Use `docker compose up -d`." in about_errors(store)[0]


def test_an_unfinished_sed_script_full_of_backslashes_is_read():
    assert [write.text for write in command("sed -i 's/" + r"\a" * 200 + "' f.py").writes] == [""]
    assert [write.text for write in command(r"sed -i 's/a\/b/c\/d/' f.py").writes] == ["c/d"]
