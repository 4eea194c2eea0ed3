"""This version and the first release in one fleet, with the release's own code on the other side."""

import subprocess
import sys
from datetime import timedelta

import pytest

import hardwon
from hardwon.decisions import SigningKey, Verifier
from hardwon.fleet import sidecar
from hardwon.fleet.nodes import known_nodes
from tests.fleet import acts
from tests.fleet.support import SHOP, Wire, Words, decide, knowledge, lesson, rows, score
from tests.server.support import eventually
from tests.support import free_port

pytestmark = pytest.mark.slow

KEY = SigningKey("5e" * 32)


def teach(store, clock):
    """Facts that the first release knows, some that it does not, and some with fields that it drops."""
    store.learn([lesson(f"new-{n}", tool="cancel") for n in range(2)])
    score(store, task="Please cancel order 17")
    store.cards.pin(store.cards.add("A new note.", scope=SHOP).id)
    panel = {"v": Verifier(lambda inputs, output: True, required=True)}
    decision = decide(store, "new", task_id="t", verifiers=panel, authority_pubkey=KEY.public_key, seed_inputs=True)
    store.decisions.report_feedback(KEY.feedback(decision, "GOOD", at=clock()))
    store.decisions.revoke(decide(store, "barred").task_id, blacklist=True, blacklist_ttl_ms=10**9)


def teach_as_released(old):
    old.do(acts.learn, lesson("old"))
    old.do(acts.score, True)
    old.do(acts.write, "An old note.")
    old.do(acts.decide, "old")


def facts_of(store):
    records = store.decisions.export_knowledge(task_type="ask")["hardwon"]["records"]
    found = rows(store) | {"tasks": [record for record in records if record["kind"] == "task"]}
    return {name: sorted(map(repr, found[name])) for name in ("evidence", "outcomes", "marks", "tasks")}


def test_a_released_pod_shares_with_a_new_central_and_fetches_what_it_skipped_once_upgraded(either_fleet, release):
    fleet, old, new = either_fleet, release(), either_fleet.open()
    teach(new, fleet.clock)
    teach_as_released(old)
    advisories = fleet.central.decisions.advisories
    advisories.add_admin(KEY.public_key)
    advisory = advisories.create({"topk": 9}, reason="More seeds.")
    advisories.approve(
        advisory.advisory_id, admin_node_id=KEY.public_key, signature=KEY.sign(advisory.approval_message)
    )
    advisories.apply(advisory.advisory_id)
    fleet.sync(new)

    skipped = old.sync(Wire(fleet.central))["skipped"]
    assert all("from central" in reason for reason in skipped)
    assert "A new note." in old.do(acts.texts) and old.do(acts.decide, "new")[1]
    old.sync(Wire(fleet.central))
    fleet.settle(new)
    assert "settle" in new.recall_error("refund", "Error: 409 order not ready", scopes=[SHOP]).prompt
    assert decide(new, "old").reused
    assert {one.id: bool(one.version) for one in known_nodes(fleet.central._context)}[old.do(acts.node)] is False

    upgraded = old.upgraded(fleet)
    fleet.settle(new, upgraded)
    assert facts_of(upgraded) == facts_of(new) == facts_of(fleet.central)
    assert upgraded.decisions.effective_options("ask").topk == 9
    upgraded.relearn()
    fleet.settle(upgraded, new)
    assert knowledge(upgraded) == knowledge(new) == knowledge(fleet.central)


def test_new_pods_share_through_a_released_central_and_send_it_the_rest_once_it_is_upgraded(fleet, release, backend):
    central, old, (a, b) = release(backend), release(), fleet.pods(2)
    teach(a, fleet.clock)
    teach_as_released(old)
    before = facts_of(a)
    for pod in (a, b, a):
        sidecar.sync(pod._context, central)
    assert facts_of(a) == before
    assert "A new note." in acts.texts(b) and decide(b, "new").reused

    fleet.central = central.upgraded(fleet)
    old.sync(Wire(fleet.central))
    fleet.settle(b, a, b)
    assert facts_of(a) == facts_of(b) == facts_of(fleet.central)
    assert knowledge(a) == knowledge(b) == knowledge(fleet.central)
    assert fleet.sync(a) == sidecar.SyncReport()


def test_a_page_that_an_old_server_took_during_an_upgrade_is_offered_again(fleet):
    class HalfUpgraded(Wire):
        def push(self, request):
            return super().push(request.model_copy(update={"facts": []})).model_copy(update={"version": ""})

    pod = fleet.open()
    pod.learn(lesson("r1"))
    sidecar.sync(pod._context, HalfUpgraded(fleet.central))
    fleet.sync(pod)
    assert knowledge(fleet.central) == knowledge(pod) != ([], [])


def test_a_released_pod_whose_clock_is_ahead_obeys_an_erasure_and_closes_no_window(fleet, release):
    old = release(clock=lambda: fleet.clock() + timedelta(days=3))
    old.do(acts.learn, lesson("r1", subject="ada"))
    decide(fleet.central, task_id="t")
    fleet.central.erase(subject="ada")
    old.sync(Wire(fleet.central))
    old.do(acts.settle)
    old.sync(Wire(fleet.central))
    assert (rows(fleet.central)["evidence"], old.do(acts.texts)) == ([], [])
    assert fleet.central.decisions.task("t").settlement is None


def test_a_new_sidecar_syncs_with_the_released_server_over_http(release_environment, tmp_path):
    line, port = [sys.executable, "-m", "hardwon", "--db", tmp_path / "central.db"], free_port()
    where = {"env": release_environment, "cwd": tmp_path}
    token = subprocess.check_output([*line, "tokens", "create"], text=True, **where).strip()
    options = {"central_url": f"http://127.0.0.1:{port}", "central_token": token, "sync_every_seconds": None}
    a, b = (hardwon.Store(tmp_path / name, embedder=Words(), **options) for name in ("a.db", "b.db"))

    def synced():
        try:
            return a.sync()
        except hardwon.SyncError:
            return None

    with a, b, subprocess.Popen([*line, "serve", "--port", str(port)], **where) as server:
        try:
            a.cards.add("A new note.", scope=SHOP)
            decide(a)
            assert eventually(synced, 120).skipped == b.sync().skipped == []
        finally:
            server.kill()
        assert knowledge(a) == knowledge(b)
