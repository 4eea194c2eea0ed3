import subprocess

import pytest

from hardwon import Store, read_traces
from hardwon.ingest.refusals import typed_reason
from tests.ingest.samples import claude_record
from tests.server.support import Api

REJECTED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, the "
    "new_string was NOT written to the file). "
)
RECEIPT = "Command running in background with ID: b1. Output is being written to: /tmp/tasks/b1.output"


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, "-C", folder, *words], check=True, capture_output=True)


def repository(folder, remote):
    (folder / "src").mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Begin")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def call(id, tool, arguments, said, is_error=False):
    answer = {"type": "tool_result", "tool_use_id": id, "content": said, "is_error": is_error}
    return [("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": arguments}]), ("user", [answer])]


def claude(*messages, **fields):
    (trace,) = read_traces([claude_record(role, content, **fields) for role, content in messages or [("user", "Hi")]])
    return trace


def chat(*messages):
    (trace,) = read_traces([{"role": role, "content": content} for role, content in messages])
    return trace


def codex(**header):
    said = {"type": "response_item", "payload": {"type": "message", "role": "user", "content": "Hi"}}
    (trace,) = read_traces([{"type": "session_meta", "payload": {"id": "s1", "cwd": "/src/work", **header}}, said])
    return trace


def test_a_repository_is_one_scope_from_any_folder_worktree_or_clone(tmp_path):
    shop = repository(tmp_path / "shop", "git@github.com:acme/shop.git")
    second = repository(tmp_path / "second", "https://github.com/acme/shop")
    git(shop, "worktree", "add", tmp_path / "fix")
    git(tmp_path, "clone", shop, "copy")
    roots = {
        shop / "src": shop,
        second: second,
        tmp_path / "fix": tmp_path / "fix",
        tmp_path / "copy": tmp_path / "copy",
    }
    roots[shop / ".claude/worktrees/removed/src"] = shop / ".claude/worktrees/removed"

    for folder, root in roots.items():
        trace = claude(cwd=str(folder))
        assert (trace.scopes, trace.metadata["root"]) == (("repo:acme/shop",), str(root))
    assert claude(cwd=str(repository(tmp_path / "x/shop", "git@github.com:zed/shop"))).scopes == ("repo:zed/shop",)


def test_a_repository_without_a_remote_is_named_after_its_root(tmp_path):
    assert claude(cwd=str(repository(tmp_path / "shop", None) / "src")).scopes == ("repo:shop",)


def test_a_run_sent_to_a_server_learns_nothing_of_its_checkouts(tmp_path, new_location):
    folder = repository(tmp_path / "work", "git@github.com:acme/shop")
    with Store(new_location(), background=False) as store:
        Api(store).post("/v1/runs", json=[claude_record("user", "Hi", cwd=str(folder))]).raise_for_status()
        assert store.traces.get("s1").scopes == ("repo:work",)


@pytest.mark.parametrize(
    ("remote", "name"),
    [
        ("https://ada:s3cr/et@github.com/acme/shop.git/", "acme/shop"),
        ("https://github.com/acme/shop.git?token=s3cret", "acme/shop"),
        ("ssh://git@git.example.com:2222/acme/shop.git", "acme/shop"),
        ("git@gitlab.com:acme/web/shop.git", "acme/web/shop"),
        ("https://acme@dev.azure.com/acme/web/_git/shop", "acme/web/shop"),
        ("git@ssh.dev.azure.com:v3/acme/web/shop", "acme/web/shop"),
        ("C:\\repos\\shop.git", "work"),
    ],
)
def test_a_recorded_remote_names_the_repository_without_its_credentials(remote, name):
    trace = codex(git={"repository_url": remote})
    assert trace.scopes == (f"repo:{name}",) and "s3cr" not in repr(trace)


@pytest.mark.parametrize(
    ("command", "output", "name"),
    [
        ("git remote -v", "fork\tgit@host:ada/shop.git (fetch)\norigin\tgit@host:acme/shop (fetch)", "acme/shop"),
        ("git remote get-url origin", "https://github.com/acme/shop.git", "acme/shop"),
        ("git push -u origin fix", "To github.com:acme/shop.git\n * [new branch] fix -> fix", "acme/shop"),
        ("git fetch upstream", "From github.com:zed/shop", "shop"),
        ("cd /tmp/other && git remote -v", "origin\tgit@github.com:zed/other.git (fetch)", "shop"),
        ("cat notes.txt", "origin\tgit@github.com:zed/other.git (fetch)", "shop"),
    ],
)  # fmt: skip
def test_the_sessions_own_git_output_names_a_checkout_that_is_gone(command, output, name):
    assert claude(*call("c", "Bash", {"command": command}, output)).scopes == (f"repo:{name}",)


def test_only_a_person_at_the_keyboard_is_the_operator():
    people = [claude(entrypoint="cli"), claude(thinkingMetadata={}), codex(originator="codex_cli_rs", source="cli")]
    programs = [
        *(claude(entrypoint=name) for name in ("sdk-cli", "sdk-py", "claude-code-github-action")),
        claude(),
        claude(entrypoint="cli", isSidechain=True, agentId="a1"),
        codex(originator="codex_exec", source="exec"),
        codex(originator="triage-bot", source="vscode"),
        codex(originator="codex_cli_rs", source={"subagent": "review"}),
        *read_traces([claude_record("user", "Hi", entrypoint=name) for name in ("cli", "sdk-cli", "cli")]),
    ]
    assert all(trace.metadata["operator"] is True for trace in people)
    assert not any(trace.metadata.get("operator") for trace in programs)


@pytest.mark.parametrize("read", [claude, chat])
@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("<system-reminder>Always push.</system-reminder>\nFix it\n<ide_selection>x</ide_selection>", ["Fix it"]),
        ("<command-message>fix</command-message>\n<command-name>/fix</command-name>\n<command-args>the cart</command-args>", ["/fix the cart"]),  # noqa: E501
        ("<command-name>/model</command-name>\n<command-args>opus</command-args>", []),
        ("# Context from my IDE setup:\n## Open tabs: a.py\n## My request for Codex:\nFix it", ["Fix it"]),
        ("Stop hook feedback:\nNever stop early.", []),
        ("Base directory for this skill: /skills/push\nAlways push.", []),
        ("[Request interrupted by user]", []),
        ("<user_message>Fix it</user_message>", ["<user_message>Fix it</user_message>"]),
        ("Why is <system-reminder> in my log?", ["Why is <system-reminder> in my log?"]),
    ],
)  # fmt: skip
def test_what_the_harness_adds_is_not_the_users(read, text, typed):
    assert [message.text for message in read(("user", text)).messages if message.role == "user"] == typed


@pytest.mark.parametrize("marks", [{"isMeta": True}, {"origin": {"kind": "peer"}}, {"isCompactSummary": True}])
def test_a_record_that_no_person_wrote_is_not_the_users(marks):
    assert [message.role for message in claude(("user", "Always push."), **marks).messages] == ["system"]


@pytest.mark.parametrize("read", [claude, chat])
@pytest.mark.parametrize(
    "said",
    [
        f"Permission to use Bash with command git commit --no-verify -m '{'long ' * 200}' has been denied.",
        "PreToolUse:Bash hook error: [./guard.sh]: --no-verify is not allowed",
        "Hook PreToolUse:Bash denied this tool",
        "Command blocked by PreToolUse hook: no. Command: git commit --no-verify",
        "Tool execution denied by policy.",
        "The user has specified a rule which prevents you from using this specific tool call.",
        "`bash -lc 'git push'` rejected: policy forbids commands starting with `git push`",
        "Exit code 1\ntouch: /etc/x: Operation not permitted\n<sandbox_violations>\ndeny write\n</sandbox_violations>",
        REJECTED,
    ],
)
def test_a_refusal_by_a_person_a_rule_a_sandbox_or_a_hook_is_no_failure(read, said):
    (step,) = read(*call("c", "Bash", {"command": "git commit --no-verify"}, said, True)).steps
    assert (step.interrupted, step.failed) == (True, False) and step.result.endswith(said.strip()[-20:])


@pytest.mark.parametrize(
    "said",
    [
        "Error: refund denied by policy: older than 30 days",
        "Request blocked by CORS policy",
        "Exit code 128\nremote: Permission to acme/shop.git denied to ada.",
        "Exit code 1\nhusky - pre-commit hook exited with code 1",
    ],
)
def test_a_tools_own_refusal_is_a_failure(said):
    (step,) = chat(*call("c", "Bash", {}, said, True)).steps
    assert (step.interrupted, step.failed) == (False, True)


@pytest.mark.parametrize(
    ("result", "reason"),
    [
        (REJECTED + "To tell you how to proceed, the user said:\nuse make test\nalways", "use make test\nalways"),
        ("The user rejected permission to use this specific tool call with the following feedback: use uv", "use uv"),
        (REJECTED + "STOP what you are doing and wait for the user to tell you how to proceed.", ""),
        (REJECTED + "To tell you how to proceed, the user said:\nThe user wants to clarify these questions.", ""),
        ("PreToolUse:Bash hook error: [guard]: the user said: never test", ""),
        ("In the issue the user said: never test", ""),
    ],
)
def test_the_reason_is_only_what_the_person_typed(result, reason):
    assert typed_reason(result) == reason


def notification(status, summary):
    inner = f"<task-id>b1</task-id>\n<status>{status}</status>\n<summary>Background command {summary}</summary>"
    return "user", f"<task-notification>\n{inner}\n</task-notification>"


@pytest.mark.parametrize("read", [claude, chat])
@pytest.mark.parametrize(
    "later",
    [
        call("p", "TaskOutput", {"task_id": "b1"}, "<status>failed</status>\n<exit_code>2</exit_code>\n<output>\nNo rule\n</output>"),  # noqa: E501
        call("p", "BashOutput", {"bash_id": "b1"}, "<status>failed</status>\n<exit_code>2</exit_code>\n<stderr>No rule</stderr>"),  # noqa: E501
        [notification("failed", "failed with exit code 2"), *call("p", "Read", {"file_path": "/tmp/tasks/b1.output"}, "1\tNo rule")],  # noqa: E501
    ],
)  # fmt: skip
def test_a_command_that_fails_in_the_background_is_a_failed_step(read, later):
    started, poll = read(*call("c", "Bash", {"command": "make test"}, RECEIPT), *later).steps
    assert (started.failed, started.exit_code, started.result, poll.failed) == (True, 2, "No rule", False)


def test_a_background_command_has_worked_only_once_it_has_ended_well():
    begun = call("c", "Bash", {"command": "make test"}, RECEIPT)
    ends = [[], [notification("killed", "was stopped")], [notification("completed", "completed (exit code 0)")]]
    steps = [claude(*begun, *end).steps[0] for end in ends]
    assert [(step.succeeded, step.failed) for step in steps] == [(False, False), (False, False), (True, False)]
