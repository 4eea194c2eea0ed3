"""A model that is wrong, slow, down or over its caps."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hardwon.db import leases
from hardwon.errors import Conflict, InvalidInput, MissingExtra
from hardwon.learning import queue
from hardwon.learning.llm import consultations
from tests.model.fakes import LESSON, completion, create, endpoint, quiet_run, reply
from tests.support import printed_by, refund_run, run

THINGS = ("kettle", "toaster", "lamp", "chair", "table", "rug")
GOOD = reply(create())


def different_runs(count):
    return [run(thing, f"Find the {thing}", ("search", {}, "none"), outcome=None) for thing in THINGS[:count]]


@pytest.mark.parametrize(
    ("bad", "why"),
    [("", "empty"), (GOOD[:-30], "cut-off JSON"), ("nothing to add, sorry", "no JSON"), ("{}", "not a review")],
)
def test_a_useless_reply_is_a_recorded_failure_that_can_be_retried(scripted, bad, why):
    store, script = scripted(bad, bad, GOOD)
    report = store.learn(refund_run("a"))
    store.flush()
    assert [(card.kind, card.version) for card in store.cards.list()] == [("recovery", 1)]
    record, status = store.traces.get("a"), store.status().model
    assert (record.status, record.model_state, status.failed, len(script.prompts)) == ("learned", "failed", 1, 2)
    assert why in record.last_error
    assert record.last_error == status.last_error == report.model_failures[0].reason

    store.traces.retry("a")
    store.flush()
    assert [card.kind for card in store.cards.list(kind="insight")] == ["insight"]
    assert (store.traces.get("a").last_error, store.status().model.failed) == ("", 0)
    with pytest.raises(Conflict):
        store.traces.retry("a")


def test_one_bad_reply_is_mended_by_the_second_call(scripted):
    store, _ = scripted("sorry", GOOD)
    report = store.learn(quiet_run("a"))
    assert (report.model_calls, report.model_failures, store.cards.list()[0].text) == (2, [], LESSON)


def test_the_agent_does_not_wait_for_a_slow_model(scripted):
    asked, release = threading.Event(), threading.Event()
    store, _ = scripted(lambda _: asked.set() or (GOOD if release.wait(60) else ""), background=True)

    def work(order):
        with store.task(f"Refund order {order}", scopes=["service:shop"]) as task:
            task.step("refund", {"order": order}, error="409 order not settled")
            task.step("settle", {"order": order}, result="ok")
            task.step("refund", {"order": order}, result="refunded")
            task.succeed()
        return task.prompt

    work(17)
    assert asked.wait(60)
    assert "settle" in work(18)  # a whole run, with its writes, while the model is still thinking
    assert store.cards.list(kind="insight") == []
    release.set()
    store.flush()
    assert len(store.cards.list(kind="insight")) == 1


@pytest.mark.slow
def test_a_model_that_always_truncates_gets_exactly_the_capped_calls(served, clock):
    with endpoint(lambda _: completion(GOOD[:40], "length")) as (url, requests):
        store = served(url, learner_max_calls_per_day=3)
        store.learn(different_runs(4))
        store.traces.retry("kettle")
        served(url, learner_max_calls_per_day=3).flush()
        status = store.status().model
        assert (len(requests), status.calls_today, status.prompt_tokens_today) == (3, 3, 2100)
        assert status.waiting == 4
        assert "cut off" in store.traces.get("toaster").last_error
        assert status.last_error
        clock.advance(days=1)
        store.flush()
        assert len(requests) == 6


def test_workers_share_the_cap_and_never_ask_twice_about_a_run(scripted):
    workers = [scripted(reply(), learner_max_calls_per_day=4) for _ in range(3)]
    workers[0][0].submit(different_runs(6))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda worker: worker[0].flush(), workers))
    prompts = [prompt for _, script in workers for prompt in script.prompts]
    assert len(prompts) == len(set(prompts)) == 4


def test_the_token_cap_is_never_passed(scripted):
    store, script = scripted(reply(), learner_max_tokens_per_day=4000)
    store.learn(different_runs(6))
    status = store.status().model
    assert 0 < status.prompt_tokens_today + status.completion_tokens_today == 750 * len(script.prompts) <= 4000
    assert (status.waiting, status.reserved_tokens_today) == (6 - len(script.prompts), 0)
    assert "cap" in status.last_error


def test_a_short_rate_limit_is_sat_out(served):
    answers = iter([(429, {}, ("Retry-After", "0.01"))] * 2)
    with endpoint(lambda _: next(answers, None) or completion(GOOD)) as (url, requests):
        store = served(url)
        report = store.learn(quiet_run("a"))
    assert (len(requests), report.model_failures, store.traces.get("a").model_state) == (3, [], "reviewed")


@pytest.mark.parametrize("headers", [[], [("Retry-After", "300")]])
def test_runs_wait_out_a_long_rate_limit(served, clock, headers):
    answers = iter([(429, {}, *headers)])
    with endpoint(lambda _: next(answers, None) or completion(reply())) as (url, requests):
        store = served(url)
        store.learn(different_runs(2))
        store.flush()
        assert (len(requests), store.status().model.waiting) == (1, 2)
        clock.advance(minutes=5)
        store.flush()
    assert store.status().model.reviewed == 2


def test_a_model_that_thinks_first_gets_more_room_from_then_on(served):
    with endpoint(lambda r: completion(reply()) if r["max_tokens"] > 3000 else completion("", "length")) as (
        url,
        requests,
    ):
        store = served(url, learner_max_reply_tokens=5000)
        store.learn(different_runs(2))
    assert ([request["max_tokens"] for request in requests], store.status().model.reviewed) == ([1200, 5000, 5000], 2)


def test_an_endpoint_in_trouble_is_not_retried_or_asked_about_every_run(served, clock):
    code = 500
    with endpoint(lambda request: (code, {"error": {"message": str(request["messages"])}})) as (url, requests):
        store = served(url)
        store.learn([refund_run("a"), *different_runs(4)])
        store.flush()
        status = store.status().model
        assert (len(requests), status.calls_today, status.failed, status.waiting) == (3, 3, 3, 2)
        clock.advance(minutes=5)
        store.flush()
        assert len(requests) == 5
    assert status.last_error == f"the model's endpoint answered HTTP {code}"
    assert [card.kind for card in store.cards.list()] == ["recovery"]


def test_a_server_that_refuses_schemas_is_asked_without_one(served, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-service")
    monkeypatch.setenv("HARDWON_LEARNER_API_KEY", "local-key")
    refusal = (400, {"error": {"message": "response_format is not supported"}})
    with endpoint(lambda request: refusal if "response_format" in request else completion(reply())) as (url, requests):
        store = served(url, learner_model="ollama:small:1b")
        store.learn(different_runs(2))
    assert ["response_format" in request for request in requests] == [True, False, False]
    assert {(r["model"], r["authorization"], r["max_tokens"]) for r in requests} == {
        ("small:1b", "Bearer local-key", 1200)
    }
    assert store.status().model.reviewed == 2


def test_a_model_that_outlasts_the_lease_is_given_up(scripted):
    release = threading.Event()
    store, _ = scripted(lambda _: release.wait(60) and GOOD, lease_seconds=0.2)
    report = store.learn(quiet_run("a"))
    release.set()
    assert "did not answer in 0.2 seconds" in report.model_failures[0].reason
    assert store.cards.list() == []
    assert store.status().model.reserved_tokens_today > 0


def test_an_answer_that_comes_after_another_worker_took_over_is_dropped(scripted, clock, caplog):
    other, _ = scripted(reply(correctness="failure"))

    def late(_):
        clock.advance(hours=1)
        queue.drain(other._context)
        return GOOD

    # The second worker's request runs on the model's loop while this one's waits in a thread of its own.
    store, _ = scripted(late)
    store.learn(quiet_run("a"))
    assert (store.cards.list(), store.traces.get("a").outcome) == ([], "failure")
    assert "came too late" in caplog.text


def test_a_call_that_died_with_its_process_is_counted_and_made_again(scripted, clock, monkeypatch):
    store, script = scripted(GOOD)
    store.submit(quiet_run("a"))
    queue.drain(store._context, limit=1)
    with store._context.write() as tx:
        consultations.claim(tx, consultations.get(tx, "a"), clock().replace(year=2030))
    store.flush()
    assert script.prompts == []
    monkeypatch.setattr(leases, "is_dead", lambda lease: True)
    store.flush()
    assert (store.traces.get("a").model_state, store.traces.get("a").model_calls) == ("reviewed", 2)


@pytest.mark.parametrize(
    ("model", "why"), [("no-such-model", "provider:model"), ("openai:gpt-5-mini", "OPENAI_API_KEY"), (7, "not int")]
)
def test_a_model_that_cannot_be_used_is_named_before_anything_is_learned(served, monkeypatch, model, why):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(InvalidInput, match=why):
        served(None, learner_model=model).learn(refund_run("a"))
    assert served(None, learner_model="").traces.list() == []


def test_a_missing_extra_is_named(served, monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_ai.exceptions", None)
    with pytest.raises(MissingExtra, match="'model' extra"):
        served(None).learn(refund_run("a"))


def test_the_command_line_learns_with_a_model_and_shows_its_usage(served, tmp_path, monkeypatch):
    (tmp_path / "run.json").write_text(json.dumps(quiet_run("a")))
    with endpoint(lambda _: completion(GOOD)) as (url, _):
        monkeypatch.setenv("HARDWON_LEARNER_MODEL", "local")
        monkeypatch.setenv("HARDWON_LEARNER_BASE_URL", url)
        printed_by("--db", served.location, "learn", tmp_path / "run.json")
    monkeypatch.delenv("HARDWON_LEARNER_MODEL")
    status = json.loads(printed_by("--db", served.location, "status", "--json"))
    assert (status["model"]["calls_today"], status["model"]["reviewed"], status["cards"]["pending"]) == (1, 1, 1)
