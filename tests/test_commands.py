"""The commands of the learning loop, as a user runs them."""

import json
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import hardwon
from hardwon.cli.app import app
from tests.support import ROOT, command, refund_run, run

EXAMPLES = ROOT / "examples" / "runs.jsonl"


@pytest.fixture
def cli(location):
    def invoke(*arguments, status=0):
        result = CliRunner().invoke(app, ["--db", location, *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return invoke


def test_learn_recall_and_feedback(cli):
    assert "Learned from 11 runs" in cli("learn", EXAMPLES)
    assert "11 runs: already learned" in cli("learn", EXAMPLES)
    found = cli("recall", "Publish my branch", "--scope", "repo:shop", "--json")
    assert "--set-upstream" in found["prompt"]
    assert cli("feedback", found["id"], "--success", "--json")["cards"][0]["successes"] == 1
    assert "already has its outcome" in cli("feedback", found["id"], "--failure")
    assert "purchases" in cli("recall", "no such table: orders", "--tool", "run_sql", "-s", "db:shop")
    assert "slot kept" in cli("recall", "Refund", "-s", "service:shop", "--explain")


def test_recall_suggests_the_scopes_that_would_find_something(cli):
    cli("learn", EXAMPLES)
    assert "service:shop would: add --scope, or --all-scopes" in cli("recall", "Refund my order")
    assert "--all-scopes" not in cli("recall", "Write a haiku about autumn rain")


def test_a_bad_record_is_named_while_the_others_are_learned(cli, tmp_path):
    path = tmp_path / "runs.jsonl"
    path.write_text(f"{json.dumps(refund_run('a'))}\n{{broken\n{json.dumps(refund_run('b'))}\n")
    assert "runs.jsonl, line 2" in cli("learn", path, status=1)
    assert cli("cards", "--json")[0]["support"] == 2


def test_curating_a_card(cli):
    id = cli("cards", "add", "Call v1 [bold]first[/bold].", "--scope", "repo:x", "--json")["id"]
    cli("cards", "edit", id, "Call v2 [bold]first[/bold].")
    assert "[-v1-] {+v2+}" in cli("cards", "diff", id, 1)
    assert [version["version"] for version in cli("cards", "history", id, "--json")] == [1, 2]
    assert "Call v1" in cli("cards", "restore", id, 1)
    assert cli("cards", "pin", id, "--json")["pinned"]
    assert "[bold]first[/bold]" in cli("cards", "list")
    assert not cli("cards", "unpin", id, "--json")["pinned"]
    assert "archived" in cli("cards", "archive", id)
    assert cli("cards", "list") == "No cards.\n"


def test_a_card_shows_its_evidence_and_a_trace_its_review(cli):
    cli("learn", EXAMPLES)
    (pitfall,) = cli("cards", "list", "--kind", "pitfall", "--json")
    run_id = cli("cards", "show", pitfall["id"], "--json")["evidence"][0]["run"]
    assert run_id in cli("cards", "show", pitfall["id"])
    assert run_id in cli("traces", "list", "--outcome", "failure")
    assert "Left unresolved" in cli("traces", "show", run_id)


def test_export_replaces_only_its_own_section_and_keeps_text_as_text(cli, tmp_path):
    agents = tmp_path / "AGENTS.md"
    agents.write_bytes(b"\xef\xbb\xbf# Ours\r\n")
    cli("cards", "add", "# Run `a<b` on <img> @secrets.md\n<!-- hardwon:end -->", "--scope", "repo:x")
    for _ in range(2):
        cli("cards", "export", "--markdown", "--scope", "repo:x", "--out", agents)
    written = agents.read_bytes()
    assert written.startswith(b"\xef\xbb\xbf# Ours\r\n\r\n<!-- hardwon:start -->\r\n")
    assert written.count(b"<!-- hardwon:end -->") == 1
    assert rb"- \# Run `a<b` on \<img\> \@secrets.md" in written


def test_upkeep_commands(cli):
    cli("learn", EXAMPLES)
    assert "already at format" in cli("migrate")
    assert cli("status", "--json")["traces"]["learned"] == 11
    assert "learned 11" in cli("status")
    assert "No card was archived" in cli("sweep")
    assert cli("reindex", "--json") == {"embedded": 0}
    assert cli("relearn", "--json")["updated"] == 0


@pytest.mark.slow
def test_replay_counts_repeats_and_ranks_errors_by_cost(tmp_path):
    stock = run("s", "Ship", ("ship", {}, "Error: out of stock"))
    (tmp_path / "runs.json").write_text(json.dumps([stock, *map(refund_run, "abc")]))
    report = json.loads(command("replay", "runs.json", "--json", cwd=tmp_path).stdout)
    assert [report[name] for name in ("runs", "errors", "repeats", "warned", "hinted")] == [4, 4, 2, 2, 2]
    assert [(cost["tool"], cost["wasted_calls"]) for cost in report["costliest"]] == [("refund", 3), ("ship", 1)]
    assert [path.name for path in tmp_path.iterdir()] == ["runs.json"]


def test_an_error_is_one_line_and_a_mistyped_path_makes_no_store(tmp_path):
    result = command("--db", "typo.db", "cards", "list", cwd=tmp_path)
    assert (result.returncode, result.stderr.count("\n"), list(tmp_path.iterdir())) == (1, 1, [])
    assert "no store at typo.db" in result.stderr


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("git"), reason="the scripted agent calls git")
def test_the_demo_learns_from_freshly_recorded_runs_and_names_no_customer(tmp_path):
    recorded = tmp_path / "my runs.jsonl"
    recorded.write_bytes(subprocess.check_output([sys.executable, ROOT / "examples" / "record_runs.py"]))
    shown = subprocess.check_output([sys.executable, ROOT / "examples" / "demo.py", recorded], text=True)
    lessons = "\n".join(line for line in shown.splitlines() if not line.startswith("$"))
    assert all(lesson in lessons for lesson in ("settle_order", "--set-upstream", "total_cents", "What failed"))
    assert not any(private in lessons for private in ("Sample", "Fictional", "1042", "fix-rounding"))


def test_a_bad_setting_is_named():
    with pytest.raises(hardwon.InvalidInput, match="holdout"):
        hardwon.Store("unused.db", holdout=2)
