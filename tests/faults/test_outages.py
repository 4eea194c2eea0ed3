"""A store that is locked or silent costs its own tenant some lessons, and nobody anything else."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx2
import pytest

import hardwon
from hardwon.db import waits
from hardwon.live import spool
from hardwon.server import worker
from hardwon.server.settings import ServerSettings
from tests.faults.support import python, quick_store, wait_until
from tests.fleet.support import SHOP, everything
from tests.server.support import Api
from tests.support import ROOT, refund_run

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@contextmanager
def locked(location, tenant="default"):
    with quick_store(location, background=False, tenant=tenant) as other, other._context.write():
        yield


def refund(face, id, subject=None):
    with face.task("Refund order 17", scopes=[SHOP], id=id, subject=subject) as task:
        task.step("refund", {"order": 17, "token": SECRET}, error="409 order not settled")
        task.step("settle", {"order": 17}, result="ok")
        task.step("refund", {"order": 17, "token": SECRET}, result="refunded")
        task.succeed()
    return task


def runs(store):
    return sorted(run.id for run in store.traces.list())


def test_a_tenant_whose_lock_is_held_takes_nothing_from_the_others(new_location):
    location = new_location("postgresql")
    with quick_store(location, deadline_seconds=1) as store, ThreadPoolExecutor(40) as pool:
        stuck, other = store.for_tenant("stuck"), store.for_tenant("other")
        other.cards.add("Settle an order before you refund it.", scope=SHOP)
        with quick_store(location, background=False, tenant="stuck") as earlier:
            earlier.submit(refund_run("queued"))
        with locked(location, "stuck"):
            store._background.wake(stuck._context)
            list(pool.map(lambda n: refund(stuck, f"r{n}"), range(40)))
            assert "Settle" in refund(other, "theirs").prompt
            wait_until(lambda: other.traces.get("theirs").status == "learned")
            other.flush()
            store.retract(run="unknown")
        store.flush()
        assert len(runs(stuck)) == 41


@pytest.mark.slow
def test_a_server_and_its_worker_go_on_for_the_other_tenants(new_location, monkeypatch):
    monkeypatch.setattr(worker, "STUCK_SECONDS", 0.2)
    location = new_location("postgresql")
    with quick_store(location, background=False) as store, Api(store) as api, ThreadPoolExecutor(60) as pool:
        store.submit(refund_run("queued"))
        theirs = hardwon.Client(str(api.base_url), token=api.token("write", "other"), http_client=api)
        with locked(location):
            held = [pool.submit(api.post, "/v1/runs", json=refund_run(f"r{n}")) for n in range(60)]
            wait_until(lambda: len(waits._since) > 32)
            time.sleep(0.5)  # for the rest of the requests to take what they can
            theirs.submit(refund_run("theirs"))
            (working := worker.Worker(store, ServerSettings())).work()
            wait_until(lambda: theirs.traces.get("theirs").status == "learned")
            assert not any(request.done() for request in held)
        assert {request.result().status_code for request in held} == {202}
        working.drain()
        assert store.status().traces["learned"] == 61


AGENT = """
import sys, hardwon
from tests.faults.support import quick_store
from tests.faults.test_outages import refund

where, ending = sys.argv[1:]
remote = where.startswith("http")
face = hardwon.Client(where, token="t", deadline_seconds=0.2) if remote else quick_store(where, deadline_seconds=0.2)
refund(face, "last")
if ending == "close":
    face.close()
"""


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["close", "exit"])
@pytest.mark.parametrize("trouble", ["sqlite", "postgresql", "silent server"])
def test_the_agents_process_ends_with_a_warning_while_the_store_still_has_not_answered(new_location, trouble, ending):
    with ExitStack() as stack:
        if trouble == "silent server":
            where = f"http://127.0.0.1:{stack.enter_context(socket.create_server(('127.0.0.1', 0))).getsockname()[1]}"
        else:
            with quick_store(where := new_location(trouble), background=False) as store:
                store.submit(refund_run("queued"))
            stack.enter_context(locked(where))
        finished = python("-c", AGENT, where, ending, cwd=ROOT)
    assert finished.returncode == 0
    assert "Runs that it may not have: 1." in finished.stderr


@pytest.mark.slow
def test_closing_gives_up_on_a_locked_store_and_the_next_open_sends_the_spool(location, tmp_path):
    options = {"deadline_seconds": 0.1, "spool_path": tmp_path / "spool"}
    store = quick_store(location, **options)
    with locked(location, "acme"):
        refund(store.for_tenant("acme"), "first"), refund(store.for_tenant("acme"), "second")
        store.close()
    kept = [file.read_text() for file in (tmp_path / "spool").glob("*/*")]
    assert len(kept) == 2 and SECRET not in "".join(kept)
    with quick_store(location, **options) as store:
        store.flush()
        assert (runs(store.for_tenant("acme")), runs(store)) == (["first", "second"], [])
    assert list((tmp_path / "spool").glob("*/*")) == []


class Outage:
    """A server that can be switched off."""

    def __init__(self, store, folder):
        self.api, self.folder, self.is_down = Api(store), folder, True

    def client(self, token=None, **options):
        http = httpx2.Client(transport=httpx2.MockTransport(self._forward))
        token = token or self.api.tokens["write"]
        return hardwon.Client(token=token, http_client=http, retries=0, spool_path=self.folder, **options)

    def _forward(self, request):
        if self.is_down:
            raise httpx2.ConnectError("refused")
        answer = self.api.request(request.method, request.url.path, content=request.content, headers=request.headers)
        return httpx2.Response(answer.status_code, content=answer.content)


@pytest.fixture
def outage(new_location, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_FIRST_PAUSE", 0.02)
    with quick_store(new_location(), background=False) as store:
        yield Outage(store, tmp_path / "spool")


def test_a_client_sends_its_spool_by_itself_when_the_server_is_back(outage):
    with outage.client() as client:
        refund(client, "r1")
        outage.is_down = False
        wait_until(lambda: runs(outage.api.store) == ["r1"])


def test_a_full_spool_keeps_what_it_has_and_says_so(outage, caplog):
    with outage.client(spool_max_bytes=2500) as client:
        for n in range(5):
            refund(client, f"r{n}")
    assert 0 < sum(file.stat().st_size for file in outage.folder.glob("*/*")) <= 2500
    assert "is full" in caplog.text
    outage.is_down = False
    outage.client().close()
    assert runs(outage.api.store)[0] == "r0"


def test_a_spool_goes_to_no_other_token_and_a_damaged_file_holds_up_nothing(outage, caplog):
    with outage.client() as client:
        refund(client, "r1"), refund(client, "r2")
    min(outage.folder.glob("*/*")).write_text("{")
    outage.is_down = False
    outage.client(outage.api.token("write", "other")).close()
    assert runs(outage.api.store.for_tenant("other")) == []
    outage.client().close()
    assert runs(outage.api.store) == ["r2"] and "damaged" in caplog.text


def test_an_erasure_covers_the_runs_that_were_in_a_spool_but_no_later_one(outage):
    with outage.client() as client:
        refund(client, "visit-of-ada", "ada"), refund(client, "bobs", "bob")
    time.sleep(0.5)  # the time that a request takes counts against its runs' age
    outage.api.store.erase(subject="ada")
    with outage.client() as client:
        refund(client, "next-visit", "ada")
        outage.is_down = False
    assert runs(outage.api.store) == ["bobs", "next-visit"]
    assert "visit-of-ada" not in everything(outage.api.store)
