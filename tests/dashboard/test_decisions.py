import shlex

import pytest

from hardwon.decisions import NoQuorum, SigningKey
from tests.dashboard.support import Html, Visitor
from tests.decisions.test_similar_reuse import Stream
from tests.fleet.support import Words


def decide(store, id, *, bug=1, answer="P2", passes=lambda inputs, output: True, **options):
    verifiers = {"lint": passes}
    return store.decisions.decide(
        "triage", {"bug": bug}, executor=lambda _: answer, verifiers=verifiers, task_id=id, **options
    )


def tasks(page):
    return sorted(a["href"].partition("id=")[2] for a in page.all("a") if "/decisions/task" in a["href"])


@pytest.fixture
def key(store):
    made = SigningKey.generate()
    store.decisions.advisories.add_admin(made.public_key, name="ops")
    return made


def apply(store, key, changes, **narrowed):
    advisories = store.decisions.advisories
    one = advisories.create(changes, reason="Because.", **narrowed)
    advisories.approve(one.advisory_id, admin_node_id=key.public_key, signature=key.sign(one.approval_message))
    return advisories.apply(one.advisory_id)


def test_the_figures_of_reuse_lead_to_their_tasks(store, editor):
    for n in range(4):
        decide(store, f"t{n}")
    page = Html(editor.open("/decisions"))
    assert "Exact hits 75%" in page.text and "Executor calls saved 3" in page.text and "lint 4 " in page.text
    assert tasks(editor.follow(page, "75%")) == tasks(editor.follow(page, "3")) == ["t1", "t2", "t3"]
    assert len(tasks(editor.follow(page, "lint"))) == 4 and tasks(Html(editor.open("/decisions", verifier="x"))) == []
    assert "reused from t0" in editor.read("/decisions/task", id="t3")


def test_an_answer_that_was_later_rejected_is_shown_as_blacklisted(store, editor):
    decide(store, "first")
    decide(store, "second", answer="P1", passes=lambda inputs, output: output == "P1")
    page = Html(editor.open("/decisions"))
    assert '"P2" explored blacklisted' in page.text and '"P1" explored active' in page.text
    assert tasks(editor.follow(page, "Blacklisted")) == ["first"]
    assert "neither reused nor accepted again" in editor.read("/decisions/task", id="first")


def test_a_task_without_a_quorum_is_listed_with_its_error(store, editor):
    with pytest.raises(NoQuorum):
        decide(store, "refused", passes=lambda inputs, output: False)
    page = editor.follow(Html(editor.open("/decisions")), "Undecided")
    assert tasks(page) == ["refused"] and store.decisions.task("refused").error[:40] in page.text


def test_an_advisory_that_a_later_one_overrode_says_so_beside_the_values_in_force(store, editor, key):
    apply(store, key, {"reuse_max_attempts": 5}, task_type="triage", advisory_id="gone")
    apply(store, key, {"reuse_max_attempts": 4, "wait_ms": 7}, advisory_id="half")
    apply(store, key, {"reuse_max_attempts": 3}, advisory_id="all")
    apply(store, key, {"reuse_max_attempts": 2}, task_type="route", advisory_id="own")
    text = editor.read("/advisories")
    assert "triage overridden" in text and "Every task type partly overridden" in text and "route applied" in text
    in_force = [store.decisions.effective_options(type).reuse_max_attempts for type in ("triage", "route")]
    assert in_force == [3, 2] and "reuse_max_attempts 3 all" in text and "reuse_max_attempts 2 own" in text
    assert "reuse_max_attempts 5 gone" not in text and "wait_ms 7 half" in text


def test_the_signing_command_survives_a_shell_and_a_wrong_signature_gets_the_form_again(store, key):
    advisory = store.decisions.advisories.create({"reuse_max_attempts": 0}, reason="Why not.", advisory_id="it's $HOME")
    admin = Visitor(store, "admin")
    command = "hardwon keys sign " + admin.read("/advisories").partition("hardwon keys sign ")[2].partition(" --key")[0]
    message = shlex.split(command)[3]
    form = {"id": advisory.advisory_id, "admin": key.public_key}
    refused = admin.submit("/advisories/approve", **form, signature=key.sign(message.replace('"', "")))
    page = Html(refused)
    assert (refused.status_code, page.field("signature")) == (400, key.sign(message.replace('"', "")))
    assert "Check that you copied the whole command" in page.text and page.links("All") == ["/dashboard/advisories"]
    for _ in range(2):
        assert admin.submit("/advisories/approve", **form, signature=f"{key.sign(message)}\n").status_code == 200
    assert store.decisions.advisories.get(advisory.advisory_id).status == "approved"


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sqlite"])
def test_similar_reuse_shows_what_it_saved_and_how_its_checks_went(open_store, clock):
    store = open_store(embedder=Words(), background=False)
    reader, stream = Visitor(store, "read"), Stream(store.decisions, clock)
    stream.run(8)
    assert "off until more guesses prove right" in reader.read("/decisions", task_type="colour")
    reused = sorted(one.task_id for one in stream.run(22) if one.reused_similar)
    page = Html(reader.open("/decisions", task_type="colour"))
    assert reused and tasks(reader.follow(page, f"saved {len(reused)} executor calls")) == reused
    checks = store.decisions.metrics("colour").similar_checks
    assert len(tasks(reader.follow(page, f"{checks} that were compared"))) == checks
