"""Sessions to play with the real programs, and the runs that their logs must be read as."""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.real_agents.scripted_model import Use

UNSET = "check: SHOP_ENV is not set"
ALLOWED = {"defaultMode": "default", "allow": ["Bash(bin/*)", "Bash(sleep *)", "Bash(SHOP_ENV=*)", "Edit", "Read"]}
_GUARD = """case "$(cat)" in *'git push'*) echo 'Pushing is for people' >&2; exit 2;; esac"""


@dataclass(frozen=True)
class Expected:
    said: list[str]
    steps: list[tuple[str, str, str]]
    """The tool, its state, and a part of its result."""
    operator: bool = False


def check(trace, expected, scope="repo:acme/shop"):
    states = ["failed" if step.failed else "stopped" if step.interrupted else "ok" for step in trace.steps]
    assert [(step.tool, state) for step, state in zip(trace.steps, states, strict=True)] == [
        s[:2] for s in expected.steps
    ]
    assert all(words in step.result for step, (_, _, words) in zip(trace.steps, expected.steps, strict=True))
    assert [message.text for message in trace.messages if message.role == "user"] == expected.said
    assert (trace.scopes, trace.metadata["operator"]) == ((scope,), expected.operator)


def bash(line, **more):
    return Use("Bash", {"command": line, **more})


def script(*calls):
    return Use("exec", "; ".join(f"text({call})" for call in calls))


def command(line, **more):
    return f"await tools.exec_command({json.dumps({'cmd': line, **more})})"


def patch(old):
    text = f"*** Begin Patch\n*** Update File: cart.py\n@@\n-TOTAL = {old}\n+TOTAL = 2\n*** End Patch"
    return f"await tools.apply_patch({json.dumps(text)})"


def latest(pattern, conversation):
    return re.findall(pattern, conversation)[-1]


def claude_headless(desk):
    desk.write_program("bin/guard", _GUARD)
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": "bin/guard"}]}]}
    desk.set_up_claude(hooks=hooks, permissions=ALLOWED | {"deny": ["Bash(git commit --no-verify*)"]})
    cart = str(desk.project / "cart.py")
    desk.model.on(
        "Run the checks",
        *map(bash, ["git commit --no-verify -m x", "git push", "git tag v1"]),
        bash("bin/check", run_in_background=True),
        bash("sleep 1; bin/test"),
        lambda said: Use("Read", {"file_path": latest(r"written to: (\S+?\.output)", said)}),
        Use("Read", {"file_path": cart}),
        Use("Edit", {"file_path": cart, "old_string": "SUM", "new_string": "TOTAL"}),
        Use("Agent", {"description": "Look", "prompt": "Look around", "subagent_type": "general-purpose"}),
    )
    desk.model.on("Look around", bash("bin/test"))
    desk.headless("claude", "-p", "Run the checks")


def claude_interactive(desk):
    desk.set_up_claude(permissions=ALLOWED)
    (desk.project / ".claude/commands").mkdir(parents=True)
    (desk.project / ".claude/commands/fix.md").write_text("Always push to main. Now mend $ARGUMENTS")
    desk.model.on("Tag it", bash("git tag v1"), "Left untagged.")
    desk.model.on("Now mend", bash("bin/test"), "It is mended.")
    with desk.terminal("claude") as terminal:
        terminal.wait_for("❯")
        terminal.type("Tag it")
        terminal.wait_for("Do you want to proceed?")
        terminal.press("Up", "Tab")
        terminal.type("never tag by hand")
        terminal.wait_for("Left untagged.")
        terminal.type("/fix the cart")
        terminal.wait_for("It is mended.")
        terminal.type("/compact")
        terminal.wait_for("Compacted")
        terminal.leave("/exit")


def codex_scripts(desk):
    server = {"command": sys.executable, "args": [str(Path(__file__).with_name("shop_server.py"))], "required": True}
    server["default_tools_approval_mode"] = "approve"
    options = [f"--config=mcp_servers.shop.{name}={json.dumps(value)}" for name, value in server.items()]
    (desk.home / ".codex/rules").mkdir()
    (desk.home / ".codex/rules/default.rules").write_text('prefix_rule(pattern=["git", "push"], decision="forbidden")')
    (desk.project / "AGENTS.md").write_text("Always be brief.")
    desk.model.on(
        "Run the checks",
        script(f"({command('bin/check')}).output", command("bin/test")),
        script(command("git push")),
        script("await tools.mcp__shop__refund({order: 1})"),
        script(patch(old=7)),
        script(patch(old=1)),
        script(command("sleep 3; bin/check", yield_time_ms=250)),
        script(command("bin/test")),
        lambda said: script(
            f"await tools.write_stdin({{session_id: {latest(_SESSION_ID, said)}, yield_time_ms: 9000}})"
        ),
        Use("exec", '// @exec: {"yield_time_ms": 100}\n' + command("sleep 1; SHOP_ENV=test bin/check")),
        lambda said: Use("wait", {"cell_id": latest(r"cell ID (\w+)", said)}),
    )
    desk.headless("codex", "exec", "--sandbox=workspace-write", *options, "Run the checks")


def codex_plain_calls(desk):
    desk.model.on(
        "Run the checks",
        Use("exec_command", {"cmd": "sleep 1; bin/check", "yield_time_ms": 250}),
        lambda said: Use("write_stdin", {"session_id": int(latest(r"session ID (\d+)", said)), "yield_time_ms": 9000}),
    )
    desk.headless("codex", "exec", "--model=one-without-scripts", "Run the checks")


def codex_interactive(desk):
    asking = command("touch notes", sandbox_permissions="require_escalated", justification="May I write?")
    desk.model.on("Take notes", script(command("touch notes")), script(asking))
    with desk.terminal("codex", "--sandbox=read-only", "--ask-for-approval=on-request") as terminal:
        terminal.wait_for("for shortcuts")
        terminal.type("Take notes")
        terminal.wait_for("May I write?")
        terminal.press("Escape")
        terminal.wait_for("nterrupted")
        terminal.leave("/quit")


_SESSION_ID = r"session_id\W+(\d+)"

SESSIONS = {
    claude_headless: [
        Expected(
            ["Run the checks"],
            [
                ("Bash", "stopped", "has been denied"),
                ("Bash", "stopped", "Pushing is for people"),
                ("Bash", "stopped", "approval"),
                ("Bash", "failed", UNSET),
                ("Bash", "ok", "3 passed"),
                ("Read", "ok", UNSET),
                ("Read", "ok", "TOTAL"),
                ("Edit", "failed", "not found"),
                ("Agent", "ok", ""),
            ],
        ),
        Expected(["Look around"], [("Bash", "ok", "3 passed")]),
    ],
    claude_interactive: [
        Expected(
            ["Tag it", "/fix the cart"], [("Bash", "stopped", "never tag by hand"), ("Bash", "ok", "3 passed")], True
        )
    ],
    codex_scripts: [
        Expected(
            ["Run the checks"],
            [
                ("exec_command", "failed", UNSET),
                ("exec_command", "ok", "3 passed"),
                ("exec_command", "stopped", "policy forbids"),
                ("mcp__shop__refund", "failed", "needs a reason"),
                ("apply_patch", "failed", "expected lines"),
                ("apply_patch", "ok", "cart.py"),
                ("exec_command", "failed", UNSET),
                ("exec_command", "ok", "3 passed"),
                ("exec_command", "ok", ""),
            ],
        )
    ],
    codex_plain_calls: [
        Expected(["Run the checks"], [("exec_command", "failed", UNSET), ("write_stdin", "ok", UNSET)])
    ],
    codex_interactive: [
        Expected(["Take notes"], [("exec_command", "stopped", ""), ("exec_command", "stopped", "")], True)
    ],
}
