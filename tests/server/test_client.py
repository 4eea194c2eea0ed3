import inspect
import json
import logging
import subprocess
import sys

import httpx2
import pytest

import hardwon
from hardwon.client import AccessDenied, Client, ServerUnavailable
from hardwon.decisions import Candidate, NoQuorum, SigningKey, Verdict
from tests.server.support import Api
from tests.support import refund_run, run

SHOP = ["service:shop"]
URL = "http://testserver"


def through(handler, token="hw_x", **options):
    return Client(URL, token=token, http_client=httpx2.Client(transport=httpx2.MockTransport(handler)), **options)


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr("hardwon.client.transport.sleep", taken.append)
    return taken


def test_the_clients_calls_have_the_stores_names_and_defaults(local_store):
    store, client = local_store(), through(None)
    parts = [(client, store), *((getattr(client, n), getattr(store, n)) for n in ("cards", "traces", "decisions"))]
    for ours, theirs in parts:
        for name, call in inspect.getmembers(ours, inspect.ismethod):
            if not name.startswith("_"):
                expected = inspect.signature(getattr(theirs, name)).parameters
                for parameter in inspect.signature(call).parameters.values():
                    assert parameter.default == expected[parameter.name].default, (name, parameter)


def test_the_loop_gives_what_the_store_gives(client, store, tmp_path):
    file = tmp_path / "runs.jsonl"
    file.write_text("\n".join([json.dumps(refund_run("r1")), "not JSON", json.dumps(refund_run("r2", order=18)), ""]))
    assert client.learn(file) == store.for_tenant("local").learn(file)
    assert client.traces.get("r1") == store.traces.get("r1")
    assert client.cards.list() == store.cards.list() != []
    for ask in (
        lambda face: face.recall("Refund order 99", scopes=SHOP, record=False),
        lambda face: face.recall_error("refund", ValueError("409 order not settled"), scopes=SHOP, record=False),
    ):
        assert ask(client) == ask(store) and "settle" in ask(client).prompt
    scored = client.feedback(client.recall("Refund order 99", scopes=SHOP).id, success=True)
    assert scored.counted and {card.successes for card in scored.cards} == {1}


def test_a_task_recalls_gets_hints_and_submits_itself(client, store, worker):
    client.learn(refund_run("earlier"))
    with client.task("Refund order 5", scopes=SHOP, id="live/1", subject="ada") as task:
        hint = task.step("refund", {"order": 5}, error="Error: 409 order not settled")
        task.step("settle", {"order": 5}, result={"odd": b"\xff", "half": "\ud800"})
        task.step("refund", {"order": 5}, result="refunded")
        task.succeed()
    assert "settle" in task.prompt and "settle" in hint
    worker.drain()
    run = client.traces.get("live/1")
    assert (run.status, run.steps, run.errors, run.outcome, run.trace.subject) == ("learned", 3, 1, "success", "ada")
    assert len(run.trace.recall_ids) == 2
    assert max((card.support, card.successes) for card in store.cards.list()) == (2, 1)


def test_a_recovery_can_be_recalled_while_its_task_is_still_going(client):
    with client.task("Refund order 5", scopes=SHOP) as task:
        task.step("refund", {"order": 5}, error="409 order not settled")
        task.step("settle", {"order": 5}, result="ok")
        task.step("refund", {"order": 5}, result="refunded")
        assert "settle(order)" in client.recall("Refund order 6", scopes=SHOP).prompt


def test_a_server_that_is_down_costs_a_task_a_warning_and_raises_in_a_direct_call(caplog, pauses):
    def down(request):
        raise httpx2.ConnectError("refused")

    with through(down) as client, caplog.at_level(logging.WARNING):
        with client.task("Refund order 5") as task:
            assert (task.prompt, task.step("refund", error="409")) == ("", "")
        assert caplog.text.count("cannot be reached") == 3
        with pytest.raises(hardwon.StorageError, match="cannot be reached"):
            client.recall("Refund order 5")


def test_cards_are_curated_and_listed_past_one_page(client, store, monkeypatch):
    monkeypatch.setattr("hardwon.client.transport._PAGE", 2)
    card, *_ = client.cards.add_many([f"Use export v{n}." for n in range(5)], scope="repo:shop")
    assert client.cards.list() == store.cards.list() and len(client.cards.list(limit=3, offset=1)) == 3
    assert client.cards.edit(card.id, "Use export v9.", expected_version=1).version == 2
    assert client.cards.diff(card.id, 1) == "Use export [-v0.-] {+v9.+}"
    assert client.cards.history(card.id) == store.cards.history(card.id)
    assert client.cards.archive(card.id, reason="old").status == "archived"
    assert client.cards.restore(card.id, 1).text == card.text
    assert (client.cards.pin(card.id).pinned, client.cards.unpin(card.id).pinned) == (True, False)


def test_an_edited_card_is_handed_back_and_a_version_returns_without_leaving_the_archive(client, store):
    store.learn(refund_run("r1"))
    (learned,) = client.cards.list(kind="recovery")
    client.cards.edit(learned.id, "Ask the clerk.")
    back = client.cards.hand_back(learned.id)
    assert (back.text, back.author) == (learned.text, "learner")
    client.cards.archive(learned.id)
    reverted = client.cards.revert(learned.id, 2)
    assert (reverted.text, reverted.author, reverted.status) == ("Ask the clerk.", "person", "archived")
    with pytest.raises(hardwon.InvalidInput, match="no words of its own"):
        client.cards.hand_back(client.cards.add("Be brief.", scope="general").id)


def test_guesses_are_listed_by_scope(client, store):
    store.learn(run("r1", "Ship", ("bash", {"command": "deploy --all"}, "Exit code 1\ndeploy: the gate rejected this")))
    assert client.cards.guesses(scope=SHOP[0]) == store.cards.guesses() != []
    assert client.cards.guesses(scope="repo:other") == []


@pytest.mark.parametrize("part", ["cards", "traces"])
def test_the_client_has_every_call_that_the_store_has_on(part, local_store):
    def calls(owner):
        methods = inspect.getmembers(getattr(owner, part), inspect.ismethod)
        return {name: list(inspect.signature(call).parameters) for name, call in methods if name[0] != "_"}

    assert calls(through(None)) == calls(local_store())


def test_errors_are_raised_as_the_stores_classes(api, client):
    card = client.cards.add("Use v2.", scope="general")
    with pytest.raises(hardwon.NotFound, match="no card"):
        client.cards.get("..")
    with pytest.raises(hardwon.Conflict, match="version 1"):
        client.cards.edit(card.id, "Use v3.", expected_version=7)
    with pytest.raises(hardwon.InvalidInput, match="not a scope"):
        client.cards.add("Use v2.", scope="nowhere")
    for token in (api.tokens["read"], "hw_unknown"):
        with pytest.raises(AccessDenied):
            Client(URL, token=token, http_client=api).cards.add("Use v3.", scope="general")


def test_a_task_is_decided_step_by_step_looked_up_and_settled(client, store):
    key, decisions, id = SigningKey.generate(), client.decisions, "team/a b?1"
    assert decisions.lookup("colour", {"of": "sky"}) is None
    opened = decisions.begin("colour", {"of": "sky"}, verifiers=["eye"], task_id=id, authority_pubkey=key.public_key)
    with pytest.raises(NoQuorum):
        decisions.finalize(opened.task_id, "blue")
    assert decisions.record_verdict(id, "blue", verifier="eye", verdict=Verdict(True, score=0.9)).outcome == "approved"
    decision = decisions.finalize(id, Candidate("blue", evidence_inline=[{"content": "I looked."}]))
    assert decision == store.decisions.get(id) == decisions.get(id) and len(decision.evidence) == 1
    assert decisions.lookup("colour", {"of": "sky"}).hits[0].reuse_payload == "blue"
    assert (
        decisions.report_feedback(key.feedback(id, "GOOD", at=store._context.now()))
        == store.decisions.task(id).settlement
    )
    assert decisions.reputation() == store.decisions.reputation() != []
    assert decisions.revoke(id).status == "revoked"


def test_a_write_whose_answer_is_lost_is_retried_and_carried_out_once(api, pauses):
    keys = []

    def lossy(request):
        keys.append(request.headers["idempotency-key"])
        answer = api.request(request.method, request.url.path, content=request.content, headers=request.headers)
        if len(keys) == 1:
            raise httpx2.ReadError("the connection broke")
        return httpx2.Response(answer.status_code, content=answer.content)

    receipt = through(lossy, api.tokens["write"]).submit(refund_run("r1"))
    assert (receipt.ids, receipt.queued) == (["r1"], 1)  # a second submission would have queued nothing
    assert len(keys) == 2 and len(set(keys)) == 1


def test_a_full_queue_is_retried_after_the_pause_that_the_server_asks_for(local_store, pauses):
    api = Api(local_store(), max_pending=1)
    client = Client(URL, token=api.tokens["write"], http_client=api, retries=2)
    client.submit(refund_run("r1"))
    with pytest.raises(ServerUnavailable, match="queue is full"):
        client.submit(refund_run("r2"))
    assert len(pauses) == 2 and min(pauses) >= 2


def test_runs_over_the_body_limit_are_split_and_only_a_giant_is_refused(local_store):
    api = Api(local_store(), max_body_bytes=2048)
    runs = [*(refund_run(f"r{n}") for n in range(6)), refund_run("giant", metadata={"blob": "x" * 3000})]
    receipt = Client(URL, token=api.tokens["write"], http_client=api).submit(runs)
    assert receipt.ids == [f"r{n}" for n in range(6)]
    assert [fault.where for fault in receipt.unreadable] == ["run giant"]


def test_a_run_of_long_outputs_is_kept_as_the_store_keeps_it(local_store):
    api, beside = Api(local_store(), max_body_bytes=100_000), local_store()
    for face in (Client(URL, token=api.tokens["write"], http_client=api, deadline_seconds=60), beside):
        with face.task("Read the logs", id="r1") as task:
            for n in range(4):
                task.step("read", {"n": n}, result=f"first {'a line of it ' * 5000} last")
    assert api.store.traces.get("r1").trace.steps == beside.traces.get("r1").trace.steps


def test_a_run_that_is_still_too_large_is_shortened_until_it_fits(local_store):
    api = Api(local_store(), max_body_bytes=10_000)
    with Client(URL, token=api.tokens["write"], http_client=api, deadline_seconds=60).task("Copy", id="r1") as task:
        for _ in range(5):
            task.step("write", {"lines": ["some words " * 1000]}, result=f"first {'a line ' * 1000} last")
    steps = api.store.traces.get("r1").trace.steps
    assert [(step.result[:5], step.result[-4:]) for step in steps] == [("first", "last")] * 5


def test_a_run_with_other_steps_is_refused_unless_it_replaces_the_stored_one(client):
    client.submit(refund_run("r1"))
    assert len(client.submit(refund_run("r1", order=18)).unreadable) == 1
    assert client.submit(refund_run("r1", order=18), replace=True).queued == 1
    assert client.traces.get("r1").title == "Refund order 18"


def test_an_answer_from_something_else_is_an_error_not_an_empty_result():
    with pytest.raises(ServerUnavailable, match="Check the address"):
        through(lambda request: httpx2.Response(200, html="<h1>Sign in</h1>")).recall("Refund order 5")


@pytest.mark.slow
def test_the_client_imports_none_of_the_servers_extras():
    extras = {"fastapi", "starlette", "uvicorn", "mcp", "prometheus_client", "psycopg"}
    code = f"import sys, hardwon.client; print({extras} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
