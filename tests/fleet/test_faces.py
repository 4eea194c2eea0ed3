"""The routes, the commands, and the thread that syncs without being asked."""

import json
import os
import pty
import threading

import pytest

import hardwon
from hardwon.fleet.protocol import SyncError
from tests.fleet.support import Words, card_on, lesson, node
from tests.server.support import Api, eventually, serving, token_for
from tests.support import command, free_port, printed_by


@pytest.fixture(scope="module")
def central(tmp_path_factory):
    """A real server, with the settings that make a sidecar of it for a tenant."""
    location = tmp_path_factory.mktemp("central") / "central.db"
    token_for(location)
    with serving(location) as server:
        yield lambda tenant, role="write": {
            "tenant": tenant,
            "central_url": server.url,
            "central_token": token_for(location, role, tenant) + "\n",
        }


def test_erasing_and_retracting_over_http_need_an_admin_and_stay_within_its_tenant(fleet):
    api, other = Api(fleet.central), fleet.central.for_tenant("other")
    for store in (fleet.central, other):
        store.learn([lesson("r1"), lesson("r2")])
    for path in ("/v1/erase", "/v1/retract"):
        assert api.post(path, json={"run": "r1"}, headers=api.as_role("write")).status_code == 403
        assert api.post(path, json={}).status_code == 400
        assert api.post(path, json={"run": "r1", "nod": "typo"}).is_client_error
    assert api.post("/v1/erase", json={"tenant": "other"}).status_code == 400
    assert card_on(fleet.central).support == 2
    assert api.post("/v1/retract", json={"run": "r1"}).json()["traces"] == 0
    assert api.post("/v1/erase", json={"run": "r2"}).json()["traces"] == 1
    assert (card_on(fleet.central), card_on(other).support) == (None, 2)
    assert api.post("/v1/erase", json={"tenant": "default"}).json()["traces"] == 1
    assert api.get("/v1/cards").is_success  # the tokens stay, for sidecars to hear of it


@pytest.mark.slow
def test_a_sidecar_syncs_by_itself_and_hands_in_the_rest_when_it_closes(central, fleet):
    settings = central("periodic")
    reader = fleet.open(**settings, sync_every_seconds=0.05)
    with fleet.open(**settings, sync_every_seconds=3600, deadline_seconds=60) as writer:
        writer.learn(lesson("r1"))
    assert eventually(lambda: card_on(reader)).support == 1
    reader.close()
    assert "hardwon-sync" not in [thread.name for thread in threading.enumerate()]


def test_a_sidecar_learns_and_recalls_while_central_is_down_and_then_catches_up(central, fleet, tmp_path, caplog):
    settings = central("outage")
    down = settings | {"central_url": f"http://127.0.0.1:{free_port()}", "sync_every_seconds": 0.01}
    with hardwon.Store(tmp_path / "pod.db", embedder=Words(), **down) as pod:
        pod.learn(lesson("r1"))
        assert pod.recall("Please refund order 3", scopes=["service:shop"]).prompt
        with pytest.raises(SyncError, match="cannot be reached"):
            pod.sync()
    assert caplog.text.count("Sync failed") == 1 and settings["central_token"].strip() not in caplog.text
    assert fleet.open(tmp_path / "pod.db", **settings, sync_every_seconds=None).sync().pushed > 0


def test_a_refusal_names_its_cause(central, fleet):
    refusals = {
        "mistyped, revoked": central("a") | {"central_token": "hw_wrong"},
        "write role": central("a", "read"),
        "token is for the tenant 'a'": central("a") | {"tenant": "b"},
    }
    for cause, settings in refusals.items():
        with pytest.raises(SyncError, match=cause):
            fleet.open(**settings, sync_every_seconds=None).sync()


@pytest.mark.slow
def test_the_sync_command_fills_a_new_store_and_nodes_lists_its_teachers(central, fleet, tmp_path):
    settings = central("commands")
    teacher = fleet.open(**settings, sync_every_seconds=None)
    teacher.learn(lesson("r1"))
    pushed = teacher.sync().pushed
    env = os.environ | {f"HARDWON_{name.upper()}": value for name, value in settings.items()}
    done = command("--db", tmp_path / "new.db", "sync", env=env)
    assert done.stdout == f"Facts pushed: 0; pulled: {pushed}; skipped: 0.\n", done.stderr
    listed = json.loads(command("--db", tmp_path / "new.db", "nodes", "--json", env=env).stdout)
    assert [(one["id"], one["runs"]) for one in listed if not one["is_this_store"]] == [(node(teacher), 1)]


@pytest.mark.slow
def test_erase_asks_first_and_does_nothing_without_a_yes(fleet):
    fleet.central.learn(lesson("r1", subject="ada"))
    line = ("--db", fleet.location, "erase", "--subject", "ada")
    assert "Add --yes" in command(*line, input="y\n").stderr
    for answer, left in ((b"n\n", 1), (b"y\n", 0)):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        done = command(*line, stdin=terminal)
        os.close(keyboard)
        os.close(terminal)
        assert "Erase subject 'ada' of tenant 'default'?" in done.stderr
        assert (done.returncode, len(fleet.central.traces.list())) == (left, left)


def test_backup_restore_and_retract_as_commands(fleet, tmp_path):
    fleet.central.learn(lesson("r1"))
    saved, restored = tmp_path / "saved.db", tmp_path / "restored.db"
    assert "traces: 1" in printed_by("--db", fleet.location, "backup", saved)
    assert saved.stat().st_mode & 0o077 == 0
    assert json.loads(printed_by("--db", restored, "restore", saved, "--json"))["node"] == node(fleet.central)
    done = printed_by("--db", restored, "retract", "--node", node(fleet.central), "--yes", "--json")
    assert json.loads(done)["cards_removed"] == len(fleet.central.cards.list())
