import json
from pathlib import Path

import pytest
from pydantic import BaseModel
from typer.testing import CliRunner

from hardwon import Conflict, InvalidInput
from hardwon.cli.app import app
from hardwon.decisions import BadSignature, NoQuorum
from tests.support import command

DECIDE = ["decisions", "decide", "sum", "[1, 2]", "--executor", f"{__name__}:add", "--verifier", "p=policy"]


def add(request):
    return sum(request.inputs)


class Sum(BaseModel):
    total: int


def add_typed(request):
    return Sum(total=add(request))


def is_three(inputs, output):
    return output.total == 3


def refuse(inputs, output):
    return False


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text(*line, stdin=None):
    result = CliRunner().invoke(app, list(line), input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def data(*line, **options):
    return json.loads(text(*line, "--json", **options))


def test_deciding_twice_reuses_and_every_listing_shows_it():
    assert "3" in text(*DECIDE, "--task-id", "one")
    assert data(*DECIDE, "--task-id", "two")["reused_from"] == "one"
    for line, shown in [
        (["list"], "two"),
        (["show", "two"], "one"),
        (["tasks"], "finalized"),
        (["types"], "sum"),
        (["lookups"], "two"),
        (["lookup", "sum", "[1,2]"], "Exact"),
        (["reputation"], "2000"),
        (["metrics", "--every", "day", "--days", "1"], "sum"),
        (["options", "sum", "--set", "topk=77"], "77"),
        (["aggregate", "run-7", '{"a": {"decision": "yes"}, "b": {"decision": "no"}}'], "STOCHASTIC"),
        (["sweep"], "settled"),
    ]:
        assert shown in text("decisions", *line)
        assert shown in json.dumps(data("decisions", *line))
    assert data("decisions", "metrics")[0]["executor_calls_saved"] == 1


def test_a_declared_version_and_cost_reach_the_task():
    declared = ["--verifier-version", "p=2"]
    data(*DECIDE, *declared, "--verifier-cost", "p=7", "--task-id", "t")
    assert data("decisions", "show", "t")["verify_cost_units"] == 7
    assert data("decisions", "lookup", "sum", "[1,2]", *declared)["hits"][0]["hit_type"] == "Exact"
    assert data("decisions", "lookup", "sum", "[1,2]")["hits"][0]["hit_type"] == "Similar"


def test_a_required_verifier_and_an_expiring_ban():
    data(*DECIDE)
    panel = ["--verifier", "q=policy", "--verifier", f"guard={__name__}:refuse"]
    assert data(*DECIDE, *panel)["reused"]
    with pytest.raises(NoQuorum, match="required guard"):
        data(*DECIDE, *panel, "--verifier-required", "guard", "--set", "blacklist_ttl_ms=60000")
    (entry,) = data("blacklist", "list")
    assert entry["expires_at"][:10] in text("blacklist", "list")


def test_a_model_types_the_output_and_a_lookup_explains_itself():
    functions = ["--executor", f"{__name__}:add_typed", "--verifier", f"three={__name__}:is_three"]
    line = [*DECIDE[:4], *functions, "--set", f"output_schema={__name__}:Sum"]
    assert '{"total": 3}' in text(*line)
    assert data(*line)["output"] == {"total": 3}
    shown = text("decisions", "lookup", "sum", "[1,2]", "--set", "seed_inputs=true")
    assert "another output_schema" in shown
    assert "Decided for [1, 2]" in shown


def test_feedback_signed_with_a_commit_hash_counts_in_its_own_tenant_only():
    owned = [*DECIDE, "--task-id", "t", "--set", f"authority_pubkey={text('keys', 'new', 'a.key').strip()}"]
    commit, _ = (data("--tenant", tenant, *owned)["final_commit_hash"] for tenant in "ab")
    assert commit in text("--tenant", "a", "decisions", "show", "t")
    signed = text("--tenant", "a", "keys", "sign-feedback", "t", "BAD", "--key", "a.key", "--commit", commit)
    with pytest.raises(BadSignature, match="another tenant"):
        text("--tenant", "b", "decisions", "feedback", "-", stdin=signed)
    assert "BAD" in text("--tenant", "a", "decisions", "feedback", "-", stdin=signed)


def test_the_steps_revoking_and_clearing():
    assert "EXPLORE" in text("decisions", "begin", "sum", "[1]", "--verifier", "a", "--task-id", "t")
    assert "approved" in text("decisions", "verdict", "t", "1", "passed", "--verifier", "a")
    assert data("decisions", "finalize", "t", "1", "--evidence", '[{"uri": "u", "digest": "d"}]')["evidence"]
    assert data("decisions", "revoke", "t", "--blacklist")["status"] == "revoked"
    (entry,) = data("blacklist", "list")
    assert entry["id"] in text("blacklist", "list")
    assert "Cleared" in text("blacklist", "clear", entry["id"])
    opened = data("decisions", "begin", "sum", "-", "--verifier", "a", stdin="[2]")
    assert data("decisions", "abandon", opened["task_id"])["state"] == "failed"


def test_keys_sign_feedback_and_approvals():
    public = text("keys", "new", "a.key").strip()
    assert Path("a.key").stat().st_mode & 0o077 == 0
    with pytest.raises(Conflict):
        text("keys", "new", "a.key")
    data(*DECIDE, "--task-id", "t", "--set", f"authority_pubkey={public}")
    signed = text("keys", "sign-feedback", "t", "GOOD", "--key", "a.key")
    assert "+196" in text("decisions", "feedback", "-", stdin=signed)

    text("admins", "add", public, "--name", "ops")
    a, b, c = (data("advisories", "create", "--set", "topk=5", "--reason", "why not", "--id", id) for id in "abc")
    signature = text("keys", "sign", a["approval_message"], "--key", "a.key").strip()
    text("advisories", "approve", "a", "--admin", public, "--signature", signature)
    text("advisories", "approve", b["advisory_id"], "--key", "a.key")
    text("advisories", "apply", "a", "--hash", a["suggested_policy_hash"])
    text("advisories", "reject", c["advisory_id"])
    assert [one["status"] for one in data("advisories", "list")] == ["rejected", "approved", "applied"]
    assert data("decisions", "options", "sum")["topk"] == 5
    text("admins", "remove", public)
    assert data("admins", "list") == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_is_imported_however_an_editor_saved_it(encoding):
    data(*DECIDE)
    assert text("knowledge", "export", "--task_type", "sum", "--out", "k.json") == "exported k.json\n"
    Path("k.json").write_text(Path("k.json").read_text(), encoding=encoding, newline="\r\n")
    text("--db", "other.db", "knowledge", "import", "k.json")
    assert data("--db", "other.db", *DECIDE)["reused"]


@pytest.mark.slow
def test_mistakes_are_named_and_overwrite_nothing():
    data(*DECIDE)
    Path("cut.json").write_text('{"decision_memory": [')
    for line, complaint in [
        (["knowledge", "export", "--task_id", "t", "--out", "hardwon.db"], "the store itself"),
        (["knowledge", "import", "cut.json"], "cut.json is not JSON"),
        (["decisions", "lookup", "sum", "sky"], "its own quotes"),
        ([*DECIDE, "--set", "subject=1"], "no option 'subject'"),
        ([*DECIDE, "--verifier", "q=nowhere:f"], "nowhere"),
        (["keys", "show", "cut.json"], "holds no key"),
    ]:
        with pytest.raises(InvalidInput, match=complaint):
            text(*line)

    both = command("knowledge", "export", "--task_id", "t", "--task_type", "sum", "--out", "k.json")
    assert (both.returncode, "exactly one" in both.stderr, Path("k.json").exists()) == (1, True, False)


@pytest.mark.parametrize(
    ("verifier", "message"), [("p=policy", "same name"), (f"q={__name__}", "is a module. Name its function")]
)
def test_a_verifier_that_would_not_be_asked_is_refused(verifier, message):
    with pytest.raises(InvalidInput, match=message):
        text(*DECIDE, "--verifier", verifier)


def test_an_export_of_a_mistyped_task_type_says_that_it_is_empty():
    text(*DECIDE)
    for task_type, is_empty in (("sum", False), ("sun", True)):
        result = CliRunner().invoke(app, ["knowledge", "export", "--task_type", task_type, "--out", "out.json"])
        assert (result.stdout, "holds no decision" in result.stderr) == ("exported out.json\n", is_empty)
