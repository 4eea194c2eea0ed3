import pytest

from hardwon.calls.language import Reading
from hardwon.calls.registry import language_of, read_call
from tests.check.support import REPO, bash, instructed, objection


def test_a_forbidden_command_is_objected_to_in_the_operators_words(store):
    instructed(store, "Never run go test directly, always use make test.")
    assert "Never run go test directly" in objection(store, "go test ./...")
    assert objection(store, "make test") == ""
    assert store.check("bash", {"command": "go test"}, scopes=["repo:acme/other"]).prompt == ""


@pytest.mark.parametrize(
    ("named", "line", "is_run"),
    [
        ("go test", "cd api && CGO_ENABLED=0 go test -v ./... | tail -5", True),
        ("go test", "timeout 60 /usr/local/bin/go test", True),
        ("go test", "bash -c 'go build && go test'", True),
        ("go test", "make test", False),
        ("go test", "go build && make test", False),
        ("go test", "go vet test", False),
        ("go test", "echo go test", False),
        ("go test", "git commit -m 'go test'", False),
        ("go test", "cat > notes <<EOF\ngo test\nEOF", False),
        ("git push --force", "git -C api push origin main --force", True),
        ("git push --force", "git push --force-with-lease", False),
        ("git push --force", "git push && rm --force x", False),
        ("git push", "git stash push", False),
        ("rm -rf", "rm -f -r build", True),
        ("rm -rf", "rm -f build", False),
        ("--no-verify", "git commit --no-verify -m x", True),
        ("sudo", "sudo apt update", True),
        ("pytest", "uv run pytest", False),
        ("mocks", "ls mocks", False),
        ("make", "", False),
    ],
)
def test_a_command_is_recognised_only_where_the_line_runs_it(named, line, is_run):
    call = read_call(bash(line), Reading.of_nothing())
    assert language_of(call).runs(call, named, ()) is is_run


def test_what_the_instruction_recommends_is_not_objected_to(store):
    instructed(store, "Always use `go test -race` instead of `go test`.")
    assert objection(store, "go test ./...")
    assert objection(store, "go test -race ./...") == ""


def test_a_forbidden_tool_is_objected_to_under_its_servers_prefix_too(store):
    instructed(store, "Never call `drop_branch`.")
    assert store.check("mcp__git__drop_branch", {"name": "x"}, scopes=REPO).prompt
    assert store.check("list_branches", {}, scopes=REPO).prompt == ""


def test_an_archived_or_reversed_instruction_stops_nothing(store):
    instructed(store, "Never run `go test`.")
    (card,) = store.cards.list(kind="instruction")
    store.cards.archive(card.id)
    assert objection(store, "go test") == ""
    store.cards.restore(card.id)
    assert objection(store, "go test")
    store.cards.edit(card.id, "Always run `go test` before a commit.")
    assert objection(store, "go test") == ""
