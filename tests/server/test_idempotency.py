import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hardwon.server import answers, idempotency, tokens
from hardwon.server.worker import Worker
from tests.server.seeding import MARK, rows_of
from tests.server.support import Api
from tests.support import refund_run

KEY = {"Idempotency-Key": "k1"}


def issue(api, name="ci", headers=None):
    """Without a key, each of these calls makes another token."""
    return api.post("/v1/tokens", json={"role": "read", "name": name}, headers={**KEY, **(headers or {})})


def issued(store):
    return sum(token.name == "ci" for token in tokens.list_tokens(store))


def test_a_repeat_gets_the_first_answer_even_from_another_server(api, open_store):
    other = Api(open_store(background=False))
    first, second = issue(api), issue(other, headers=api.as_role("admin"))
    assert second.json() == first.json() and issued(api.store) == 1
    assert "idempotent-replayed" in second.headers and "idempotent-replayed" not in first.headers


def test_the_same_key_with_another_request_is_a_conflict(api):
    issue(api)
    assert issue(api, "other").status_code == 409
    assert api.post("/v1/sweep", json={"role": "read", "name": "ci"}, headers=KEY).status_code == 409


def test_a_key_belongs_to_its_token(api):
    first = issue(api).json()
    assert issue(api, headers=api.as_role("read")).status_code == 403
    assert issue(api, headers=api.as_role("admin", "B")).json()["secret"] != first["secret"]


def test_simultaneous_repeats_are_carried_out_once(api):
    with ThreadPoolExecutor(6) as pool:
        secrets = {answer.json()["secret"] for answer in pool.map(issue, [api] * 6)}
    assert len(secrets) == issued(api.store) == 1


def test_a_repeat_is_told_to_wait_while_the_first_runs_and_takes_over_a_lapsed_lease(api, clock, monkeypatch):
    entered, release, create = threading.Event(), threading.Event(), tokens.create_token

    def stall(*arguments):
        monkeypatch.setattr(tokens, "create_token", create)
        entered.set()
        release.wait(60)
        raise RuntimeError("the server is as good as dead")

    monkeypatch.setattr(tokens, "create_token", stall)
    monkeypatch.setattr(idempotency, "WAIT_SECONDS", 0)
    monkeypatch.setattr(answers, "renew", lambda *_: None)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(issue, api)
        entered.wait(60)
        early = issue(api)
        clock.advance(seconds=answers.LEASE.total_seconds())
        late = issue(api)
        release.set()
    assert (early.status_code, early.headers["retry-after"]) == (409, "1")
    assert late.status_code == 200 and issue(api).json() == late.json()


def test_a_failure_of_the_server_is_not_remembered(api, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(tokens, "create_token", None)
        assert issue(api).status_code == 500
    assert issue(api).status_code == 200


def test_answers_are_unreadable_at_rest_and_pruned_when_they_expire(api, clock):
    api.post("/v1/cards", json={"text": MARK, "scope": "general"}, headers=KEY).raise_for_status()
    worker = Worker(api.store, api.app.state.settings)
    worker.drain()
    (kept,) = rows_of(api.store, "default")["idempotency_keys"]
    assert MARK not in kept
    clock.advance(hours=24)
    worker.drain()
    assert rows_of(api.store, "default")["idempotency_keys"] == []


@pytest.mark.parametrize("order", [{"run": "r1"}, {"subject": "al"}])
def test_erasing_drops_the_answers_that_were_kept(api, order):
    api.post("/v1/learn", json=refund_run("r1", subject="al"), headers=KEY).raise_for_status()
    assert api.post("/v1/erase", json=order).json()["traces"] == 1
    assert rows_of(api.store, "default")["idempotency_keys"] == []
